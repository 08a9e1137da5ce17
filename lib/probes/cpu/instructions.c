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
    const struct cpu_op *op; /* NULL for the missed branch */
    enum shape shape;
};

/* Three arrays in step. */
struct batch {
    struct entry *entries;
    struct subject *subjects;
    struct op_state *states;
    size_t count;
    struct mispredict mispredict;
};

bool instructions_check(struct measuring_context *measuring, const struct cpu_op *op,
                        enum shape shape, struct op_state *state, const char *key)
{
    if (op_check(op, shape, state))
        return true;
    probe_put_wrong_result(measuring->probe, key);
    return false;
}

static bool is_selected(const struct measuring_context *measuring, enum selection selection,
                        const struct cpu_op *op, const char *key)
{
    if (selection == SELECT_HEADLINE)
        return op == cpu_find_op("add", LANE_i64) || op == cpu_find_op("mul", LANE_i64) ||
               op == cpu_find_op("shl", LANE_i64);
    return measuring_wants(measuring, key);
}

static bool has_key(const struct batch *batch, const char *key)
{
    for (size_t i = 0; i < batch->count; i++)
        if (text_equal(batch->entries[i].key, key))
            return true;
    return false;
}

static void name_key(const struct measuring_context *measuring, const struct cpu_op *op,
                     enum shape shape, char key[KEY_SIZE])
{
    char name[OP_NAME_SIZE];

    op_name(op, name);
    if (op->operation->issue_slots)
        text_format(key, KEY_SIZE, "%s.issue.%s", measuring->device,
                    op->operation == &op_nop ? "width" : "instructions");
    else
        text_format(key, KEY_SIZE, "%s.%s.%s", measuring->device, name, shape_names[shape]);
}

/* Gives the reason if not. These load what they have just stored. */
static bool can_time(struct measuring_context *measuring, const struct cpu_op *op, const char *key)
{
    bool reloads = op->operation == &op_store_forward || op->operation == &op_atomic_add ||
                   op->operation == &op_atomic_cas;

    if (!reloads || !os_store_bypass_is_off())
        return true;
    probe_put_gap(measuring->probe, GAP_UNSUPPORTED, STORE_BYPASS_IS_OFF, "%s", key);
    return false;
}

static void offer_op(struct measuring_context *measuring, enum selection selection,
                     const struct cpu_op *op, enum shape shape, struct batch *batch)
{
    struct entry *entry = &batch->entries[batch->count];
    struct op_state *state = &batch->states[batch->count];

    *entry = (struct entry){.op = op, .shape = shape};
    name_key(measuring, op, shape, entry->key);
    if (!is_selected(measuring, selection, op, entry->key) || has_key(batch, entry->key) ||
        !can_time(measuring, op, entry->key) ||
        !instructions_check(measuring, op, shape, state, entry->key))
        return;
    batch->subjects[batch->count] = measuring_subject(op, shape, state);
    if (op->operation == &op_nop)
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

/* An op's latency comes just before its throughput, unless an earlier run settled it. */
static bool saturates_its_unit(const struct measuring_context *measuring, const struct cpu_op *op,
                               double rthroughput)
{
    char key[KEY_SIZE];

    name_key(measuring, op, SHAPE_LATENCY, key);
    const struct figure *latency = draft_figure(&measuring->probe->report, key);
    if (!latency)
        latency = draft_figure(measuring->probe->known, key);
    return !latency || !op_has_shape(op, SHAPE_LATENCY) ||
           !instructions_are_latency_bound(rthroughput, latency->value, op->chains);
}

/* A mix seldom fills every slot, and there is a whole number of them. */
static struct estimate issue_rate(const struct cpu_op *op, struct estimate cycles)
{
    struct estimate rate = estimate_rate(1, cycles);
    double slots = op->operation == &op_mix ? fmax(1, round(rate.value)) : rate.value;

    return (struct estimate){slots, fmin(slots, rate.error + fabs(slots - rate.value)), rate.noisy};
}

static void report(struct measuring_context *measuring, const struct entry *entry,
                   struct subject *subject)
{
    struct estimate cost;

    if (!measuring_take_cost(measuring, subject, &cost))
        return;
    if (entry->op && entry->op->operation->issue_slots)
        cost = issue_rate(entry->op, cost);
    else if (entry->op && entry->shape == SHAPE_THROUGHPUT &&
             !saturates_its_unit(measuring, entry->op, cost.value))
        cost.error = fmax(cost.error, cost.value / 2); /* there may be twice as many units */
    probe_put(measuring->probe, cost, "%s", entry->key);
}

static void measure(struct measuring_context *measuring, enum selection selection,
                    struct batch *batch)
{
    for (const struct cpu_op *op = op_set.ops; op < op_set.ops + op_set.op_count; op++)
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
            if (op_has_shape(op, shape) && !op->operation->peak_only)
                offer_op(measuring, selection, op, shape, batch);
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
    size_t most = SHAPE_COUNT * op_set.op_count + 1;
    struct batch batch = {.entries = calloc(most, sizeof *batch.entries),
                          .subjects = calloc(most, sizeof *batch.subjects),
                          .states = op_states_new(most)};
    bool ok = batch.entries && batch.subjects && batch.states;

    if (ok)
        measure(measuring, selection, &batch);
    free(batch.entries);
    free(batch.subjects);
    free(batch.states);
    return ok || FAIL_MEMORY(error);
}
