/* Learns the model, for the forms whose costs are final: plans, runs and fits each step in turn. */
#include <stdlib.h>

#include "lib/probes/instructions/job.h"
#include "lib/run/experiments.h"
#include "lib/table/form_rules.h"

enum { MIXES_AT_ONCE = 32768, LOOPS = 12000 };

struct learner {
    struct job *job;
    struct sampler *sampler;
    struct fillers fillers;
    struct rates rates;
    struct observation observations[MIXES_AT_ONCE];
    struct kernel_plan plans[MIXES_AT_ONCE];
};

static struct catalogue catalogue_of(const struct job *job)
{
    return (struct catalogue){job->forms, job->count, job->table};
}

static void record(const struct learner *learner, const struct observation *observations,
                   size_t count)
{
    FILE *out = learner->job->measuring->probe->observations;

    for (size_t i = 0; out && i < count; i++)
        observation_write(out, &observations[i]);
}

/* No model is whole without these, so one that cannot run fails the group. */
static bool none_failed(const struct learner *learner, size_t count, probed_error *error)
{
    record(learner, learner->observations, count);
    for (const struct observation *each = learner->observations;
         each < learner->observations + count; each++)
        if (each->state == OBSERVED_FAILED)
            return FAIL(error, PROBED_ERROR_INTERNAL, "the model's %s \"%s\" could not be timed",
                        experiment_names[each->kind], each->name);
    return true;
}

/* Sets *settled if the rates and the parameters are known. */
static bool measure_core(struct learner *learner, struct model *fresh, bool *settled,
                         probed_error *error)
{
    struct job *job = learner->job;
    struct observation *observations = learner->observations;
    struct catalogue catalogue = catalogue_of(job);
    size_t count = plan_fillers(&catalogue, &learner->fillers, observations, learner->plans);

    if (!experiments_run_kernels(job->chunk, learner->sampler, job_max_wait_ns(job), observations,
                                 learner->plans, &count, error) ||
        !none_failed(learner, count, error))
        return false;
    *settled = learn_rates(observations, count, job->table, &learner->rates, fresh);
    if (!*settled || job_has_core_model(job))
        return true;
    count = plan_trials(job->table, observations);
    if (!experiments_run_blocks(learner->sampler, job_max_wait_ns(job), observations, count,
                                error) ||
        !none_failed(learner, count, error))
        return false;
    *settled = learn_parameters(observations, count, fresh);
    return true;
}

/* A figure of a model that has passed its check changes only if every recheck contradicts it. */
static bool learn_core(struct learner *learner, bool *settled, probed_error *error)
{
    struct job *job = learner->job;
    struct model *model = &job->info.model;
    struct model fresh = {0};

    if (!measure_core(learner, &fresh, settled, error))
        return false;
    if (!*settled || job_has_core_model(job))
        return true;

    bool differs = model_is_current(model) && learn_recheck(model, &fresh, &fresh);
    for (size_t round = 0; differs && round < FORM_RECHECKS; round++) {
        struct model again = {0};

        if (!measure_core(learner, &again, settled, error))
            return false;
        if (!*settled)
            return true;
        differs = learn_recheck(model, &again, &fresh);
    }
    if (differs && memcmp(model->rthroughputs, fresh.rthroughputs, sizeof fresh.rthroughputs) != 0)
        job_outdate_uses(job);
    learn_update(model, &fresh);
    return job_publish(job, error);
}

/* Returns the first form whose mixes were not all among the `count` that ran. */
static size_t take_uses(struct learner *learner, size_t first, size_t end, size_t count,
                        size_t planned)
{
    struct job *job = learner->job;
    struct cost costs[COSTS_MAX];
    struct form_entry entry;

    for (size_t at = 0, next = 0; first < end; first++, at = next) {
        if (!job_lacks_uses(job, &job->forms[first], &entry))
            continue;
        while (next < planned && learner->plans[next].form == &job->forms[first])
            next++;
        if (next > count)
            break;
        record(learner, &learner->observations[at], next - at);
        if (learn_uses(&learner->observations[at], next - at, &learner->rates, &job->info.model,
                       &entry, costs))
            form_builder_add(&job->builder, &entry);
    }
    return first;
}

