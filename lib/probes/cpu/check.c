#include "lib/probes/cpu/check.h"

#include <string.h>

#include "lib/probes/cpu/operation.h"

static size_t chains_of(const struct cpu_op *op, enum shape shape)
{
    return shape == SHAPE_LATENCY ? 1 : op->chains;
}

size_t op_steps_per_trip(const struct cpu_op *op, enum shape shape)
{
    if (op->operation == &op_nop)
        return NOP_STEPS;
    return chains_of(op, shape) * (shape == SHAPE_LATENCY ? LATENCY_STEPS : THROUGHPUT_STEPS);
}

void op_seed(const struct cpu_op *op, struct op_state *state)
{
    memset(state, 0, sizeof *state);
    operation_seed(op, state);
}

static bool check_trips(const struct cpu_op *op, enum shape shape, struct op_state *state,
                        uint64_t trips)
{
    size_t chains = chains_of(op, shape);

    op_seed(op, state);
    struct op_state model = *state;
    memcpy(model.results, model.seeds, sizeof model.results);
    for (size_t step = 0; step < trips * op_steps_per_trip(op, shape); step += chains)
        for (size_t chain = 0; chain < chains; chain++)
            operation_step(op, &model, chain);

    op->kernels[shape](state, trips);
    for (size_t chain = 0; chain < chains; chain++)
        if (memcmp(state->results[chain], model.results[chain], op_bytes(op)) != 0)
            return false;
    return memcmp(state->memory, model.memory, sizeof model.memory) == 0;
}

bool op_check(const struct cpu_op *op, enum shape shape, struct op_state *state)
{
    /* One trip shows the step before its value can wear out, and two show the loop. */
    return check_trips(op, shape, state, 1) && check_trips(op, shape, state, 2);
}
