#include "lib/probes/cpu/instructions.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/host/speculation.h"
#include "lib/probes/cpu/check.h"
#include "lib/probes/cpu/lookup.h"
#include "lib/probes/cpu/mispredict.h"
#include "lib/probes/cpu/operation.h"

/* A compiler may be waiting for the first ratios. */
static const double HEADLINE_MAX_WAIT_NS = 40e6;

/* Schedulers are not perfect, so a unit is not kept busy by exactly as many chains as it needs. */
static const double CHAINS_TO_SPARE = 1.1;

static const char *const shape_names[] = {"latency", "rthroughput"};

struct entry {
    char key[KEY_SIZE];
    const struct form *form; /* NULL for the missed branch */
    enum shape shape;
};

/* Three arrays in step. */
struct batch {
    struct entry *entries;
    struct subject *subjects;
    struct form_state *states;
    size_t count;
    struct mispredict mispredict;
};

bool instructions_check(struct measuring_context *measuring, const struct form *form,
                        enum shape shape, struct form_state *state, const char *key)
{
    if (form_check(form, shape, state))
        return true;
    probe_put_wrong_result(measuring->probe, key);
    return false;
}

static bool is_selected(const struct measuring_context *measuring, enum selection selection,
                        const struct form *form, const char *key)
{
    if (selection == SELECT_HEADLINE)
        return form == isa_find("add", LANE_i64) || form == isa_find("mul", LANE_i64) ||
               form == isa_find("shl", LANE_i64);
    return measuring_wants(measuring, key);
}

static bool has_key(const struct batch *batch, const char *key)
{
    for (size_t i = 0; i < batch->count; i++)
        if (text_equal(batch->entries[i].key, key))
            return true;
    return false;
}

static void name_key(const struct measuring_context *measuring, const struct form *form,
                     enum shape shape, char key[KEY_SIZE])
{
    char name[FORM_NAME_SIZE];

    form_name(form, name);
    if (form->operation->issue_slots)
        text_format(key, KEY_SIZE, "%s.issue.%s", measuring->device,
                    form->operation == &op_nop ? "width" : "instructions");
    else
        text_format(key, KEY_SIZE, "%s.%s.%s", measuring->device, name, shape_names[shape]);
}

/* Gives the reason if not. These load what they have just stored. */
static bool can_time(struct measuring_context *measuring, const struct form *form, const char *key)
{
    bool reloads = form->operation == &op_store_forward || form->operation == &op_atomic_add ||
                   form->operation == &op_atomic_cas;

    if (!reloads || !os_store_bypass_is_off())
        return true;
    probe_put_gap(measuring->probe, GAP_UNSUPPORTED, STORE_BYPASS_IS_OFF, "%s", key);
    return false;
}

static void offer_form(struct measuring_context *measuring, enum selection selection,
                       const struct form *form, enum shape shape, struct batch *batch)
{
    struct entry *entry = &batch->entries[batch->count];
    struct form_state *state = &batch->states[batch->count];

    *entry = (struct entry){.form = form, .shape = shape};
    name_key(measuring, form, shape, entry->key);
    if (!is_selected(measuring, selection, form, entry->key) || has_key(batch, entry->key) ||
        !can_time(measuring, form, entry->key) ||
        !instructions_check(measuring, form, shape, state, entry->key))
        return;
    batch->subjects[batch->count] = measuring_subject(form, shape, state);
    if (form->operation == &op_nop)
        batch->subjects[batch->count].kernel = sampler_chosen_nops(&measuring->sampler);
    batch->subjects[batch->count++].key = entry->key;
}

static void offer_mispredict(struct measuring_context *measuring, struct batch *batch)
{
    struct entry *entry = &batch->entries[batch->count];

    *entry = (struct entry){0};
    text_format(entry->key, sizeof entry->key, "%s.mispredict.penalty", measuring->device);
    if (!measuring_wants(measuring, entry->key))
        return;
    if (mispredict_subject(&batch->mispredict, &batch->subjects[batch->count]))
        batch->subjects[batch->count++].key = entry->key;
    else
        probe_put_wrong_result(measuring->probe, entry->key);
}

bool instructions_are_latency_bound(double rthroughput, double latency, unsigned chains)
{
    return rthroughput * chains < latency * CHAINS_TO_SPARE;
}

/* A form's latency comes just before its throughput, unless an earlier run settled it. */
static bool saturates_its_unit(const struct measuring_context *measuring, const struct form *form,
                               double rthroughput)
{
    char key[KEY_SIZE];

    name_key(measuring, form, SHAPE_LATENCY, key);
    const struct figure *latency = table_figure(&measuring->probe->report, key);
    if (!latency)
        latency = table_figure(measuring->probe->known, key);
    return !latency || !form_has_shape(form, SHAPE_LATENCY) ||
           !instructions_are_latency_bound(rthroughput, latency->value, form->chains);
}

/* A mix seldom fills every slot, and there is a whole number of them. */
static struct estimate issue_rate(const struct form *form, struct estimate cycles)
{
    struct estimate rate = estimate_rate(1, cycles);
    double slots = form->operation == &op_mix ? fmax(1, round(rate.value)) : rate.value;

    return (struct estimate){slots, fmin(slots, rate.error + fabs(slots - rate.value)), rate.noisy};
}

static void report(struct measuring_context *measuring, const struct entry *entry,
                   struct subject *subject)
{
    struct estimate cost;

    if (!measuring_take_cost(measuring, subject, &cost))
        return;
    if (entry->form && entry->form->operation->issue_slots)
        cost = issue_rate(entry->form, cost);
    else if (entry->form && entry->shape == SHAPE_THROUGHPUT &&
             !saturates_its_unit(measuring, entry->form, cost.value))
        cost.error = fmax(cost.error, cost.value / 2); /* there may be twice as many units */
    probe_put(measuring->probe, cost, "%s", entry->key);
}

static void measure(struct measuring_context *measuring, enum selection selection,
                    struct batch *batch)
{
    for (const struct form *form = isa.forms; form < isa.forms + isa.form_count; form++)
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
            if (form_has_shape(form, shape) && !form->operation->peak_only)
                offer_form(measuring, selection, form, shape, batch);
    if (selection == SELECT_HEADLINE) {
        sampler_run(&measuring->sampler, batch->subjects, batch->count, HEADLINE_MAX_WAIT_NS);
    } else {
        offer_mispredict(measuring, batch);
        measuring_settle(measuring, batch->subjects, batch->count);
    }
    for (size_t i = 0; i < batch->count; i++)
        report(measuring, &batch->entries[i], &batch->subjects[i]);
}

bool instructions_measure(struct measuring_context *measuring, enum selection selection,
                          probed_error *error)
{
    size_t most = SHAPE_COUNT * isa.form_count + 1;
    struct batch batch = {.entries = calloc(most, sizeof *batch.entries),
                          .subjects = calloc(most, sizeof *batch.subjects),
                          .states = form_states_new(most)};
    bool ok = batch.entries && batch.subjects && batch.states;

    if (ok)
        measure(measuring, selection, &batch);
    free(batch.entries);
    free(batch.subjects);
    free(batch.states);
    return ok || FAIL_MEMORY(error);
}
