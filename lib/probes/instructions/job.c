#include "lib/probes/instructions/job.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/table/form_rules.h"

double job_max_wait_ns(const struct job *job)
{
    return fmax(0, job->deadline_s - clock_monotonic()) * 1e9;
}

/* A clock that was set back must not make the costs look outdated. */
double job_now(const struct job *job)
{
    return fmax(ceil(clock_wall() * 1e3) / 1e3, job->info.started_at);
}

void job_show_progress(const struct job *job, const char *what, size_t done, size_t count)
{
    struct probe *probe = job->measuring->probe;
    char activity[MESSAGE_SIZE];

    text_format(activity, sizeof activity, "%zu of %zu %s", done, count, what);
    probe->progress(probe, activity);
}

bool job_forms_are_settled(const struct job *job)
{
    struct form_entry entry;

    for (size_t i = 0; form_table_at(job->table, i, &entry); i++)
        if (!form_is_settled(&entry, &job->info))
            return false;
    return true;
}

bool job_has_core_model(const struct job *job)
{
    return job->info.model.measured_at > 0 && job->info.model.measured_at >= job->info.started_at;
}

bool job_lacks_uses(const struct job *job, const struct isa_form *form, struct form_entry *entry)
{
    return form_table_find(job->table, form->name, entry) && form_cost(entry, COST_RTHROUGHPUT) &&
           form_is_settled(entry, &job->info) && !form_is_modelled(entry);
}

void job_outdate_uses(struct job *job)
{
    struct cost costs[COSTS_MAX];
    struct form_entry entry;

    for (size_t i = 0; form_table_at(job->table, i, &entry); i++) {
        for (size_t each = 0; each < entry.cost_count; each++) {
            costs[each] = entry.costs[each];
            costs[each].noisy |= costs[each].kind == COST_USE;
        }
        entry.costs = costs;
        form_builder_add(&job->builder, &entry);
    }
    job->info.model.measured_at = 0;
}

bool job_freeze(struct job *job, probed_error *error)
{
    free(job->table);
    job->table = form_builder_freeze(&job->builder, &job->info, error);
    return job->table != NULL;
}

bool job_publish(struct job *job, probed_error *error)
{
    struct probe *probe = job->measuring->probe;
    struct form_entry entry;

    if (!job_freeze(job, error))
        return false;
    job->info.settled = job_forms_are_settled(job) && job_has_core_model(job);
    for (size_t i = 0; job->info.settled && i < job->count; i++)
        job->info.settled = !job_lacks_uses(job, &job->forms[i], &entry);
    if (job->info.settled && !job_freeze(job, error))
        return false;

    /* Each new fingerprint empties clients' caches, so changes to a whole table go out together. */
    job->has_published = job->is_ending ||
                         !model_is_fitted(&form_table_info(probe->forms)->model) ||
                         form_table_fingerprint(job->table) == form_table_fingerprint(probe->forms);
    if (job->has_published)
        probe->publish_forms(probe, job->table);
    return true;
}

bool job_finish(struct job *job, probed_error *error)
{
    job->is_ending = true;
    return job->has_published || job_publish(job, error);
}
