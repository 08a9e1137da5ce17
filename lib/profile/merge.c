#include "lib/profile/merge.h"

#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/derive.h"
#include "lib/profile/groups.h"
#include "lib/profile/metric.h"
#include "lib/profile/plausibility.h"
#include "lib/profile/rates.h"

/* Each change of a stable value empties every JIT's cache, so it takes repeated, clear evidence. */
enum { DISAGREEING_RUNS_TO_CHANGE = 3 };
static const double CHANGE_THRESHOLD = 0.05;

static const char TURNED_OFF[] = "turned off by --probes";

static void put_group_gaps(struct table *table, enum group group, enum gap_code code,
                           const char *message)
{
    struct gap gap = {.code = code, .group = group};

    text_copy(gap.message, sizeof gap.message, message);
    for (const char *const *prefix = group_traits[group].prefixes; *prefix; prefix++) {
        text_copy(gap.key, sizeof gap.key, *prefix);
        table_put_gap(table, &gap);
    }
}

static const struct gap *group_gap(const struct table *table, enum group group)
{
    const struct gap *gap = table_gap_for(table, group_traits[group].prefixes[0]);

    return gap && gap->group == group ? gap : NULL;
}

/* What to keep of a known figure, given a new reading of it. */
static struct figure reconcile(const struct figure *known, const struct figure *fresh)
{
    if (!known || !fresh->stable || fresh->origin == ORIGIN_REPORTED)
        return *fresh;
    if (known->noisy)
        return !fresh->noisy || fresh->error < known->error ? *fresh : *known;
    if (fresh->noisy)
        return *known;
    if (known->disagreeing_runs >= DISAGREEING_RUNS_TO_CHANGE)
        return *fresh;

    struct figure kept = *known;
    double difference = fabs(fresh->value - known->value);
    if (difference > known->error && difference > CHANGE_THRESHOLD * known->value)
        return ++kept.disagreeing_runs < DISAGREEING_RUNS_TO_CHANGE ? kept : *fresh;
    kept.disagreeing_runs = 0;
    kept.measured_at = fresh->measured_at;
    kept.thermal_state = fresh->thermal_state;
    return kept;
}

/* What is known of one device must not pass to another that has taken its number. */
static bool is_of_departed_device(const struct table *last, const struct report *report,
                                  const char *key)
{
    const struct group_traits *traits = &group_traits[report->group];
    const char *const *notes = traits->identity_notes;
    const char *note = *table_device_text(last, key, notes[0]) ? notes[0] : notes[1];

    return key_in_class(key, traits->prefixes[0]) &&
           !text_equal(table_device_text(last, key, note),
                       table_device_text(&report->table, key, note));
}

/* A driver that crashes while listing says nothing about what is there. */
static bool lists_devices(const struct report *report)
{
    const struct group_traits *traits = &group_traits[report->group];
    const struct gap *first = table_gap_for(&report->table, traits->prefixes[0]);

    return traits->listed_note &&
           (!first || first->code != GAP_FAILED || table_note(&report->table, traits->listed_note));
}

/* A GPU's times may scatter for good, so only a load or a doubt is worth another run of it. */
static bool is_disturbed(const struct figure *figure)
{
    return !figure->stable && figure->noisy && figure->origin == ORIGIN_MEASURED &&
           (group_traits[figure->group].retried_when_quiet || figure->disagreeing_runs > 0 ||
            figure->error >= DISTURBED_ERROR * figure->value);
}

/* Clears what this report makes obsolete. A clean figure that it merely lacks stays as it was. */
static void retire(struct table *table, const struct table *last, const struct report *report)
{
    bool complete = report->progress == REPORT_DONE && scope_is_whole(report->scope);
    bool listed = complete && lists_devices(report);

    FIGURES_EACH(figure, table) {
        const struct gap *gap = table_gap_for(&report->table, figure->key);
        bool obsolete = (gap && gap->code == GAP_UNSUPPORTED) || (complete && is_disturbed(figure));

        if ((figure->group == report->group && obsolete) ||
            (listed && is_of_departed_device(last, report, figure->key)))
            TABLE_MARK(figure);
    }
    NOTES_EACH(note, table)
        if (listed && is_of_departed_device(last, report, note->key))
            TABLE_MARK(note);
    GAPS_EACH(gap, table)
        if (gap->group == report->group && (complete || table_figure(&report->table, gap->key)))
            TABLE_MARK(gap);
    table_sweep(table);
}

/* The report's table with its units and provenance filled in. */
static void stamp(const struct report *report, struct table *out)
{
    table_add_all(out, &report->table);
    FIGURES_EACH(figure, out) {
        const struct metric *metric = metric_find(figure->key);

        text_copy(figure->unit, sizeof figure->unit, metric ? metric->unit : "");
        figure->group = report->group;
        figure->measured_at = report->measured_at;
        figure->thermal_state = report->thermal_state;
    }
    GAPS_EACH(gap, out)
        gap->group = report->group;
    NOTES_EACH(note, out)
        note->group = report->group;
}

static bool drop_implausible(struct table *table)
{
    struct table rejected = {0};

    plausibility_filter(table, NULL, &rejected);
    GAPS_EACH(gap, &rejected)
        table_put_gap(table, gap);

    bool any = rejected.gaps.count > 0;
    table_free(&rejected);
    return any;
}

