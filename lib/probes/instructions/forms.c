/* Measures every form that the table has not settled. */
#include "lib/probes/instructions/job.h"
#include "lib/table/form_rules.h"

static bool is_unsupported(const struct form_entry *entry)
{
    return entry->cost_count == 0 && entry->code == GAP_UNSUPPORTED;
}

static bool is_outdated(const struct job *job, const struct form_entry *entry)
{
    return entry->cost_count > 0 && entry->measured_at < job->info.started_at;
}

/* Only another process, at another time, can confirm a doubt. */
static bool was_in_doubt(const struct job *job, const char *name)
{
    struct form_entry given;

    return form_table_find(job->measuring->probe->forms, name, &given) &&
           is_outdated(job, &given) && form_is_noisy(&given);
}

static void take_result(struct job *job, struct chunk *chunk, size_t index, double now,
                        enum recheck rule)
{
    struct cost costs[COSTS_MAX];
    struct form_entry entry = chunk_result(chunk, index, costs);
    struct form_entry known;
    probed_error problem;

    entry.measured_at = now;
    for (size_t i = 0; i < entry.cost_count; i++)
        costs[i].noisy |= !job->trusts_timing;
    if (!form_is_plausible(&entry, &problem))
        entry = (struct form_entry){.name = entry.name,
                                    .extension = entry.extension,
                                    .code = form_is_noisy(&entry) ? GAP_PENDING : GAP_REJECTED,
                                    .message = problem.message};
    if (form_table_find(job->table, entry.name, &known)) {
        if (is_unsupported(&known) && is_unsupported(&entry))
            return;
        if (is_outdated(job, &known))
            form_recheck(&known, &entry, costs,
                         was_in_doubt(job, entry.name) ? rule : RECHECK_DOUBT);
        else
            form_merge(&known, &entry);
    }
    form_builder_add(&job->builder, &entry);
}

/* Once the wait is used up, it only gives provisional costs to the forms that have none. */
static bool is_wanted(const struct job *job, const struct isa_form *form, double max_wait_ns,
                      size_t round)
{
    struct form_entry known;

    return (round == 1 || was_in_doubt(job, form->name)) &&
           form_table_find(job->table, form->name, &known) &&
           (!form_is_settled(&known, &job->info) || is_unsupported(&known)) &&
           (max_wait_ns > 0 || known.cost_count == 0);
}

static size_t count_doubts(const struct job *job)
{
    struct form_entry entry;
    size_t count = 0;

    for (size_t i = 0; form_table_at(job->table, i, &entry); i++)
        count += is_outdated(job, &entry) && form_is_noisy(&entry);
    return count;
}

static bool measure_round(struct job *job, size_t round, probed_error *error)
{
    enum recheck rule = form_recheck_rule(round, count_doubts(job), job->count);
    struct chunk *chunk = job->chunk;

    for (size_t next = 0; next < job->count;) {
        double max_wait_ns = job_max_wait_ns(job);

        if (round == 1)
            job_show_progress(job, "forms", next, job->count);
        if (!chunk_begin(chunk, error))
            return false;
        while (next < job->count && (!is_wanted(job, &job->forms[next], max_wait_ns, round) ||
                                     chunk_add(chunk, &job->forms[next])))
            next++;
        if (chunk->form_count == 0)
            break;
        if (!chunk_measure(chunk, &job->measuring->sampler, max_wait_ns, error))
            return false;

        double now = job_now(job);
        for (size_t i = 0; i < chunk->form_count; i++)
            take_result(job, chunk, i, now, rule);
        if (!job_publish(job, error))
            return false;
    }
    return true;
}

bool job_measure_forms(struct job *job, probed_error *error)
{
    for (size_t round = 1; round <= FORM_RECHECKS; round++)
        if (!measure_round(job, round, error))
            return false;
    job->has_tried_all = true;
    return true;
}
