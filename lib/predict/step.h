/* One instruction of a block as it runs, with what the table and the analyses say of it. */
#pragma once

#include "lib/isa/instruction.h"
#include "lib/table/form_table.h"

/* How a load gets its value from an earlier store. */
enum forwarding {
    FORWARDING_NONE,
    FORWARDING_WHOLE, /* it repeats the store's operand */
    FORWARDING_PART,
    FORWARDING_FAILS, /* the store has only some of its bytes */
};

struct step {
    const struct instruction *instruction;
    struct form_entry entry; /* with no costs if the form is unknown */
    bool loads, stores;
    bool is_idiom;    /* it does not wait for its sources */
    bool syncs_stack; /* it is the first to name the stack pointer after a push or pop */

    /* From aliasing.h. */
    enum forwarding forwarding;
    uint16_t store, store_distance; /* the step that it loads from, and repetitions since */
    bool starts_line;               /* it stores to another cache line than the store before it */

    /* From dependencies.h. */
    uint16_t first_node;
    float chain_cycles; /* what it adds to the slowest chain */
    bool critical;      /* it is on that chain */

    /* From predict.h. */
    float issue_cycles;
};

static inline double model_parameter(const struct model *model, enum parameter parameter)
{
    return cost_cycles(model->parameters[parameter]);
}

static inline bool step_uses_file(const struct step *step, enum file file)
{
    for (unsigned i = 0; i < step->instruction->operand_count; i++)
        if (step->instruction->operands[i].file == file)
            return true;
    return false;
}
