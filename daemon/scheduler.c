#include "daemon/scheduler.h"

#include <math.h>

#define HOUR_S 3600.0

/*
 * The budget is 36 s in any hour. Credit builds up to a limit, so an hour can spend that plus its
 * own income. The remaining 5 s cover a run that takes longer than the last of its kind did.
 */
static const double CREDIT_MAX_S = 19;
static const double CREDIT_PER_S = 12 / HOUR_S;

/* What can wait leaves this much for the short runs that heat may yet ask for. */
static const double RESERVE_S = 3;

static const double PERIOD_S = 24 * HOUR_S;
static const double NOISY_FIRST_S = 1, NOISY_MAX_S = HOUR_S;
static const double FAILING_FIRST_S = 30, FAILING_MAX_S = PERIOD_S;

/* clang-format off */
#define NOW(scope) {URGENCY_NOW, SCOPE_##scope, 0}
#define LATER(scope) {URGENCY_LATER, SCOPE_##scope, 0}
#define IDLE(scope) {URGENCY_IDLE, SCOPE_##scope, 0}
#define NEVER {URGENCY_NONE, SCOPE_FULL, 0}

/* What each trigger runs. */
static const struct {
    bool spaced;   /* waits for the minimum interval */
    bool budgeted; /* and for credit, and for a failing group's back-off */
    struct want groups[GROUP_COUNT];
} policies[TRIGGER_COUNT] = {
    /*                                   cpu           memory        matrix       gpu, instructions */
    [TRIGGER_HARDWARE] = {false, true,  {NOW(FULL),    NOW(FULL),    NOW(FULL),   NOW(FULL), IDLE(FULL)}},
    [TRIGGER_BOOT]     = {false, false, {NOW(FULL),    NOW(FULL),    NOW(FULL),   NOW(FULL), IDLE(FULL)}},
    [TRIGGER_MANUAL]   = {false, false, {NOW(FULL),    NOW(FULL),    NOW(FULL),   NOW(FULL), IDLE(FULL)}},
    [TRIGGER_RESUME]   = {true,  true,  {NOW(SHORT),   LATER(FULL),  NOW(SHORT),  LATER(FULL)}},
    [TRIGGER_THERMAL]  = {true,  true,  {NOW(SHORT),   LATER(FULL),  NOW(SHORT),  LATER(FULL)}},
    [TRIGGER_POWER]    = {true,  true,  {NOW(SHORT),   NEVER,        NOW(SHORT),  LATER(FULL)}},
    [TRIGGER_PERIODIC] = {true,  true,  {LATER(FULL),  LATER(FULL),  LATER(FULL), LATER(FULL)}},
    [TRIGGER_RETRY]    = {true,  true,  {LATER(NOISY), LATER(NOISY), NEVER,       NEVER, IDLE(NOISY)}},
};
/* clang-format on */

/* Assumed until a group has been timed. */
static const double first_costs_s[SCOPE_COUNT] = {[SCOPE_FULL] = 3,
                                                  [SCOPE_SHORT] = 0.3,
                                                  [SCOPE_LIGHT] = 0.15,
                                                  [SCOPE_NOISY] = 1,
                                                  [SCOPE_LIVE] = 3};

void scheduler_init(struct scheduler *scheduler, unsigned enabled, double min_interval_s,
                    double now_s)
{
    *scheduler = (struct scheduler){.enabled = enabled,
                                    .min_interval_s = min_interval_s,
                                    .last_end_s = -INFINITY,
                                    .credit_s = CREDIT_MAX_S,
                                    .credit_at_s = now_s};
    GROUPS_EACH(group, enabled)
        for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
            scheduler->cost_s[group][scope] = first_costs_s[scope];
    scheduler_request(scheduler, TRIGGER_PERIODIC, enabled, now_s + PERIOD_S);
}

static bool covers(enum scope done, enum scope wanted)
{
    return done == SCOPE_FULL || done == wanted || (done == SCOPE_LIVE && wanted == SCOPE_NOISY);
}

