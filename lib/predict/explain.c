#include "lib/predict/explain.h"

#include <string.h>

#include "lib/base/text.h"

const char *const bound_names[] = {"dependency", "resource", "issue", "frontend"};

/* Costs are kept in thousandths, so sums of them are this much out. */
static const double ROUNDING = 1.005;

/* A bound that explains less of the cost than this is named together with what else adds to it. */
static const double ALONE = 0.85;

/* No current core has more than so many usual schedulers. */
static const double SCHEDULERS_FULL = 3;

static bool is_busier(const struct load *load, const struct load *than)
{
    return load->cycles > than->cycles * ROUNDING ||
           (load->cycles * ROUNDING > than->cycles && load->affinity > than->affinity);
}

/* One that is as busy as `other` is as a rule the same units under another name. */
static const struct load *find_busiest(const struct analysis *analysis, const struct load *other)
{
    static const struct load idle = {"", "", 0, 0};
    const struct load *busiest = &idle;

    for (const struct load *load = &analysis->loads[RESOURCE_ISSUE + 1];
         load < analysis->loads + analysis->load_count; load++)
        if (load != other && is_busier(load, busiest) && (!other || load->affinity > 0))
            busiest = load;
    return busiest;
}

static const char *find_second_cause(const struct prediction *prediction, const struct load *named)
{
    const struct analysis *analysis = &prediction->analysis;
    const float *demands = analysis->demands;
    const struct load *next = find_busiest(analysis, named);
    double bound = prediction->bounds[prediction->bound];

    if (demands[DEMAND_LOADS_ACROSS_LINES] + demands[DEMAND_STORES_ACROSS_LINES] >
        (prediction->cycles - bound) / 2)
        return "accesses that cross cache lines";
    if (demands[DEMAND_GENERAL_WAIT] + demands[DEMAND_VECTOR_WAIT] > SCHEDULERS_FULL * bound ||
        next->cycles < bound / 2)
        return analysis->block.is_loop && demands[DEMAND_LINES] > bound
                   ? "fetching the loop's code"
                   : "the latency within an iteration";
    return next->description;
}

/* A resource's own description would mislead where other kinds of instruction keep it busy. */
static const char *find_user(const struct analysis *analysis, enum resource resource)
{
    const struct cost like = {.kind = COST_USE, .from = (uint8_t)resource};
    const char *name = "";
    uint32_t most = 0;

    for (const struct step *step = analysis->steps; step < analysis->steps + analysis->step_count;
         step++) {
        const struct cost *use = form_cost_like(&step->entry, &like);

        if (use && use->value > most) {
            most = use->value;
            name = step->instruction->form;
        }
    }
    return name;
}

void explain_limit(struct prediction *prediction)
{
    const struct analysis *analysis = &prediction->analysis;
    const struct load *busiest = find_busiest(analysis, NULL);
    const char *causes[BOUND_COUNT] = {"a dependency chain", busiest->description,
                                       "the issue width", "the front end"};
    double *bounds = prediction->bounds;

    prediction->resource = busiest->name;
    bounds[BOUND_DEPENDENCY] = analysis->demands[DEMAND_CHAIN];
    bounds[BOUND_RESOURCE] = busiest->cycles;
    bounds[BOUND_ISSUE] = analysis->loads[RESOURCE_ISSUE].cycles;
    bounds[BOUND_FRONT_END] = analysis->front_end + analysis->stall;
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        if (bounds[bound] > bounds[prediction->bound] * ROUNDING)
            prediction->bound = bound;

    bool stalls = analysis->stall > prediction->cycles / 2;
    text_copy(prediction->limit, sizeof prediction->limit,
              stalls ? "switching between SSE and AVX code, with no vzeroupper"
                     : causes[prediction->bound]);
    if (!stalls && prediction->bound == BOUND_RESOURCE && busiest->affinity == 0 &&
        busiest < &analysis->loads[RESOURCE_COUNT])
        text_format(prediction->limit, sizeof prediction->limit, "the units that run %s",
                    find_user(analysis, (enum resource)(busiest - analysis->loads)));
    if (!stalls && bounds[prediction->bound] < ALONE * prediction->cycles)
        text_append(
            prediction->limit, sizeof prediction->limit, ", together with %s",
            find_second_cause(prediction, prediction->bound == BOUND_RESOURCE ? busiest : NULL));
}

static bool accesses(const struct step *step)
{
    return step->loads || step->stores;
}

