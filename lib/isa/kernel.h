/*
 * Generates the loops that time a form, on any architecture.
 *
 * A throughput kernel gives each copy its own destination. A latency kernel leads one chain from an
 * output of each copy to an input of the next. Where the two are in different register files, or
 * the input must keep its value, helper instructions carry the chain, and their latency is
 * subtracted.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/isa/filler.h"

enum kernel_kind {
    KERNEL_THROUGHPUT,
    KERNEL_LATENCY,
    KERNEL_SAME_SOURCES, /* every operand is one register, as in a zeroing idiom */
};

struct recipe {
    enum kernel_kind kind;
    uint8_t from, to; /* of a latency: indices among the sample's operands */
    bool simple_data;
    const struct filler *filler; /* in a throughput kernel; may be NULL */
    uint8_t copies_to_a_cut;     /* there too, of a chain through a fixed register; 0 as usual */
};

enum { RECIPES_MAX = 64 };

enum helper {
    HELPER_GENERAL_LINK,
    HELPER_VECTOR_LINK,
    HELPER_FROM_FLAGS,
    HELPER_TO_FLAGS,
    HELPER_FROM_MASK,
    HELPER_TO_MASK,
    HELPER_CROSSING, /* between general and vector registers, either way */
    HELPER_COUNT,
};

struct generated {
    size_t start;   /* in the code */
    unsigned steps; /* copies of the form in one trip */
    unsigned registers;
    enum pattern pattern;
    void *data;

    uint8_t helpers[HELPER_COUNT]; /* how many of each are in one step's chain */
    unsigned chains;               /* the destinations of a throughput kernel, if it reads them */
    double extras;                 /* other instructions for each copy, in a throughput kernel */
};

/* The kernels that a form needs. The first is for its throughput, and others may be. */
size_t kernel_recipes(const struct isa_form *form, struct recipe recipes[RECIPES_MAX]);

/* Whether each copy of a form would wait for the last through this operand, whatever the kernel. */
static inline bool kernel_must_cut(const struct operand *operand)
{
    return operand->fixed && operand->read && operand->written && operand->file != FILE_MEMORY;
}

/* Whether a path starts at a register, as against flags, a write mask, an address or memory. */
bool kernel_starts_at_register(const struct isa_form *form, struct recipe recipe);

/* Appends a kernel, and decodes it again to confirm its form and its chain. */
bool kernel_generate(struct code *code, struct data *data, const struct isa_form *form,
                     struct recipe recipe, struct generated *generated, probed_error *error);

/* Appends a loop of a filler alone. A step is one instruction. */
void kernel_generate_filler(struct code *code, struct data *data, const struct filler *filler,
                            struct generated *generated);

/*
 * Appends a chain of one helper. Where only a round trip can be timed, a step has the helper that
 * leads back too, and `generated->helpers` counts both.
 */
void kernel_generate_helper(struct code *code, struct data *data, enum helper helper,
                            struct generated *generated);