static void add_want(struct scheduler *scheduler, enum trigger trigger, enum group group,
                     struct want want)
{
    struct want *slot = &scheduler->wants[trigger][group];

    if (group == GROUP_INSTRUCTIONS)
        want.urgency = URGENCY_IDLE;
    if (slot->urgency != URGENCY_NONE) {
        if (covers(slot->scope, want.scope) && slot->due_s <= want.due_s)
            return;
        if (covers(slot->scope, want.scope))
            want.scope = slot->scope;
    }
    *slot = want;
}

void scheduler_request(struct scheduler *scheduler, enum trigger trigger, unsigned groups,
                       double now_s)
{
    /* Another CPU has no figures at all, so it starts as a boot does; unless CPUs keep changing. */
    if (trigger == TRIGGER_HARDWARE && groups & GROUP_BIT(GROUP_CPU) &&
        now_s >= scheduler->refill_after_s) {
        scheduler->credit_s = CREDIT_MAX_S;
        scheduler->refill_after_s = now_s + HOUR_S;
    }
    GROUPS_EACH(group, groups & scheduler->enabled) {
        struct want want = policies[trigger].groups[group];

        want.due_s = now_s;
        if (want.urgency != URGENCY_NONE)
            add_want(scheduler, trigger, group, want);
        scheduler->light_owed |= group == GROUP_CPU && want.urgency == URGENCY_NOW;
        if (trigger == TRIGGER_HARDWARE) /* the back-offs were another machine's */
            scheduler->failing[group] = scheduler->noisy = scheduler->disturbed =
                (struct backoff){0};
    }
}

void scheduler_remeasure_live(struct scheduler *scheduler, unsigned groups, double now_s)
{
    if (now_s < scheduler->disturbed.until_s)
        return;
    GROUPS_EACH(group, groups & scheduler->enabled)
        add_want(scheduler, TRIGGER_RETRY, group, (struct want){URGENCY_LATER, SCOPE_LIVE, now_s});
}

void scheduler_retry(struct scheduler *scheduler, unsigned groups, double now_s)
{
    GROUPS_EACH(group, groups & scheduler->enabled)
        add_want(scheduler, TRIGGER_RETRY, group, (struct want){URGENCY_LATER, SCOPE_FULL, now_s});
}

void scheduler_cancel(struct scheduler *scheduler, enum trigger trigger)
{
    GROUPS_EACH(group, GROUPS_PROFILE)
        scheduler->wants[trigger][group].urgency = URGENCY_NONE;
}

/* A critically hot chip gets one light run of the cpu group, and nothing else. */
static unsigned allowed_groups(const struct scheduler *scheduler)
{
    if (!scheduler->critical)
        return GROUPS_PROFILE | (scheduler->restoring ? 0 : GROUP_BIT(GROUP_INSTRUCTIONS));
    return scheduler->light_owed ? GROUP_BIT(GROUP_CPU) : 0;
}

/*
 * Adds to the plan its trigger's wants that are due, and returns what they should cost. Lowers
 * *wake_s to when the others will be due.
 */
static double gather(const struct scheduler *scheduler, enum urgency urgency, double now_s,
                     struct plan *plan, double *wake_s)
{
    bool budgeted = policies[plan->trigger].budgeted;
    double total_s = 0;

    GROUPS_EACH(group, allowed_groups(scheduler)) {
        const struct want *want = &scheduler->wants[plan->trigger][group];
        enum scope scope = scheduler->critical ? SCOPE_LIGHT : want->scope;
        double due_s = fmax(want->due_s, budgeted ? scheduler->failing[group].until_s : 0);
        double cost_s = scheduler->cost_s[group][scope];

        if (want->urgency != urgency)
            continue;
        if (due_s > now_s) {
            *wake_s = fmin(*wake_s, due_s);
        } else if (!budgeted || !plan->groups || total_s + cost_s <= CREDIT_MAX_S - RESERVE_S) {
            plan->groups |= GROUP_BIT(group);
            plan->scopes[group] = scope;
            total_s += cost_s;
        }
    }
    return total_s;
}

