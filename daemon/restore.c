#include "daemon/restore.h"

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
    scheduler_init(&cycle->scheduler, cycle->options->groups, cycle->options->min_interval_s,
                   now_s);
    scheduler_request(&cycle->scheduler, TRIGGER_RETRY, state_noisy_groups(&cycle->state),
                      now_s + cycle->options->min_interval_s);
    return cycle_adopt_state(
        cycle, stored->other_machine || !stored->same_boot ? GROUPS_PROFILE : stale,
        stored->other_machine || other_gpu ? TRIGGER_HARDWARE : TRIGGER_BOOT, error);
}
