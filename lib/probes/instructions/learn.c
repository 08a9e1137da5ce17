/* Learns the model, for the forms whose costs are final. */
#include <stdlib.h>

#include "lib/probes/instructions/job.h"
#include "lib/probes/instructions/uses.h"

/* Sets *settled if the core's part of the model is ready. */
static bool learn_core(struct job *job, struct core *core, bool *settled, probed_error *error)
{
    struct sampler *sampler = &job->measuring->sampler;
    struct model model = {0};

    core_choose_fillers(core, job->forms, job->count, job->table);
    if (!core_time_fillers(core, job->chunk, sampler, job_max_wait_ns(job), settled, error))
        return false;
    if (!*settled || job_has_core_model(job))
        return true;
    if (!core_learn_resources(core, job->chunk, sampler, job_max_wait_ns(job), &model, settled,
                              error) ||
        (*settled && !core_learn_parameters(core, job->table, sampler, job_max_wait_ns(job), &model,
                                            settled, error)))
        return false;
    if (!*settled)
        return true;
    fit_keep_close(&job->info.model, &model);
    model.measured_at = job_now(job);
    job->info.model = model;
    return job_publish(job, error);
}

static bool learn_uses(struct job *job, struct uses *uses, probed_error *error)
{
    struct cost costs[COSTS_MAX];
    struct form_entry entry;

    for (size_t first = 0, next = 0; first < job->count && job_max_wait_ns(job) > 0; first = next) {
        job_show_progress(job, "forms' use of resources", first, job->count);
        if (!chunk_begin(job->chunk, error))
            return false;
        uses_begin(uses);
        while (next < job->count && (!job_lacks_uses(job, &job->forms[next], &entry) ||
                                     uses_add(uses, &job->forms[next], &entry)))
            next++;
        if (!chunk_measure(job->chunk, &job->measuring->sampler, job_max_wait_ns(job), error))
            return false;
        for (const struct isa_form *form = &job->forms[first]; form < &job->forms[next]; form++)
            if (job_lacks_uses(job, form, &entry) && uses_take(uses, form, &entry, costs))
                form_builder_add(&job->builder, &entry);
        if (!job_publish(job, error))
            return false;
    }
    return true;
}

/* Fillers are chosen among the forms that the chip has, so all must have been tried. */
static bool has_work(const struct job *job)
{
    bool any = false;
    struct form_entry entry;

    for (size_t i = 0; i < job->count; i++)
        any |= job_lacks_uses(job, &job->forms[i], &entry);
    return (any || (!job_has_core_model(job) && job_forms_are_settled(job))) &&
           job_max_wait_ns(job) > 0 &&
           (job->has_tried_all || form_table_pending_count(job->table) == 0);
}

bool job_learn_model(struct job *job, probed_error *error)
{
    struct core core;
    bool settled;

    if (!has_work(job))
        return true;
    if (!learn_core(job, &core, &settled, error))
        return false;
    if (!settled)
        return true;

    struct uses *uses = uses_create(&core, &job->info.model, job->chunk);
    bool ok = uses ? learn_uses(job, uses, error) : FAIL_MEMORY(error);
    free(uses);
    return ok;
}