static bool learn_all_uses(struct learner *learner, probed_error *error)
{
    struct job *job = learner->job;
    struct form_entry entry;

    for (size_t first = 0; first < job->count && job_max_wait_ns(job) > 0;) {
        size_t planned = 0;
        size_t end = first;

        job_show_progress(job, "forms' use of resources", first, job->count);
        for (; end < job->count && planned + RESOURCE_COUNT <= MIXES_AT_ONCE; end++)
            if (job_lacks_uses(job, &job->forms[end], &entry))
                planned += plan_mixes(&job->forms[end], &entry, &learner->fillers, &learner->rates,
                                      &learner->observations[planned], &learner->plans[planned]);

        size_t count = planned;
        if (!experiments_run_kernels(job->chunk, learner->sampler, job_max_wait_ns(job),
                                     learner->observations, learner->plans, &count, error))
            return false;
        first = take_uses(learner, first, end, count, planned);
        if (!job_publish(job, error))
            return false;
    }
    return true;
}

static bool take_verdict(struct job *job, enum verdict verdict, probed_error *error)
{
    if (verdict == VERDICT_NO_MEMORY)
        return FAIL_MEMORY(error);
    if (verdict == VERDICT_TOO_FEW)
        return true;
    if (verdict == VERDICT_PASSED)
        job->info.model.measured_at = job_now(job);
    else
        job_outdate_uses(job);
    return job_publish(job, error);
}

static bool learn_from_loops(struct learner *learner, probed_error *error)
{
    struct job *job = learner->job;
    struct catalogue catalogue = catalogue_of(job);
    uint8_t *code = malloc((size_t)LOOPS * LOOP_BYTES_MAX);
    size_t count = code ? plan_loops(&catalogue, code, learner->observations, LOOPS) : 0;

    job_show_progress(job, "loops", 0, count);

    bool ok = (code || FAIL_MEMORY(error)) &&
              experiments_run_blocks(learner->sampler, job_max_wait_ns(job), learner->observations,
                                     count, error);
    if (ok) {
        record(learner, learner->observations, count);
        ok = take_verdict(
            job, learn_correction(learner->observations, count, job->table, &job->info.model),
            error);
    }
    free(code);
    return ok;
}

static size_t count_lacking_uses(const struct job *job)
{
    struct form_entry entry;
    size_t count = 0;

    for (size_t i = 0; i < job->count; i++)
        count += job_lacks_uses(job, &job->forms[i], &entry);
    return count;
}

/* A few forms that are slow to settle must not hold up the fit, and many would bias it. */
static bool is_ready_for_loops(const struct job *job)
{
    struct form_entry entry;
    size_t modelled = 0;

    for (size_t i = 0; form_table_at(job->table, i, &entry); i++)
        modelled += form_is_modelled(&entry) && entry.measured_at >= job->info.started_at;
    return !job_has_core_model(job) && 20 * modelled >= 19 * form_table_measured_count(job->table);
}

/* Fillers are chosen among the forms that the chip has, so all must have been tried. */
static bool has_work(const struct job *job)
{
    return (count_lacking_uses(job) > 0 || is_ready_for_loops(job)) && job_max_wait_ns(job) > 0 &&
           (job->has_tried_all || form_table_pending_count(job->table) == 0);
}

bool job_learn_model(struct job *job, probed_error *error)
{
    bool settled = false;

    if (!has_work(job))
        return true;

    struct learner *learner = calloc(1, sizeof *learner);
    if (!learner)
        return FAIL_MEMORY(error);
    learner->job = job;
    learner->sampler = &job->measuring->sampler;

    bool ok = learn_core(learner, &settled, error) &&
              (!settled || learn_all_uses(learner, error)) &&
              (!settled || !is_ready_for_loops(job) || learn_from_loops(learner, error));
    free(learner);
    return ok;
}