/* Figures from different runs can each be plausible, and yet not together. */
static void derive_plausible(struct table *table)
{
    derive_all(table);
    if (drop_implausible(table))
        derive_all(table);
}

static void doubt_low_rates(const struct table *last, const struct report *report,
                            struct table *fresh, struct table *next)
{
    bool any = false;

    FIGURES_EACH(figure, fresh) {
        bool replaced = group_traits[report->group].listed_note &&
                        is_of_departed_device(last, report, figure->key);

        if (!replaced && table_figure(next, figure->key) &&
            rates_judge(figure, report->progress == REPORT_DONE, last, next)) {
            table_put_figure(next, figure);
            any = true;
        }
    }
    if (any)
        derive_all(next);
}

void merge_report(const struct state *last, const struct report *report, struct state *next,
                  struct findings *findings)
{
    struct table *fresh = &findings->accepted;

    stamp(report, fresh);
    plausibility_filter(fresh, &last->table, &findings->rejected);
    FIGURES_EACH(figure, fresh)
        metric_apply(metric_find(figure->key), figure);

    next->measured = last->measured;
    table_add_all(&next->table, &last->table);
    retire(&next->table, &last->table, report);
    table_add_all(&next->table, fresh);
    FIGURES_EACH(figure, fresh) {
        struct figure kept = reconcile(table_figure(&last->table, figure->key), figure);

        table_put_figure(&next->table, &kept);
    }
    GAPS_EACH(gap, &findings->rejected)
        table_put_gap(&next->table, gap);

    if (report->progress == REPORT_FAILED)
        put_group_gaps(&next->table, report->group, GAP_FAILED, report->failure);
    else if (report->progress == REPORT_DONE && report->scope == SCOPE_FULL)
        next->measured |= GROUP_BIT(report->group);
    derive_plausible(&next->table);
    doubt_low_rates(&last->table, report, fresh, &next->table);
    derive_all(fresh);
}

void findings_free(struct findings *findings)
{
    table_free(&findings->accepted);
    table_free(&findings->rejected);
}

void merge_start(struct state *state, unsigned enabled, unsigned stale)
{
    struct table *table = &state->table;

    GROUPS_EACH(group, enabled) {
        const struct gap *gap = group_gap(table, group);

        /* A sleeping device is disabled too, and keeps its figures. */
        if (gap && text_equal(gap->message, TURNED_OFF))
            stale |= GROUP_BIT(group);
    }

    FIGURES_EACH(figure, table)
        if (GROUP_BIT(figure->group) & (figure->stable ? ~enabled : ~enabled | stale))
            TABLE_MARK(figure);
    GAPS_EACH(gap, table)
        if (GROUP_BIT(gap->group) & (~enabled | stale))
            TABLE_MARK(gap);
    NOTES_EACH(note, table)
        if (GROUP_BIT(note->group) & ~enabled)
            TABLE_MARK(note);
    table_sweep(table);

    state->measured &= enabled;
    GROUPS_EACH(group, enabled & stale)
        put_group_gaps(table, group, GAP_PENDING, "not measured yet");
    GROUPS_EACH(group, ~enabled)
        put_group_gaps(table, group, GAP_DISABLED, TURNED_OFF);
    derive_plausible(table);
}

void merge_outdate(struct state *state)
{
    FIGURES_EACH(figure, &state->table)
        if (figure->stable && figure->origin == ORIGIN_MEASURED && figure->disagreeing_runs == 0)
            figure->disagreeing_runs = DISAGREEING_RUNS_TO_CHANGE;
}

unsigned state_groups_with(const struct state *state, enum gap_code code)
{
    unsigned groups = 0;

    GROUPS_EACH(group, GROUPS_PROFILE) {
        const struct gap *gap = group_gap(&state->table, group);

        if (gap && gap->code == code)
            groups |= GROUP_BIT(group);
    }
    return groups;
}

unsigned state_unfinished_groups(const struct state *state)
{
    return state_groups_with(state, GAP_PENDING) | state_groups_with(state, GAP_FAILED);
}

static unsigned groups_with_rejected(const struct state *state, bool stable)
{
    unsigned groups = 0;

    GAPS_EACH(gap, &state->table) {
        const struct metric *metric = gap->code == GAP_REJECTED ? metric_find(gap->key) : NULL;

        if (metric && metric->stable == stable && !table_figure(&state->table, gap->key))
            groups |= GROUP_BIT(gap->group);
    }
    return groups;
}

unsigned state_noisy_groups(const struct state *state)
{
    unsigned groups = groups_with_rejected(state, true);

    FIGURES_EACH(figure, &state->table)
        if (figure->stable && figure->noisy && figure->origin != ORIGIN_DERIVED)
            groups |= GROUP_BIT(figure->group);
    return groups;
}

unsigned state_disturbed_groups(const struct state *state)
{
    unsigned groups = 0;

    GROUPS_EACH(group, groups_with_rejected(state, false))
        groups |= group_traits[group].retried_when_quiet ? GROUP_BIT(group) : 0;
    FIGURES_EACH(figure, &state->table)
        if (is_disturbed(figure))
            groups |= GROUP_BIT(figure->group);
    return groups;
}

bool state_is_settled(const struct state *state)
{
    GROUPS_EACH(group, state_unfinished_groups(state) & ~state->measured)
        if (group_traits[group].holds_back_settling)
            return false;
    return !state_noisy_groups(state);
}
