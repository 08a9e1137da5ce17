/* The `instructions` group: completes the table that it is given. */
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/sandbox.h"
#include "lib/host/speculation.h"
#include "lib/isa/block.h"
#include "lib/probes/instructions/job.h"

/* Thousands of kernels need most of a busy host's idle moments, and they are measured only once. */
static const double FORMS_WAITING_SHARE = 0.07, MODEL_WAITING_SHARE = 0.15;

/* Narrow ones first: wide units take long to wake, and then change what the others cost. */
static int by_width_and_name(const void *a, const void *b)
{
    const struct isa_form *first = a;
    const struct isa_form *second = b;

    if (first->vector_bytes != second->vector_bytes)
        return first->vector_bytes < second->vector_bytes ? -1 : 1;
    return strcmp(first->name, second->name);
}

/* A store is timed with the loads after it. The model leaves out the forms that have no costs. */
static bool needs_store_bypass(const struct isa_form *form)
{
    const struct operand *memory = instruction_operand(&form->sample, PLACE_MEMORY);

    return form->stores || (memory && memory->written);
}

/* Enters the form as it stands now. Returns whether it may have to run. */
static bool enter(struct job *job, const struct isa_form *form)
{
    struct form_entry entry = {.name = form->name,
                               .extension = form->extension,
                               .code = GAP_UNSUPPORTED,
                               .message = form->excluded};
    struct form_entry known;

    if (!form->excluded && isa_is_mistaken(form)) {
        entry.message = "this chip does not have it";
    } else if (!form->excluded && needs_store_bypass(form) && os_store_bypass_is_off()) {
        entry.code = GAP_DISABLED;
        entry.message = STORE_BYPASS_IS_OFF;
    } else if (!form->excluded) {
        entry.code = GAP_PENDING;
        entry.message = "not measured yet";
        if (form_table_find(job->measuring->probe->forms, form->name, &known) &&
            (known.cost_count > 0 || known.code == GAP_UNSUPPORTED))
            entry = known;
    }
    form_builder_add(&job->builder, &entry);
    /* Firmware or the kernel may have turned on what the chip once refused. */
    return !form->excluded && !isa_is_mistaken(form) &&
           (entry.code != GAP_DISABLED || entry.cost_count > 0) &&
           (entry.code != GAP_UNSUPPORTED || entry.cost_count > 0 ||
            job->measuring->probe->scope == SCOPE_FULL);
}

/* Whether a name may stand for another form now, or the model was learned with no stores. */
static bool is_outdated(const struct form_table *table)
{
    struct form_entry entry;

    for (size_t i = 0; form_table_at(table, i, &entry); i++)
        if (entry.cost_count == 0 && entry.code == GAP_DISABLED && !os_store_bypass_is_off())
            return true;
    return block_decoder_differs(PROBED_ARCH, form_table_info(table)->decoder_version);
}

static bool list_forms(struct job *job, probed_error *error)
{
    size_t listed;

    if (!(job->forms = isa_list(&listed)))
        return FAIL_MEMORY(error);
    if (is_outdated(job->measuring->probe->forms))
        job->info.started_at = job_now(job);
    job->info.decoder_version = block_decoder(PROBED_ARCH, NULL)->version();
    for (size_t i = 0; i < listed; i++)
        if (enter(job, &job->forms[i]))
            job->forms[job->count++] = job->forms[i];
    qsort(job->forms, job->count, sizeof *job->forms, by_width_and_name);
    if (!job_freeze(job, error))
        return false;

    /* An earlier release learned it, without some of today's resources or parameters. */
    if (job->info.model.measured_at == 0 || model_is_current(&job->info.model))
        return true;
    job_outdate_uses(job);
    return job_freeze(job, error);
}

static bool run_part(struct job *job, bool (*part)(struct job *job, probed_error *error),
                     double waiting_share, probed_error *error)
{
    job->measuring->sampler.waiting_share = waiting_share;
    return part(job, error);
}

/* The model comes first too, so that a few forms which are slow to settle cannot hold it up. */
static bool run(struct measuring_context *measuring, probed_error *error)
{
    struct probe *probe = measuring->probe;
    struct job job = {.measuring = measuring, .info = *form_table_info(probe->forms)};

    if (!text_equal(measuring->device, job.info.kind))
        return true;
    measuring->sampler.bulk = true;
    job.info.settled = false;

    bool ok = list_forms(&job, error);
    job.trusts_timing = !measuring_siblings_were_busy(measuring);
    job.deadline_s = clock_monotonic() + (job.trusts_timing ? probe->wait_s : 0);
    ok = ok && (job.chunk = chunk_create(error)) && guard_start(error) && os_enter_sandbox(error) &&
         run_part(&job, job_learn_model, MODEL_WAITING_SHARE, error) &&
         run_part(&job, job_measure_forms, FORMS_WAITING_SHARE, error) &&
         run_part(&job, job_learn_model, MODEL_WAITING_SHARE, error) && job_finish(&job, error);
    chunk_destroy(job.chunk);
    form_builder_free(&job.builder);
    free(job.table);
    free(job.forms);
    return ok;
}

bool probe_instructions(struct probe *probe, probed_error *error)
{
    return measuring_visit_kinds(probe, run, error);
}