static bool accesses_vector(const struct step *step)
{
    return accesses(step) && step->instruction->memory_bytes > sizeof(uint64_t);
}

static bool stores(const struct step *step)
{
    return step->stores;
}

static bool stores_by_data(const struct step *step)
{
    return step->stores && !step->instruction->repeats && !step->traced->store.regular;
}

/* An L1 cache picks its set by the address within a page. */
static bool stays_in_one_set(const struct step *step)
{
    const struct access *access = step->loads ? &step->traced->load : &step->traced->store;

    return accesses(step) && access->regular && access->stride && access->stride % PAGE_BYTES == 0;
}

static bool streams(const struct step *step)
{
    return step->instruction->is_non_temporal;
}

static bool branches_forward(const struct step *step)
{
    return step->instruction->flow == FLOW_BRANCH &&
           step->instruction->target != -(int64_t)step->instruction->offset;
}

static bool calls(const struct step *step)
{
    return step->instruction->flow == FLOW_CALL;
}

static bool divides(const struct step *step)
{
    return step->instruction->divides && form_depends_on_data(&step->entry);
}

static bool merges(const struct step *step)
{
    const struct instruction *instruction = step->instruction;

    return step->critical && instruction->upper_bits == UPPER_KEPT &&
           instruction->operands[0].merges;
}

static bool has_unknown_count(const struct step *step)
{
    return step->instruction->repeats && step->traced->repeats == 0;
}

static bool computes_floats(const struct step *step)
{
    return step->instruction->work == WORK_FLOAT_MULTIPLY ||
           step->instruction->work == WORK_FLOAT_DIVIDE;
}

static bool is_unknown(const struct step *step)
{
    return step->entry.cost_count == 0;
}

static bool any(const struct analysis *analysis, bool (*holds)(const struct step *step))
{
    for (size_t i = 0; i < analysis->step_count; i++)
        if (holds(&analysis->steps[i]))
            return true;
    return false;
}

static const struct {
    bool (*holds)(const struct step *step);
    const char *sentence;
} assumptions[] = {
    {accesses, "All data are in the L1 cache."},
    {stays_in_one_set,
     "L1 holds data that lie multiples of 4 KiB apart, which it does for only about ten."},
    {accesses_vector, "Each array starts at a cache line."},
    {stores, "Different pointers and indices lead to different addresses."},
    {stores_by_data, "Addresses that are computed from data seldom repeat."},
    {streams, "Memory keeps up with the non-temporal stores, which it seldom does."},
    {branches_forward, "Branches inside it are predicted, and not taken."},
    {calls, "The functions that it calls take no time."},
    {divides, "Dividends use all of their bits. Small ones are quicker."},
    {merges, "An SSE instruction waits for the old value of its destination, which it need not if "
             "that was zeroed."},
    {has_unknown_count, "A string instruction repeats only a few times."},
    {computes_floats, "No number is subnormal."},
    {is_unknown, "An instruction with no measured cost takes one cycle."},
};

_Static_assert(COUNT(assumptions) + 3 <= ASSUMPTIONS_MAX, "all fit");

void explain_assumptions(struct prediction *prediction)
{
    const struct analysis *analysis = &prediction->analysis;
    const struct form_table_info *info = form_table_info(analysis->table);

    prediction->assumes[prediction->assumption_count++] =
        analysis->block.is_loop ? "The loop runs long enough that its start and end do not count."
                                : "The block is repeated back to back.";
    for (size_t i = 0; i < COUNT(assumptions); i++)
        if (any(analysis, assumptions[i].holds))
            prediction->assumes[prediction->assumption_count++] = assumptions[i].sentence;
    if (any(analysis, is_unknown) && block_decoder_differs(info->arch, info->decoder_version))
        prediction->assumes[prediction->assumption_count++] =
            "No unknown form is in the table under another name, although another version of the "
            "decoder named the table's forms.";
    if (!model_is_fitted(analysis->model))
        prediction->assumes[prediction->assumption_count++] =
            "Units do not hinder each other, since this table's model was not fitted to loops.";
}

bool explain_has_cheaper_case(const struct analysis *analysis)
{
    return any(analysis, divides) || any(analysis, merges);
}

bool explain_is_beyond_fit(const struct analysis *analysis)
{
    return !model_is_fitted(analysis->model) || any(analysis, stores_by_data) ||
           any(analysis, streams);
}
