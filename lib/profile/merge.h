/*
 * Merge: from what is known and what a group reported, what is known next. It reads no clock and
 * does no I/O. Hysteresis lives here and nowhere else.
 */
#pragma once

#include "lib/profile/draft.h"

/* What is known of one machine. */
struct state {
    struct draft draft;
    unsigned measured; /* the groups that have completed a full run on it */
};

enum progress {
    REPORT_EARLY, /* the first figures; the group is still running */
    REPORT_DONE,
    REPORT_FAILED, /* what arrived before the worker died */
};

/* One group's results, raw. */
struct report {
    enum group group;
    enum scope scope;
    enum progress progress;
    char failure[MESSAGE_SIZE];
    double slept_s; /* while the worker waited for undisturbed moments */
    double measured_at;
    enum thermal_state thermal_state;
    struct draft draft;
};

/* What one report said by itself, before hysteresis: the history's record of it. */
struct findings {
    struct draft accepted; /* rounded, with what derives from them */
    struct draft rejected; /* by the plausibility check, each with a gap that says why */
};

/* Fills `next` and `findings`, which start empty. */
void merge_report(const struct state *last, const struct report *report, struct state *next,
                  struct findings *findings);

void findings_free(struct findings *findings);

/*
 * Prepares a stored or empty state for serving. Groups that are not enabled lose their figures.
 * Those that are stale, as all are after a reboot, lose their live figures and become pending.
 */
void merge_start(struct state *state, unsigned enabled, unsigned stale);

/*
 * For figures from an earlier method: each is served until its first clean reading replaces it. One
 * that runs already disagree with keeps its count of them.
 */
void merge_outdate(struct state *state);

/* The groups that are absent as a whole, for that reason. */
unsigned state_groups_with(const struct state *state, enum gap_code code);

/* The groups that await their first complete run of this boot, or whose last one failed. */
unsigned state_unfinished_groups(const struct state *state);

/* The groups that have a stable figure that is noisy, or was rejected with none to keep. */
unsigned state_noisy_groups(const struct state *state);

/* The same for live figures, which are noisy if other programs ran beside their measurement. */
unsigned state_disturbed_groups(const struct state *state);

bool state_is_settled(const struct state *state);
