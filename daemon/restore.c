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
    struct table rejected = {0};
    unsigned groups = 0;

    plausibility_filter(&state->table, NULL, &rejected);
    GAPS_EACH(gap, &rejected) {
        log_warning("dropped the stored %s: %s", gap->key, gap->message);
        groups |= GROUP_BIT(gap->group);
    }
    table_free(&rejected);
    state->measured &= ~groups;
    return groups;
}

/* Returns whether the stored figures were measured under other GPU options. */
static bool record_gpu_choice(const struct options *options, struct table *table)
{
    struct note choice = {.key = "machine.gpu_choice", .group = GROUP_GPU};
    const struct note *stored = table_note(table, choice.key);

    text_format(choice.text, sizeof choice.text, "%s%s",
                *options->gpu_api ? options->gpu_api : "any API",
                options->gpu_software ? ", software too" : "");
    bool changed = stored && !text_equal(stored->text, choice.text);
    table_put_note(table, &choice);
    return changed;
}

/* The reading of every kind's table, on the archive's queue. */
struct recall {
    struct work_item job;
    struct cycle *cycle;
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

    database_try(&recall->cycle->archive->database, &recall->attempt);
}

static void on_recalled(struct work_item *job)
{
    struct recall *recall = CONTAINER_OF(job, struct recall, job);
    struct cycle *cycle = recall->cycle;
    bool latest = cycle->recall == recall && !cycle->closed;

    if (latest) {
        cycle->kinds.count = recall->tables[0].kind_count;
        cycle->scheduler.restoring = false;
    }
    for (size_t kind = 0; kind < KINDS_MAX; kind++) {
        const struct stored_table *stored = &recall->tables[kind];
        bool serves = latest && kind < cycle->kinds.count;

        if (latest)
            publisher_publish_table(cycle->publisher, kind, serves ? stored->table : NULL);
        if (!serves) {
            free(stored->table);
            continue;
        }
        text_copy(cycle->kinds.designs[kind], KIND_DESIGN_SIZE, stored->design);
        if (stored->moved)
            cycle_store_table(cycle, kind);
        if (!cycle->publisher->tables[kind].settled)
            scheduler_request(&cycle->scheduler, TRIGGER_RETRY, GROUP_BIT(GROUP_INSTRUCTIONS), 0);
    }
    if (recall->attempt.began_anew && !cycle->closed)
        cycle->archive->on_emptied(cycle->archive->context);
    free(recall);
}

void restore_tables(struct cycle *cycle)
{
    struct recall *recall = cycle->recall = allocate(sizeof *recall);

    *recall = (struct recall){.job = {.work = run_recall, .done = on_recalled},
                              .cycle = cycle,
                              .attempt = {.operation = read_tables, .argument = recall->tables}};
    for (size_t kind = 0; cycle->options->instructions && kind < KINDS_MAX; kind++)
        recall->tables[kind] =
            cycle_label_table(cycle, kind, machine_empty_table(&cycle->machine, kind, NULL));
    cycle->scheduler.restoring = true;
    work_queue_submit(&cycle->archive->queue, &recall->job);
}

void restore_other_tables(struct cycle *cycle)
{
    bool enabled = cycle->options->instructions;

    cycle->kinds = (struct kind_list){.count = enabled};
    memset(cycle->table_failures, 0, sizeof cycle->table_failures);
    if (enabled)
        publisher_withdraw_tables(cycle->publisher, machine_empty_table(&cycle->machine, 0, NULL));
    restore_tables(cycle);
}

bool restore_state(struct cycle *cycle, const struct stored_state *stored, probed_error *error)
{
    const struct note *gpu_id = table_note(&cycle->state.table, "machine.gpu_id");
    bool other_gpu =
        stored->same_boot && gpu_id && !text_equal(gpu_id->text, cycle->machine.gpu_id);
    bool other_choice = record_gpu_choice(cycle->options, &cycle->state.table);
    unsigned stale =
        drop_implausible(&cycle->state) | (other_gpu || other_choice ? GROUP_BIT(GROUP_GPU) : 0);
    double now_s = clock_monotonic();

    if (!text_equal(table_device_text(&cycle->state.table, "machine", "method"), MACHINE_METHOD))
        merge_outdate(&cycle->state);

    /* The state that the live figures are from: a change since then is still a change. */
    const struct figure *clock = table_figure(&cycle->state.table, "cpu.clock.current");
    if (clock && stored->same_boot && !stored->other_machine)
        cycle->thermal.last_known = clock->thermal_state;
    cycle->last_run = stored->last_run;
    cycle->sensors_due_s = now_s + FIRST_LOOK_S;
    scheduler_init(&cycle->scheduler, options_all_groups(cycle->options),
                   cycle->options->min_interval_s, now_s);
    scheduler_request(&cycle->scheduler, TRIGGER_RETRY, state_noisy_groups(&cycle->state),
                      now_s + cycle->options->min_interval_s);
    restore_other_tables(cycle);
    if (!stored->same_boot) /* for the forms that the chip refused */
        scheduler_request(&cycle->scheduler, TRIGGER_BOOT, GROUP_BIT(GROUP_INSTRUCTIONS), now_s);
    return cycle_adopt_state(
        cycle, stored->other_machine || !stored->same_boot ? GROUPS_PROFILE : stale,
        stored->other_machine || other_gpu ? TRIGGER_HARDWARE : TRIGGER_BOOT, error);
}
