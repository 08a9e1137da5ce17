#include "lib/probes/cpu/check.h"

#include <string.h>

#include "lib/probes/cpu/operation.h"

static size_t chains_of(const struct form *form, enum shape shape)
{
    return shape == SHAPE_LATENCY ? 1 : form->chains;
}

size_t form_steps_per_trip(const struct form *form, enum shape shape)
{
    if (form->operation == &op_nop)
        return NOP_STEPS;
    return chains_of(form, shape) * (shape == SHAPE_LATENCY ? LATENCY_STEPS : THROUGHPUT_STEPS);
}

void form_seed(const struct form *form, struct form_state *state)
{
    memset(state, 0, sizeof *state);
    operation_seed(form, state);
}

static bool check_trips(const struct form *form, enum shape shape, struct form_state *state,
                        uint64_t trips)
{
    size_t chains = chains_of(form, shape);

    form_seed(form, state);
    struct form_state model = *state;
    memcpy(model.results, model.seeds, sizeof model.results);
    for (size_t step = 0; step < trips * form_steps_per_trip(form, shape); step += chains)
        for (size_t chain = 0; chain < chains; chain++)
            operation_step(form, &model, chain);

    form->kernels[shape](state, trips);
    for (size_t chain = 0; chain < chains; chain++)
        if (memcmp(state->results[chain], model.results[chain], form_bytes(form)) != 0)
            return false;
    return memcmp(state->memory, model.memory, sizeof model.memory) == 0;
}

bool form_check(const struct form *form, enum shape shape, struct form_state *state)
{
    /* One trip shows the step before its value can wear out, and two show the loop. */
    return check_trips(form, shape, state, 1) && check_trips(form, shape, state, 2);
}
