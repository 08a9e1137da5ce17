/*
 * What is known of the core as a whole. It is part of the table's format, so new names go last.
 *
 * A resource is a set of execution units, named for the instruction that was used to keep it busy.
 * A form's use of it is the time for which its operations can go nowhere else.
 */
#pragma once

#include "lib/base/base.h"

enum resource {
    RESOURCE_ISSUE,
    RESOURCE_ALU,
    RESOURCE_SHIFT,
    RESOURCE_COMPLEX_ADD,
    RESOURCE_MULTIPLY,
    RESOURCE_VECTOR,
    RESOURCE_FLOAT_MULTIPLY,
    RESOURCE_FLOAT_ADD,
    RESOURCE_SHUFFLE,
    RESOURCE_HORIZONTAL,
    RESOURCE_VECTOR_SHIFT,
    RESOURCE_VECTOR_MULTIPLY,
    RESOURCE_TO_GENERAL,
    RESOURCE_FROM_GENERAL,
    RESOURCE_MASK,
    RESOURCE_DIVIDE,
    RESOURCE_LOAD,
    RESOURCE_VECTOR_LOAD,
    RESOURCE_STORE,
    RESOURCE_VECTOR_STORE,
    RESOURCE_COUNT,
};

/* In cycles, unless they say otherwise. */
enum parameter {
    PARAMETER_FETCH,              /* for 64 bytes of code */
    PARAMETER_LOOP_ROUNDS_UP,     /* 1 if a loop's next iteration starts in a new cycle */
    PARAMETER_FUSED_COMPARE,      /* 1 if it shares an issue slot with a branch after it */
    PARAMETER_FUSED_ARITHMETIC,   /* the same for an add or the like */
    PARAMETER_STACK_SYNC,         /* issue slots to name the stack pointer after a push or pop */
    PARAMETER_STACK_SYNC_LATENCY, /* added to an operation on it then */
    PARAMETER_INDEX_SLOTS,        /* extra ones for an index, with two other sources */
    PARAMETER_LOAD,               /* from the address, as the table has it */
    PARAMETER_VECTOR_LOAD,
    PARAMETER_POINTER_LOAD, /* from an address that was itself just loaded */
    PARAMETER_INDEXED_LOAD,
    PARAMETER_SELF_MOVE,     /* of a register to itself, which clears its upper half */
    PARAMETER_FORWARD_WHOLE, /* of 32 or 64 bits, to a load that repeats the store's operand */
    PARAMETER_FORWARD_PUSH,
    PARAMETER_FORWARD_PART,     /* to a load that does not repeat the store's operand */
    PARAMETER_FORWARD_CROSSING, /* between general and vector registers */
    PARAMETER_FORWARD_FAILURE,  /* to a load that needs more than one store */
    PARAMETER_FORWARD_FAILURE_RTHROUGHPUT,
    PARAMETER_STORE_NEW_LINE, /* for each of stores that go to different cache lines */
    PARAMETER_SAME_LOAD,      /* for each of loads from one address, and so from one bank */
    PARAMETER_COUNT,
};

/* Vectors of 512 bits and more may run on other units than narrower ones. */
enum width { WIDTH_NARROW, WIDTH_WIDE, WIDTH_COUNT };

enum { MODEL_RESOURCES_MAX = 32, MODEL_PARAMETERS_MAX = 64 };

/* All in thousandths. A zeroed one has not been learned. */
struct model {
    double measured_at;
    /* The time for one operation. 0 if the core lacks the resource, or it equals another. */
    uint32_t rthroughputs[WIDTH_COUNT][MODEL_RESOURCES_MAX];
    uint32_t parameters[MODEL_PARAMETERS_MAX];
};

extern const char *const resource_names[RESOURCE_COUNT];
extern const char *const parameter_names[PARAMETER_COUNT];

/* Every number of a model, for those who store or compare them. */
enum { MODEL_FIGURES = WIDTH_COUNT * RESOURCE_COUNT + PARAMETER_COUNT, MODEL_NAME_SIZE = 48 };

/* As "alu.rthroughput", "alu.wide_rthroughput" or "fetch". */
void model_figure_name(size_t index, char name[MODEL_NAME_SIZE]);
uint32_t model_figure(const struct model *model, size_t index);

/* Ignores a name that a later release has added. */
void model_set_figure(struct model *model, const char *name, uint32_t thousandths);

/* Adds its figures to a hash. One that has not been learned adds nothing. */
uint64_t model_hash(uint64_t hash, const struct model *model);
