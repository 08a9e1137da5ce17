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

static void put_group_gaps(struct draft *draft, enum group group, enum gap_code code,
                           const char *message)
{
    struct gap gap = {.code = code, .group = group};

    text_copy(gap.message, sizeof gap.message, message);
    for (const char *const *prefix = group_traits[group].prefixes; *prefix; prefix++) {
        text_copy(gap.key, sizeof gap.key, *prefix);
        draft_put_gap(draft, &gap);
    }
}

static const struct gap *group_gap(const struct draft *draft, enum group group)
{
    const struct gap *gap = draft_gap_for(draft, group_traits[group].prefixes[0]);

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
static bool is_of_departed_device(const struct draft *last, const struct report *report,
                                  const char *key)
{
    const struct group_traits *traits = &group_traits[report->group];
    const char *const *notes = traits->identity_notes;
    const char *note = *draft_device_text(last, key, notes[0]) ? notes[0] : notes[1];

    return key_in_class(key, traits->prefixes[0]) &&
           !text_equal(draft_device_text(last, key, note),
                       draft_device_text(&report->draft, key, note));
}

/* A driver that crashes while listing says nothing about what is there. */
static bool lists_devices(const struct report *report)
{
    const struct group_traits *traits = &group_traits[report->group];
    const struct gap *first = draft_gap_for(&report->draft, traits->prefixes[0]);

    return traits->listed_note &&
           (!first || first->code != GAP_FAILED || draft_note(&report->draft, traits->listed_note));
}

/* A GPU's times may scatter for good, so only a load or a doubt is worth another run of it. */
static bool is_disturbed(const struct figure *figure)
{
    return !figure->stable && figure->noisy && figure->origin == ORIGIN_MEASURED &&
           (group_traits[figure->group].retried_when_quiet || figure->disagreeing_runs > 0 ||
            figure->error >= DISTURBED_ERROR * figure->value);
}

/* Clears what this report makes obsolete. A clean figure that it merely lacks stays as it was. */
static void retire(struct draft *draft, const struct draft *last, const struct report *report)
{
    bool complete = report->progress == REPORT_DONE && scope_is_whole(report->scope);
    bool listed = complete && lists_devices(report);

    FIGURES_EACH(figure, draft) {
        const struct gap *gap = draft_gap_for(&report->draft, figure->key);
        bool obsolete = (gap && gap->code == GAP_UNSUPPORTED) || (complete && is_disturbed(figure));

        if ((figure->group == report->group && obsolete) ||
            (listed && is_of_departed_device(last, report, figure->key)))
            DRAFT_MARK(figure);
    }
    NOTES_EACH(note, draft)
        if (listed && is_of_departed_device(last, report, note->key))
            DRAFT_MARK(note);
    GAPS_EACH(gap, draft)
        if (gap->group == report->group && (complete || draft_figure(&report->draft, gap->key)))
            DRAFT_MARK(gap);
    draft_sweep(draft);
}

/* The report's draft with its units and provenance filled in. */
static void stamp(const struct report *report, struct draft *out)
{
    draft_add_all(out, &report->draft);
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

static bool drop_implausible(struct draft *draft)
{
    struct draft rejected = {0};

    plausibility_filter(draft, NULL, &rejected);
    GAPS_EACH(gap, &rejected)
        draft_put_gap(draft, gap);

    bool any = rejected.gaps.count > 0;
    draft_free(&rejected);
    return any;
}

/* Figures from different runs can each be plausible, and yet not together. */
static void derive_plausible(struct draft *draft)
{
    derive_all(draft);
    if (drop_implausible(draft))
        derive_all(draft);
}

static void doubt_low_rates(const struct draft *last, const struct report *report,
                            struct draft *fresh, struct draft *next)
{
    bool any = false;

    FIGURES_EACH(figure, fresh) {
        bool replaced = group_traits[report->group].listed_note &&
                        is_of_departed_device(last, report, figure->key);

        if (!replaced && draft_figure(next, figure->key) &&
            rates_judge(figure, report->progress == REPORT_DONE, last, next)) {
            draft_put_figure(next, figure);
            any = true;
        }
    }
    if (any)
        derive_all(next);
}

void merge_report(const struct state *last, const struct report *report, struct state *next,
                  struct findings *findings)
{
    struct draft *fresh = &findings->accepted;

    stamp(report, fresh);
    plausibility_filter(fresh, &last->draft, &findings->rejected);
    FIGURES_EACH(figure, fresh)
        metric_apply(metric_find(figure->key), figure);

    next->measured = last->measured;
    draft_add_all(&next->draft, &last->draft);
    retire(&next->draft, &last->draft, report);
    draft_add_all(&next->draft, fresh);
    FIGURES_EACH(figure, fresh) {
        struct figure kept = reconcile(draft_figure(&last->draft, figure->key), figure);

        draft_put_figure(&next->draft, &kept);
    }
    GAPS_EACH(gap, &findings->rejected)
        draft_put_gap(&next->draft, gap);

    if (report->progress == REPORT_FAILED)
        put_group_gaps(&next->draft, report->group, GAP_FAILED, report->failure);
    else if (report->progress == REPORT_DONE && report->scope == SCOPE_FULL)
        next->measured |= GROUP_BIT(report->group);
    derive_plausible(&next->draft);
    doubt_low_rates(&last->draft, report, fresh, &next->draft);
    derive_all(fresh);
}

void findings_free(struct findings *findings)
{
    draft_free(&findings->accepted);
    draft_free(&findings->rejected);
}

void merge_start(struct state *state, unsigned enabled, unsigned stale)
{
    struct draft *draft = &state->draft;

    GROUPS_EACH(group, enabled) {
        const struct gap *gap = group_gap(draft, group);

        /* A sleeping device is disabled too, and keeps its figures. */
        if (gap && text_equal(gap->message, TURNED_OFF))
            stale |= GROUP_BIT(group);
    }

    FIGURES_EACH(figure, draft)
        if (GROUP_BIT(figure->group) & (figure->stable ? ~enabled : ~enabled | stale))
            DRAFT_MARK(figure);
    GAPS_EACH(gap, draft)
        if (GROUP_BIT(gap->group) & (~enabled | stale))
            DRAFT_MARK(gap);
    NOTES_EACH(note, draft)
        if (GROUP_BIT(note->group) & ~enabled)
            DRAFT_MARK(note);
    draft_sweep(draft);

    state->measured &= enabled;
    GROUPS_EACH(group, enabled & stale)
        put_group_gaps(draft, group, GAP_PENDING, "not measured yet");
    GROUPS_EACH(group, ~enabled)
        put_group_gaps(draft, group, GAP_DISABLED, TURNED_OFF);
    derive_plausible(draft);
}

void merge_outdate(struct state *state)
{
    FIGURES_EACH(figure, &state->draft)
        if (figure->stable && figure->origin == ORIGIN_MEASURED && figure->disagreeing_runs == 0)
            figure->disagreeing_runs = DISAGREEING_RUNS_TO_CHANGE;
}

unsigned state_groups_with(const struct state *state, enum gap_code code)
{
    unsigned groups = 0;

    GROUPS_EACH(group, GROUPS_PROFILE) {
        const struct gap *gap = group_gap(&state->draft, group);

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

    GAPS_EACH(gap, &state->draft) {
        const struct metric *metric = gap->code == GAP_REJECTED ? metric_find(gap->key) : NULL;

        if (metric && metric->stable == stable && !draft_figure(&state->draft, gap->key))
            groups |= GROUP_BIT(gap->group);
    }
    return groups;
}

unsigned state_noisy_groups(const struct state *state)
{
    unsigned groups = groups_with_rejected(state, true);

    FIGURES_EACH(figure, &state->draft)
        if (figure->stable && figure->noisy && figure->origin != ORIGIN_DERIVED)
            groups |= GROUP_BIT(figure->group);
    return groups;
}

unsigned state_disturbed_groups(const struct state *state)
{
    unsigned groups = 0;

    GROUPS_EACH(group, groups_with_rejected(state, false))
        groups |= group_traits[group].retried_when_quiet ? GROUP_BIT(group) : 0;
    FIGURES_EACH(figure, &state->draft)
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