static double earliest_start(const struct scheduler *scheduler, enum trigger trigger,
                             double needed_s)
{
    double lacking_s = fmin(needed_s, CREDIT_MAX_S) - scheduler->credit_s;
    double spaced_s =
        policies[trigger].spaced ? scheduler->last_end_s + scheduler->min_interval_s : -INFINITY;

    return policies[trigger].budgeted && lacking_s > 0
               ? fmax(spaced_s, scheduler->credit_at_s + lacking_s / CREDIT_PER_S)
               : spaced_s;
}

/* Whatever the plan's trigger, it serves every want that it covers. A caller waits for its own. */
static void satisfy(struct scheduler *scheduler, const struct plan *plan, double now_s)
{
    GROUPS_EACH(group, plan->groups) {
        for (enum trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++) {
            struct want *want = &scheduler->wants[trigger][group];

            if (covers(plan->scopes[group], want->scope) &&
                (trigger != TRIGGER_MANUAL || plan->trigger == trigger))
                want->urgency = URGENCY_NONE;
        }
        if (plan->scopes[group] == SCOPE_FULL)
            scheduler_request(scheduler, TRIGGER_PERIODIC, GROUP_BIT(group), now_s + PERIOD_S);
        if (group == GROUP_CPU && plan->scopes[group] != SCOPE_NOISY)
            scheduler->light_owed = false;
    }
}

bool scheduler_next(struct scheduler *scheduler, double now_s, struct plan *plan, double *wake_s)
{
    enum urgency last = scheduler->critical || scheduler->watching ? URGENCY_NOW : URGENCY_LATER;
    bool tables_asked = scheduler->wants[TRIGGER_MANUAL][GROUP_INSTRUCTIONS].urgency;

    *wake_s = INFINITY;
    for (enum urgency urgency = URGENCY_NOW; urgency <= URGENCY_IDLE; urgency++) {
        if (urgency == URGENCY_LATER && last == URGENCY_NOW)
            continue;
        for (enum trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++) {
            *plan = (struct plan){.trigger = trigger};

            double cost_s = gather(scheduler, urgency, now_s, plan, wake_s);
            if (!plan->groups || (tables_asked && plan_only_waits(plan)))
                continue;
            double start_s = earliest_start(scheduler, trigger,
                                            cost_s + (urgency == URGENCY_LATER ? RESERVE_S : 0));
            if (start_s <= now_s || urgency == URGENCY_IDLE) {
                satisfy(scheduler, plan, now_s);
                return true;
            }
            *wake_s = fmin(*wake_s, start_s);
            if (urgency == URGENCY_NOW)
                last = URGENCY_NOW; /* nothing that can wait goes ahead of it */
        }
    }
    return false;
}

bool scheduler_displaces(const struct scheduler *scheduler, const struct plan *running,
                         double now_s, double *wake_s)
{
    struct scheduler trial = *scheduler;
    struct plan plan;

    if (!scheduler_next(&trial, now_s, &plan, wake_s))
        return false;
    if (plan_is_tables(&plan))
        return plan.trigger == TRIGGER_MANUAL;
    return !plan_only_waits(&plan) ||
           (plan_is_tables(running) && running->trigger != TRIGGER_MANUAL);
}

static void back_off(struct backoff *backoff, double first_s, double max_s, double now_s)
{
    backoff->delay_s = fmin(max_s, fmax(first_s, 2 * backoff->delay_s));
    backoff->until_s = now_s + backoff->delay_s;
}

