#include "lib/probes/cpu/instructions.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/probes/cpu/operation.h"

static const char *const shape_names[] = {"latency", "rthroughput"};

struct entry {
    char key[KEY_SIZE];
    const struct form *form;
};

/* Three arrays in step. */
struct batch {
    struct entry *entries;
    struct subject *subjects;
    struct form_state *states;
    size_t count;
};

bool instructions_check(struct station *station, const struct form *form, enum shape shape,
                        struct form_state *state, const char *key)
{
    if (form_check(form, shape, state))
        return true;
    probe_put_wrong_result(station->probe, key);
    return false;
}

static bool is_selected(const struct station *station, enum selection selection,
                        const struct form *form, const char *key)
{
    if (selection == SELECT_HEADLINE)
        return form == isa_find("add", LANE_i64) || form == isa_find("mul", LANE_i64) ||
               form == isa_find("shl", LANE_i64);
    return station_wants(station, key);
}

static bool has_key(const struct batch *batch, const char *key)
{
    for (size_t i = 0; i < batch->count; i++)
        if (text_equal(batch->entries[i].key, key))
            return true;
    return false;
}

static void offer(struct station *station, enum selection selection, const struct form *form,
                  enum shape shape, struct batch *batch)
{
    struct entry *entry = &batch->entries[batch->count];
    struct form_state *state = &batch->states[batch->count];
    char name[FORM_NAME_SIZE];

    form_name(form, name);
    entry->form = form;
    if (form->operation == &op_nop)
        text_format(entry->key, sizeof entry->key, "%s.issue.width", station->device);
    else
        text_format(entry->key, sizeof entry->key, "%s.%s.%s", station->device, name,
                    shape_names[shape]);

    if (!is_selected(station, selection, form, entry->key) || has_key(batch, entry->key) ||
        !instructions_check(station, form, shape, state, entry->key))
        return;

    struct subject *subject = &batch->subjects[batch->count++];
    *subject = station_subject(form, shape, state);
    subject->witnessed = station->sampler.witness.kernel.run && shape == SHAPE_THROUGHPUT;
}

static void report(struct station *station, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct entry *entry = &batch->entries[i];
        struct result result;

        if (station_result(station, &batch->subjects[i], entry->key, &result))
            probe_put(station->probe,
                      entry->form->operation == &op_nop ? estimate_rate(1, result.cycles)
                                                        : result.cycles,
                      "%s", entry->key);
    }
}

bool instructions_measure(struct station *station, enum selection selection, struct pace pace,
                          probed_error *error)
{
    size_t most = SHAPE_COUNT * isa.form_count;
    struct batch batch = {.entries = calloc(most, sizeof *batch.entries),
                          .subjects = calloc(most, sizeof *batch.subjects),
                          .states = form_states_new(most)};
    bool ok = batch.entries && batch.subjects && batch.states;

    if (ok) {
        for (const struct form *form = isa.forms; form < isa.forms + isa.form_count; form++)
            for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
                if (form_has_shape(form, shape) && !form->operation->peak_only)
                    offer(station, selection, form, shape, &batch);
        sampler_run(&station->sampler, batch.subjects, batch.count, pace);
        report(station, &batch);
    }
    free(batch.entries);
    free(batch.subjects);
    free(batch.states);
    return ok || FAIL_MEMORY(error);
}
