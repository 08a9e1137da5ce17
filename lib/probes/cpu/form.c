#include "lib/probes/cpu/form.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/probes/cpu/operation.h"

bool isa_has(unsigned feature)
{
    static uint64_t detected; /* CPUID costs a trip to the hypervisor */

    if (!detected)
        detected = isa.detect() | 1;
    return detected >> feature & 1;
}

bool isa_has_named(const char *feature)
{
    for (unsigned i = 1; i < isa.feature_count; i++)
        if (strcmp(isa.features[i], feature) == 0)
            return isa_has(i);
    return false;
}

const struct form *isa_find(const char *operation, enum lane lane)
{
    for (const struct form *form = isa.forms; form < isa.forms + isa.form_count; form++)
        if (form->lane == lane && form->width_bytes == WIDTH_SCALAR && isa_has(form->feature) &&
            strcmp(form->operation->name, operation) == 0)
            return form;
    return NULL;
}

const struct form *isa_nop(void)
{
    const struct form *nop = isa_find("nop", LANE_none);

    return nop ? nop : isa_find("add", LANE_i64);
}

const struct form *isa_widest_multiply_add(enum lane lane)
{
    const struct form *widest = NULL;

    for (const struct form *form = isa.forms; form < isa.forms + isa.form_count; form++)
        if (form->lane == lane && form->operation->multiply_add && isa_has(form->feature) &&
            (!widest || form_bytes(form) > form_bytes(widest)))
            widest = form;
    return widest;
}

size_t form_bytes(const struct form *form)
{
    if (form->width_bytes == WIDTH_SCALABLE)
        return isa.scalable_bytes();
    return form->width_bytes ? (size_t)form->width_bytes : lane_types[form->lane].bytes;
}

size_t form_lanes(const struct form *form)
{
    return form_bytes(form) / lane_types[form->lane].bytes;
}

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

void form_name(const struct form *form, char name[FORM_NAME_SIZE])
{
    int length = snprintf(name, FORM_NAME_SIZE, "%s%s%s", form->operation->name,
                          form->lane == LANE_none ? "" : ".", lane_types[form->lane].name);

    if (form->width_bytes != WIDTH_SCALAR)
        snprintf(name + length, FORM_NAME_SIZE - (size_t)length, "x%zu", form_lanes(form));
}

bool form_has_shape(const struct form *form, enum shape shape)
{
    return isa_has(form->feature) &&
           form->operation->only != (shape == SHAPE_LATENCY ? ONLY_THROUGHPUT : ONLY_LATENCY);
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

struct form_state *form_states_new(size_t count)
{
    return aligned_alloc(_Alignof(struct form_state), count * sizeof(struct form_state));
}
