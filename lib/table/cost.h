/* One figure of an instruction form. These bytes are part of the table's format. */
#pragma once

#include "lib/isa/instruction.h"
#include "lib/table/model.h"

enum cost_kind {
    COST_RTHROUGHPUT,
    COST_LATENCY, /* the slowest path from a register to the result */
    COST_PATH,
    COST_IDIOM_RTHROUGHPUT,  /* only if naming one register twice breaks the dependency */
    COST_SIMPLE_RTHROUGHPUT, /* these two only if simple data change the cost */
    COST_SIMPLE_LATENCY,
    COST_USE, /* of a resource. Noisy if it is from before the form was last measured. */
    COST_KIND_COUNT,
};

extern const char *const cost_names[COST_KIND_COUNT];

enum { COSTS_MAX = 96 };
#define COST_CYCLES_MAX 4e6

struct cost {
    uint8_t kind;
    uint8_t from, to; /* of a path: enum place. Of a use, the first is an enum resource. */
    uint8_t noisy;
    uint32_t value, error;
};

static inline double cost_cycles(uint32_t thousandths)
{
    return (double)thousandths / COST_SCALE;
}

static inline uint32_t cost_thousandths(double cycles)
{
    return cycles > 0
               ? (uint32_t)((cycles < COST_CYCLES_MAX ? cycles : COST_CYCLES_MAX) * COST_SCALE +
                            0.5)
               : 0;
}

/*
 * Irregular costs wander by up to this share between runs. One unit in eight, or one cycle in a
 * latency of eight, is more.
 */
#define COST_SAME_SHARE 0.11

/* Whether each value is within the two errors of the other. */
static inline bool costs_agree(const struct cost *a, const struct cost *b)
{
    return (a->value > b->value ? a->value - b->value : b->value - a->value) <=
           (uint64_t)a->error + b->error;
}

enum { COST_LABEL_SIZE = 32 };

/* As "latency", "op2 to flags" or "use of alu". */
void cost_label(const struct cost *cost, char label[COST_LABEL_SIZE]);

/* What a cost is of, in the words of JSON and the database. */
struct cost_words {
    const char *kind, *from, *to;
};

struct cost_words cost_spell(const struct cost *cost);

/* The reverse. False for a word that a later release has added. */
bool cost_parse(const char *kind, const char *from, const char *to, struct cost *cost);
