#include "lib/probes/instructions/core.h"

#include "lib/base/text.h"
#include "lib/probes/instructions/experiments.h"
#include "lib/run/blocks.h"

/* One more unit beside four. */
static const double RIVAL_TIME = 0.82;

struct catalogue {
    const struct isa_form *forms;
    size_t count;
    const struct form_table *table;
};

static const struct isa_form *find_usable(const struct catalogue *catalogue, const char *name)
{
    struct form_entry entry;

    if (!name || !form_table_find(catalogue->table, name, &entry) || entry.cost_count == 0)
        return NULL;
    for (size_t i = 0; i < catalogue->count; i++)
        if (text_equal(catalogue->forms[i].name, name))
            return &catalogue->forms[i];
    return NULL;
}

static double table_rthroughput(const struct catalogue *catalogue, const struct isa_form *form)
{
    struct form_entry entry;
    const struct cost *cost = form && form_table_find(catalogue->table, form->name, &entry)
                                  ? form_cost(&entry, COST_RTHROUGHPUT)
                                  : NULL;

    return cost ? cost_cycles(cost->value) : INFINITY;
}

static const struct isa_form *choose_narrow(const struct catalogue *catalogue,
                                            const struct filler_forms *names)
{
    const struct isa_form *first = find_usable(catalogue, names->narrow[0]);
    const struct isa_form *usual = first ? first : find_usable(catalogue, names->narrow[1]);
    const struct isa_form *rival = find_usable(catalogue, names->rival);

    return table_rthroughput(catalogue, rival) < RIVAL_TIME * table_rthroughput(catalogue, usual)
               ? rival
               : usual;
}

void core_choose_fillers(struct core *core, const struct isa_form *forms, size_t count,
                         const struct form_table *table)
{
    const struct catalogue catalogue = {forms, count, table};

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct filler_forms *names = &filler_forms[resource];
        const struct isa_form *beside = find_usable(&catalogue, names->beside);
        const struct isa_form *chosen[WIDTH_COUNT] = {choose_narrow(&catalogue, names),
                                                      find_usable(&catalogue, names->wide)};

        for (enum width width = 0; width < WIDTH_COUNT; width++) {
            const struct isa_form *pair[] = {chosen[width], beside ? beside : chosen[width]};

            core->forms[width][resource] =
                pair[0] && filler_make(&core->fillers[width][resource], pair) ? pair[0] : NULL;
        }
    }
}

/* 0 for NULL. */
static double take_cycles(const struct timed_kernel *kernel, bool *settled)
{
    *settled &= !kernel || !kernel->cycles.noisy;
    return kernel ? kernel->cycles.value : 0;
}

bool core_time_fillers(struct core *core, struct chunk *chunk, struct sampler *sampler,
                       double max_wait_ns, bool *settled, probed_error *error)
{
    const struct timed_kernel *kernels[WIDTH_COUNT][RESOURCE_COUNT] = {0};

    if (!chunk_begin(chunk, error))
        return false;
    for (enum width width = 0; width < WIDTH_COUNT; width++)
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            if (core->forms[width][resource])
                kernels[width][resource] =
                    chunk_add_filler(chunk, &core->fillers[width][resource],
                                     core->forms[width][resource]->vector_bytes);
    if (!chunk_measure(chunk, sampler, max_wait_ns, error))
        return false;
    *settled = true;
    for (enum width width = 0; width < WIDTH_COUNT; width++)
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            core->rates.cycles[width][resource] = take_cycles(kernels[width][resource], settled);
    return true;
}

bool core_learn_resources(const struct core *core, struct chunk *chunk, struct sampler *sampler,
                          double max_wait_ns, struct model *model, bool *settled,
                          probed_error *error)
{
    const struct isa_form *const *forms = core->forms[WIDTH_NARROW];
    const double *rates = core->rates.cycles[WIDTH_NARROW];
    const struct timed_kernel *kernels[RESOURCE_COUNT][RESOURCE_COUNT] = {0};
    double mixed[RESOURCE_COUNT][RESOURCE_COUNT];
    struct filler both;

    if (!chunk_begin(chunk, error))
        return false;
    for (enum resource a = RESOURCE_ISSUE + 1; a < RESOURCE_COUNT; a++)
        for (enum resource b = a + 1; b < RESOURCE_COUNT; b++)
            if (fit_may_be_same(rates[a], rates[b]) &&
                filler_join(&both, &core->fillers[WIDTH_NARROW][a],
                            &core->fillers[WIDTH_NARROW][b]))
                kernels[a][b] = chunk_add_filler(chunk, &both, forms[a]->vector_bytes);
    if (!chunk_measure(chunk, sampler, max_wait_ns, error))
        return false;
    *settled = true;
    for (enum resource a = 0; a < RESOURCE_COUNT; a++)
        for (enum resource b = 0; b < RESOURCE_COUNT; b++)
            mixed[a][b] = take_cycles(kernels[a][b], settled);
    fit_resources(&core->rates, mixed, model);
    return true;
}

static uint32_t load_latency(const struct form_table *table, const struct isa_form *load)
{
    const struct cost path = {.kind = COST_PATH, .from = PLACE_ADDRESS, .to = PLACE_OP1};
    struct form_entry entry;
    const struct cost *cost =
        load && form_table_find(table, load->name, &entry) ? form_cost_like(&entry, &path) : NULL;

    return cost ? cost->value : 0;
}

bool core_learn_parameters(const struct core *core, const struct form_table *table,
                           struct sampler *sampler, double max_wait_ns, struct model *model,
                           bool *settled, probed_error *error)
{
    struct trial_code trials[TRIAL_COUNT] = {0};
    struct block_job jobs[TRIAL_COUNT];
    struct block_batch batch = {.jobs = jobs, .count = TRIAL_COUNT, .max_wait_ns = max_wait_ns, .case_count=3, .precision=PRECISION_EXACT};
    double cycles[TRIAL_COUNT];

    trials_list(trials);
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++)
        jobs[trial] = (struct block_job){.bytes = trials[trial].bytes, .size = trials[trial].size};
    if (!blocks_time(sampler, &batch, error))
        return false;
    *settled = true;
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++) {
        cycles[trial] = jobs[trial].cycles.value;
        *settled &= !jobs[trial].cycles.noisy;
    }
    fit_parameters(cycles, model);
    model->parameters[PARAMETER_LOAD] =
        load_latency(table, core->forms[WIDTH_NARROW][RESOURCE_LOAD]);
    model->parameters[PARAMETER_VECTOR_LOAD] =
        load_latency(table, core->forms[WIDTH_NARROW][RESOURCE_VECTOR_LOAD]);
    return true;
}