/* After a discarded run, a group is wanted as before. A light run had satisfied nothing. */
static void restore_want(struct scheduler *scheduler, const struct plan *plan, enum group group,
                         double now_s)
{
    /* A failed group is retried even where the policy, which is for noise, says never. */
    enum urgency urgency = plan->trigger == TRIGGER_RETRY
                               ? URGENCY_LATER
                               : policies[plan->trigger].groups[group].urgency;

    if (plan->scopes[group] != SCOPE_LIGHT)
        add_want(scheduler, plan->trigger, group,
                 (struct want){urgency, plan->scopes[group], now_s});
    scheduler->light_owed |= group == GROUP_CPU;
}

static void review_group(struct scheduler *scheduler, const struct plan *plan,
                         const struct verdict *verdict, enum group group, double now_s)
{
    enum scope scope = plan->scopes[group];

    if (verdict->failed & GROUP_BIT(group)) {
        back_off(&scheduler->failing[group], FAILING_FIRST_S, FAILING_MAX_S, now_s);
        scheduler_retry(scheduler, GROUP_BIT(group), now_s);
    } else if (!(verdict->completed & GROUP_BIT(group))) {
        restore_want(scheduler, plan, group, now_s);
    } else if (scope == SCOPE_FULL) {
        scheduler->failing[group] = (struct backoff){0};
    }
    if (verdict->completed & ~verdict->disturbed & GROUP_BIT(group))
        scheduler->cost_s[group][scope] = verdict->group_seconds[group];
}

/* A run that other programs slowed is charged what it usually takes: the rest was their time. */
static double charge_s(const struct scheduler *scheduler, const struct plan *plan,
                       const struct verdict *verdict)
{
    double seconds = verdict->seconds;

    GROUPS_EACH(group, verdict->completed & verdict->disturbed & ~verdict->failed)
        seconds -=
            fmax(0, verdict->group_seconds[group] - scheduler->cost_s[group][plan->scopes[group]]);
    return policies[plan->trigger].budgeted ? seconds : 0;
}

void scheduler_finished(struct scheduler *scheduler, const struct plan *plan,
                        const struct verdict *verdict, double now_s)
{
    double earned_s = (now_s - scheduler->credit_at_s) * CREDIT_PER_S;

    if (plan_is_tables(plan)) {
        review_group(scheduler, plan, verdict, GROUP_INSTRUCTIONS, now_s);
        if (verdict->completed & verdict->noisy & ~verdict->failed) {
            back_off(&scheduler->failing[GROUP_INSTRUCTIONS], NOISY_FIRST_S, NOISY_MAX_S, now_s);
            scheduler_request(scheduler, TRIGGER_RETRY, plan->groups, now_s);
        }
        return;
    }
    scheduler->credit_s =
        fmin(CREDIT_MAX_S, scheduler->credit_s + earned_s) - charge_s(scheduler, plan, verdict);
    scheduler->credit_at_s = now_s;
    if (!verdict->cut_short)
        scheduler->last_end_s = now_s;
    GROUPS_EACH(group, plan->groups)
        review_group(scheduler, plan, verdict, group, now_s);

    bool recovered = scheduler->disturbed.delay_s > 0 && !verdict->disturbed;
    if (!verdict->disturbed)
        scheduler->disturbed = (struct backoff){0};
    else if (!plan_only_waits(plan) &&
             (plan->trigger == TRIGGER_RETRY || scheduler->disturbed.delay_s == 0))
        back_off(&scheduler->disturbed, NOISY_FIRST_S, NOISY_MAX_S, now_s);

    /* A load that has gone, or a person who asks, is a reason to hope again. */
    if (!verdict->noisy || recovered || plan->trigger == TRIGGER_MANUAL)
        scheduler->noisy = (struct backoff){0};
    if (verdict->noisy && (plan->trigger == TRIGGER_RETRY || scheduler->noisy.delay_s == 0))
        back_off(&scheduler->noisy, NOISY_FIRST_S, NOISY_MAX_S, now_s);
    scheduler_request(scheduler, TRIGGER_RETRY, verdict->noisy, scheduler->noisy.until_s);
}
