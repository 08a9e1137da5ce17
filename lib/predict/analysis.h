/* A block as it runs, with what the table and each stage say of it. */
#pragma once

#include "lib/isa/trace.h"
#include "lib/predict/graph.h"
#include "lib/table/form_table.h"

/* How a load gets its value from an earlier store. */
enum forwarding {
    FORWARDING_NONE,
    FORWARDING_WHOLE, /* it repeats the store's operand */
    FORWARDING_MOVED, /* it has the same bytes, by another register or displacement */
    FORWARDING_PART,
    FORWARDING_FAILS, /* the store has only some of its bytes */
};

struct step {
    const struct instruction *instruction;
    const struct traced *traced;
    struct form_entry entry; /* with no costs if the form is unknown */
    bool loads, stores;
    bool is_idiom; /* it does not wait for its sources */
    float latency; /* from its start to its last result */

    /* From stage_modes(). */
    bool syncs_stack;  /* it is the first to name the stack pointer after a push or pop */
    bool merges_upper; /* it keeps bits of its destination that wider code has left */

    /* From stage_memory(). */
    enum forwarding forwarding;
    uint16_t store, store_distance; /* the step that it loads from, and repetitions since */

    /* From stage_units(). */
    float issue_cycles;

    /* From stage_dependencies(). */
    uint16_t first_node;
    float chain_cycles; /* what it adds to the slowest chain */
    bool critical;      /* it is on that chain */
};

/* Whether a core may hand the store's register straight to this load, which is memory renaming. */
static inline bool step_may_be_renamed(const struct step *load)
{
    return load->forwarding <= FORWARDING_MOVED && !load->instruction->vector_bytes &&
           load->instruction->memory_bytes >= sizeof(uint32_t);
}

/* Something that is busy for so long in each repetition, however the block is scheduled. */
struct load {
    const char *name;        /* of a resource, or of a form with a unit to itself */
    const char *description; /* for people */
    double cycles;
    double affinity; /* of loads that are equal, the one with the most is named */
};

enum { OWN_LOADS_MAX = 32, LOADS_MAX = RESOURCE_COUNT + OWN_LOADS_MAX };

struct analysis {
    const struct form_table *table;
    const struct model *model;
    unsigned misalignment; /* of arrays, from the start of a cache line */
    bool optimistic;       /* values that the code does not show are those that cost least */

    struct block block;
    struct trace trace;
    struct traced *traced;
    struct step *steps;
    size_t step_count;
    struct graph graph;

    struct load loads[LOADS_MAX]; /* the resources first */
    size_t load_count;
    double front_end;
    double stall; /* for which the core does nothing else */
    float demands[DEMAND_COUNT];
};
