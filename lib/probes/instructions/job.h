/* One run of the `instructions` group, which measures forms and then learns their model. */
#pragma once

#include "lib/probes/measuring_context.h"
#include "lib/run/chunk.h"

struct job {
    struct measuring_context *measuring;
    struct chunk *chunk;
    double deadline_s;
    bool trusts_timing;
    bool has_tried_all; /* every form has run, so the table shows which the chip has */

    struct isa_form *forms; /* all that the chip may have, the narrow ones first */
    size_t count;

    struct form_table_info info;
    struct form_builder builder;
    struct form_table *table; /* as the builder stood when it was last frozen */
    bool has_published;
    bool is_ending;
};

/* What is left of the wait. */
double job_max_wait_ns(const struct job *job);

/* The time to give a cost that has just been measured. */
double job_now(const struct job *job);

void job_show_progress(const struct job *job, const char *what, size_t done, size_t count);

bool job_forms_are_settled(const struct job *job);
bool job_has_core_model(const struct job *job);

/* Whether the form has costs that are final, and a use of resources that is not. */
bool job_lacks_uses(const struct job *job, const struct isa_form *form, struct form_entry *entry);

/* Has the whole model learned again. The old one serves until then. */
void job_outdate_uses(struct job *job);

bool job_freeze(struct job *job, probed_error *error);
bool job_publish(struct job *job, probed_error *error);

/* Publishes what has been held back. */
bool job_finish(struct job *job, probed_error *error);

/* The two parts of the work. Each goes on until it is done or the wait is used up. */
bool job_measure_forms(struct job *job, probed_error *error);
bool job_learn_model(struct job *job, probed_error *error);
