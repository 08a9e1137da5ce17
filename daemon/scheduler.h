/*
 * Decides what to measure, and when. Pure: it reads no clock and does no I/O, so a test can run a
 * week through it in milliseconds. Times are seconds on any clock that only goes forward.
 *
 * A trigger becomes wants, one for each group. A want ends only when a run satisfies it: the
 * minimum interval, the time budget, a back-off or a critical temperature delay it, and never
 * drop it.
 */
#pragma once

#include "daemon/run.h"

/* What is idle runs only when nothing else can, and outside the budget. */
enum urgency { URGENCY_NONE, URGENCY_NOW, URGENCY_LATER, URGENCY_IDLE };

struct want {
    enum urgency urgency;
    enum scope scope;
    double due_s;
};

struct scheduler {
    unsigned enabled;
    double min_interval_s;
    bool critical;  /* only the light probes may run */
    bool watching;  /* a thermal change may be under way, so what can wait does */
    bool restoring; /* the instruction tables are being read, and cannot be measured yet */

    struct want wants[TRIGGER_COUNT][GROUP_COUNT];
    bool light_owed; /* the cpu group is urgently wanted, and has not even had a light run */
    double last_end_s;
    double credit_s, credit_at_s; /* measuring time in hand, and when that was */
    double refill_after_s;        /* from then, new hardware refills the credit */
    double cost_s[GROUP_COUNT][SCOPE_COUNT];
    struct backoff {
        double delay_s, until_s;
    } failing[GROUP_COUNT], noisy, disturbed;
};

/* How a run went. */
struct verdict {
    unsigned completed; /* groups; a discarded run completes only some */
    unsigned failed;
    unsigned noisy;     /* the groups that still hold a noisy stable figure */
    unsigned disturbed; /* and a noisy live one */
    double seconds;     /* of the whole run, less the time that it slept */
    double group_seconds[GROUP_COUNT];
    bool cut_short; /* to make way for another, which is not to wait for the minimum interval */
};

void scheduler_init(struct scheduler *scheduler, unsigned enabled, double min_interval_s,
                    double now_s);

/* Of the given groups, wants those that the trigger runs. */
void scheduler_request(struct scheduler *scheduler, enum trigger trigger, unsigned groups,
                       double now_s);

/* Wants these groups, which have failed, measured in full. */
void scheduler_retry(struct scheduler *scheduler, unsigned groups, double now_s);

void scheduler_cancel(struct scheduler *scheduler, enum trigger trigger);

/* Wants these groups' live figures measured again, now that the machine is quiet. */
void scheduler_remeasure_live(struct scheduler *scheduler, unsigned groups, double now_s);

/* Whether a waiting retry or a run of the tables is to make way. If not, says when to ask again. */
bool scheduler_displaces(const struct scheduler *scheduler, const struct plan *running,
                         double now_s, double *wake_s);

/* Takes the next plan. If none is due, says when to ask again. Not to be called during a run. */
bool scheduler_next(struct scheduler *scheduler, double now_s, struct plan *plan, double *wake_s);

void scheduler_finished(struct scheduler *scheduler, const struct plan *plan,
                        const struct verdict *verdict, double now_s);
