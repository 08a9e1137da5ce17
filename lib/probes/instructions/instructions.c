/* The `instructions` group: measures every form that the table it was given has not settled. */
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/sandbox.h"
#include "lib/model/form_rules.h"
#include "lib/probes/instructions/chunk.h"
#include "lib/probes/station.h"

struct job {
    struct station *station;
    struct form_table_info info;
    struct form_builder builder;
    struct isa_form *forms; /* those to be measured */
    size_t count;
    size_t unsettled_count;
    bool trusts_timing;
};

/* Narrow ones first: wide units take long to wake, and then change what the others cost. */
static int by_width_and_name(const void *a, const void *b)
{
    const struct isa_form *first = a;
    const struct isa_form *second = b;

    if (first->vector_bytes != second->vector_bytes)
        return first->vector_bytes < second->vector_bytes ? -1 : 1;
    return strcmp(first->name, second->name);
}

/* Enters the form as it stands now. Returns whether it is to be measured. */
static bool enter(struct job *job, const struct isa_form *form)
{
    struct form_entry entry = {.name = form->name,
                               .extension = form->extension,
                               .code = GAP_UNSUPPORTED,
                               .message = form->excluded};
    struct form_entry known;

    if (!form->excluded && isa_is_mistaken(form)) {
        entry.message = "this chip does not have it";
    } else if (!form->excluded) {
        entry.code = GAP_PENDING;
        entry.message = "not measured yet";
        if (form_table_find(job->station->probe->forms, form->name, &known) &&
            (known.cost_count > 0 || known.code == GAP_UNSUPPORTED))
            entry = known;
    }
    form_builder_add(&job->builder, &entry);
    return !form_is_settled(&entry, &job->info);
}

static bool choose_forms(struct job *job, probed_error *error)
{
    size_t listed;

    if (!(job->forms = isa_list(&listed)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < listed; i++)
        if (enter(job, &job->forms[i]))
            job->forms[job->count++] = job->forms[i];
    qsort(job->forms, job->count, sizeof *job->forms, by_width_and_name);
    job->unsettled_count = job->count;
    return true;
}

static bool publish(struct job *job, probed_error *error)
{
    struct probe *probe = job->station->probe;

    job->info.settled = job->unsettled_count == 0;

    struct form_table *table = form_builder_freeze(&job->builder, &job->info, error);
    if (table)
        probe->publish_forms(probe, table);
    free(table);
    return table != NULL;
}

static void take_result(struct job *job, struct chunk *chunk, size_t index, double now)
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
    if (form_table_find(job->station->probe->forms, entry.name, &known))
        form_merge(&known, &entry, costs);
    job->unsettled_count -= form_is_settled(&entry, &job->info);
    form_builder_add(&job->builder, &entry);
}

static bool has_costs(const struct job *job, const struct isa_form *form)
{
    struct form_entry known;

    return form_table_find(job->station->probe->forms, form->name, &known) && known.cost_count > 0;
}

/* Once the wait is used up, it only gives provisional costs to the forms that have none. */
static bool measure_chunks(struct job *job, struct chunk *chunk, probed_error *error)
{
    struct probe *probe = job->station->probe;
    double deadline_s = clock_monotonic() + (job->trusts_timing ? probe->wait_s : 0);
    char activity[MESSAGE_SIZE];

    for (size_t next = 0; next < job->count;) {
        double left_s = fmax(0, deadline_s - clock_monotonic());

        text_format(activity, sizeof activity, "%zu of %zu forms", next, job->count);
        probe->progress(probe, activity);
        if (!chunk_begin(chunk, error))
            return false;
        while (next < job->count && ((left_s == 0 && has_costs(job, &job->forms[next])) ||
                                     chunk_add(chunk, &job->forms[next])))
            next++;
        if (!chunk_measure(chunk, &job->station->sampler, left_s * 1e9, error))
            return false;

        /* A clock that was set back must not make the costs look outdated. */
        double now = fmax(ceil(clock_wall() * 1e3) / 1e3, job->info.started_at);
        for (size_t i = 0; i < chunk->form_count; i++)
            take_result(job, chunk, i, now);
        if (next < job->count && !publish(job, error))
            return false;
    }
    return true;
}

static bool measure_forms(struct station *station, probed_error *error)
{
    struct probe *probe = station->probe;
    struct job job = {.station = station, .info = *form_table_info(probe->forms)};
    struct chunk *chunk = NULL;

    if (station->kind != &probe->topology->kinds[0])
        return true;
    station->sampler.bulk = true;

    bool ok = choose_forms(&job, error);
    job.trusts_timing = !station_siblings_were_busy(station);
    ok = ok && (chunk = chunk_create(error)) && guard_start(error) && os_enter_sandbox(error) &&
         measure_chunks(&job, chunk, error) && publish(&job, error);
    chunk_destroy(chunk);
    form_builder_free(&job.builder);
    free(job.forms);
    return ok;
}

bool probe_instructions(struct probe *probe, probed_error *error)
{
    return station_visit_kinds(probe, measure_forms, error);
}
