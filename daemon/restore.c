#include "daemon/restore.h"

#include <stdlib.h>

#include "daemon/log.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/profile/plausibility.h"

/* The first run waits this long at most to learn whether the chip is too hot for it. */
static const double FIRST_LOOK_S = 0.1;

/* An altered number passes SQLite's own checks. Returns the groups that held one. */
static unsigned drop_implausible(struct state *state)
{
    struct draft rejected = {0};
    unsigned groups = 0;

    plausibility_filter(&state->draft, NULL, &rejected);
    GAPS_EACH(gap, &rejected) {
        log_warning("dropped the stored %s: %s", gap->key, gap->message);
        groups |= GROUP_BIT(gap->group);
    }
    draft_free(&rejected);
    state->measured &= ~groups;
    return groups;
}

/* Returns whether the stored figures were measured under other GPU options. */
static bool record_gpu_choice(const struct options *options, struct draft *draft)
{
    struct note choice = {.key = "machine.gpu_choice", .group = GROUP_GPU};
    const struct note *stored = draft_note(draft, choice.key);

    text_format(choice.text, sizeof choice.text, "%s%s",
                *options->gpu_api ? options->gpu_api : "any API",
                options->gpu_software ? ", software too" : "");
    bool changed = stored && !text_equal(stored->text, choice.text);
    draft_put_note(draft, &choice);
    return changed;
}

/* The reading of every kind's table, on the archive's queue. */
struct recall {
    struct work_item job;
    struct coordinator *coordinator;
    struct attempt attempt;
    struct stored_table tables[KINDS_MAX];
};

static bool read_tables(sqlite3 *db, void *argument, probed_error *error)
{
    struct stored_table *tables = argument;

    for (size_t kind = 0; kind < tables[0].kind_count; kind++)
        if (tables[kind].table && !store_read_forms(db, &tables[kind], error))
            return false;
    sqlite3_db_release_memory(db);
    return true;
}

static void run_recall(struct work_item *job)
{
    struct recall *recall = CONTAINER_OF(job, struct recall, job);

    database_try(&recall->coordinator->archive->database, &recall->attempt);
}

static void on_recalled(struct work_item *job)
{
    struct recall *recall = CONTAINER_OF(job, struct recall, job);
    struct coordinator *coordinator = recall->coordinator;
    bool latest = coordinator->recall == recall && !coordinator->closed;

    if (latest) {
        coordinator->kinds.count = recall->tables[0].kind_count;
        coordinator->scheduler.restoring = false;
    }
    for (size_t kind = 0; kind < KINDS_MAX; kind++) {
        const struct stored_table *stored = &recall->tables[kind];
        bool serves = latest && kind < coordinator->kinds.count;

        if (latest)
            publisher_publish_table(coordinator->publisher, kind, serves ? stored->table : NULL);
        if (!serves) {
            free(stored->table);
            continue;
        }
        text_copy(coordinator->kinds.designs[kind], KIND_DESIGN_SIZE, stored->design);
        if (stored->moved)
            coordinator_store_table(coordinator, kind);
        if (!coordinator->publisher->tables[kind].settled)
            scheduler_request(&coordinator->scheduler, TRIGGER_RETRY, GROUP_BIT(GROUP_INSTRUCTIONS),
                              0);
    }
    if (recall->attempt.began_anew && !coordinator->closed)
        coordinator->archive->on_emptied(coordinator->archive->context);
    free(recall);
}

void restore_tables(struct coordinator *coordinator)
{
    struct recall *recall = coordinator->recall = allocate(sizeof *recall);

    *recall = (struct recall){.job = {.work = run_recall, .done = on_recalled},
                              .coordinator = coordinator,
                              .attempt = {.operation = read_tables, .argument = recall->tables}};
    for (size_t kind = 0; coordinator->options->instructions && kind < KINDS_MAX; kind++)
        recall->tables[kind] = coordinator_label_table(
            coordinator, kind, machine_empty_table(&coordinator->machine, kind, NULL));
    coordinator->scheduler.restoring = true;
    work_queue_submit(&coordinator->archive->queue, &recall->job);
}

void restore_other_tables(struct coordinator *coordinator)
{
    bool enabled = coordinator->options->instructions;

    coordinator->kinds = (struct kind_list){.count = enabled};
    memset(coordinator->table_failures, 0, sizeof coordinator->table_failures);
    publisher_withdraw_tables(coordinator->publisher,
                              enabled ? machine_empty_table(&coordinator->machine, 0, NULL) : NULL);
    restore_tables(coordinator);
}

bool restore_state(struct coordinator *coordinator, const struct stored_state *stored,
                   probed_error *error)
{
    const struct note *gpu_id = draft_note(&coordinator->state.draft, "machine.gpu_id");
    bool other_gpu =
        stored->same_boot && gpu_id && !text_equal(gpu_id->text, coordinator->machine.gpu_id);
    bool other_choice = record_gpu_choice(coordinator->options, &coordinator->state.draft);
    unsigned stale = drop_implausible(&coordinator->state) |
                     (other_gpu || other_choice ? GROUP_BIT(GROUP_GPU) : 0);
    double now_s = clock_monotonic();

    if (!text_equal(draft_device_text(&coordinator->state.draft, "machine", "method"),
                    MACHINE_METHOD))
        merge_outdate(&coordinator->state);

    /* The state that the live figures are from: a change since then is still a change. */
    const struct figure *clock = draft_figure(&coordinator->state.draft, "cpu.clock.current");
    if (clock && stored->same_boot && !stored->other_machine)
        coordinator->thermal.last_known = clock->thermal_state;
    coordinator->last_run = stored->last_run;
    coordinator->sensors_due_s = now_s + FIRST_LOOK_S;
    scheduler_init(&coordinator->scheduler, options_all_groups(coordinator->options),
                   coordinator->options->min_interval_s, now_s);
    scheduler_request(&coordinator->scheduler, TRIGGER_RETRY,
                      state_noisy_groups(&coordinator->state),
                      now_s + coordinator->options->min_interval_s);
    restore_other_tables(coordinator);
    if (!stored->same_boot) /* for the forms that the chip refused */
        scheduler_request(&coordinator->scheduler, TRIGGER_BOOT, GROUP_BIT(GROUP_INSTRUCTIONS),
                          now_s);
    return coordinator_adopt_state(
        coordinator, stored->other_machine || !stored->same_boot ? GROUPS_PROFILE : stale,
        stored->other_machine || other_gpu ? TRIGGER_HARDWARE : TRIGGER_BOOT, error);
}
