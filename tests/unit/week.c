/* The scheduler and the thermal policy through a week on a fake clock, seeded by the index. */
#include <math.h>

#include "daemon/scheduler.h"
#include "daemon/thermal/policy.h"
#include "lib/base/random.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 3,
    HOUR_S = 3600,
    WEEK_S = 7 * 24 * HOUR_S,
    POLL_S = 2,
    MIN_INTERVAL_S = 5,
    RUNS_MAX = 20000
};

struct scenario {
    double low_celsius, high_celsius,
        period_s; /* the load goes from one to the other, but for the last hour */
    double jitter_celsius;
    double own_heat_celsius; /* that a run adds, if it lasts */
    double sleep_every_s;    /* on average; and every second sleep cuts into a run */
    unsigned failing, noisy; /* groups */
};

struct week {
    struct scenario scenario;
    struct scheduler scheduler;
    struct thermal_policy thermal;
    uint64_t random;
    double now_s, next_poll_s, own_heat;
    bool running;

    unsigned by_trigger[TRIGGER_COUNT], by_group[GROUP_COUNT];
    unsigned changes, sleeps, discarded;
    enum thermal_state measured_in[GROUP_COUNT];
    double worst_hour_s;
    size_t count;
    struct {
        double start_s, end_s;
    } automatic[RUNS_MAX];
};

static void poll_sensor(struct week *week)
{
    const struct scenario *scenario = &week->scenario;
    double phase_s = fmin(week->now_s, WEEK_S - HOUR_S);
    bool high =
        scenario->period_s > 0 && fmod(phase_s, scenario->period_s) >= scenario->period_s / 2;
    double celsius = (high ? scenario->high_celsius : scenario->low_celsius) + week->own_heat +
                     scenario->jitter_celsius * (2 * random_unit(&week->random) - 1);
    static struct conditions conditions = {.sensors = {{.id = "cpu", .shutdown_celsius = 100}},
                                           .sensor_count = 1};

    conditions.sensors[0].celsius = celsius;
    if (thermal_observe(&week->thermal, &conditions, 0, week->now_s)) {
        scheduler_request(&week->scheduler, TRIGGER_THERMAL, GROUPS_PROFILE, week->now_s);
        week->changes++;
    }
    week->scheduler.critical = week->thermal.state == THERMAL_CRITICAL;
    week->scheduler.watching = week->thermal.change_pending;
    week->next_poll_s += POLL_S;
}

/* A die heats within a second, and cools over ten. */
static void pass_until(struct week *week, double end_s)
{
    while (week->now_s < end_s) {
        double step_s = fmin(end_s, week->next_poll_s) - week->now_s;
        double target = week->running ? week->scenario.own_heat_celsius : 0;

        week->own_heat =
            target + (week->own_heat - target) * exp(-step_s / (week->running ? 1 : 10));
        week->now_s = fmin(end_s, week->next_poll_s);
        if (week->now_s >= week->next_poll_s)
            poll_sensor(week);
    }
}

static void sleep_once(struct week *week)
{
    week->sleeps++;
    scheduler_request(&week->scheduler, TRIGGER_RESUME, GROUPS_PROFILE, week->now_s);
}

static void account(struct week *week, double start_s)
{
    double busy_s = 0;

    ck_assert(week->count < RUNS_MAX);
    ck_assert(week->count == 0 ||
              start_s >= week->automatic[week->count - 1].end_s + MIN_INTERVAL_S);
    week->automatic[week->count].start_s = start_s;
    week->automatic[week->count++].end_s = week->now_s;
    for (size_t i = week->count; i-- > 0 && week->automatic[i].end_s > week->now_s - HOUR_S;)
        busy_s += week->automatic[i].end_s - fmax(week->automatic[i].start_s, week->now_s - HOUR_S);
    week->worst_hour_s = fmax(week->worst_hour_s, busy_s);
}

static void carry_out(struct week *week, const struct plan *plan)
{
    static const double full_s[GROUP_COUNT] = {2, 2.5, 3, 9};
    struct verdict verdict = {.noisy = week->scenario.noisy};
    enum thermal_state state = week->thermal.state;
    double start_s = week->now_s;
    bool cut = week->scenario.sleep_every_s > 0 && week->sleeps % 2 == 1;

    week->running = true;
    thermal_run_started(&week->thermal);
    GROUPS_EACH(group, plan->groups) {
        enum scope scope = plan->scopes[group];
        double seconds = scope == SCOPE_FULL ? full_s[group] : scope == SCOPE_NOISY ? 1.6 : 0.15;

        ck_assert(state != THERMAL_CRITICAL || scope == SCOPE_LIGHT);
        verdict.group_seconds[group] = seconds * (0.85 + 0.3 * random_unit(&week->random));
        pass_until(week, week->now_s + verdict.group_seconds[group]);
        if (cut)
            break;
        verdict.completed |= GROUP_BIT(group);
        verdict.failed |= GROUP_BIT(group) & week->scenario.failing;
        week->by_group[group]++;
        week->measured_in[group] = state;
    }
    if (cut) {
        sleep_once(week);
        week->discarded++;
    }
    week->running = false;
    verdict.seconds = week->now_s - start_s;
    thermal_run_ended(&week->thermal, verdict.seconds, week->now_s);
    scheduler_finished(&week->scheduler, plan, &verdict, week->now_s);
    week->by_trigger[plan->trigger]++;
    if (plan->trigger != TRIGGER_BOOT)
        account(week, start_s);
}

/* Checks what must hold in any week. */
static const struct week *live(struct scenario scenario, int seed)
{
    static struct week week;
    struct plan plan;
    double wake_s;

    week = (struct week){
        .scenario = scenario, .random = (uint64_t)seed, .thermal.poll_interval_s = POLL_S};
    scheduler_init(&week.scheduler, GROUPS_PROFILE, MIN_INTERVAL_S, 0);
    scheduler_request(&week.scheduler, TRIGGER_BOOT, GROUPS_PROFILE, 0);
    poll_sensor(&week);
    poll_sensor(&week);
    while (week.now_s < WEEK_S) {
        if (scheduler_next(&week.scheduler, week.now_s, &plan, &wake_s)) {
            carry_out(&week, &plan);
            continue;
        }
        if (wake_s <= week.now_s)
            ck_abort_msg("the scheduler would spin at %g", week.now_s);
        pass_until(&week, fmin(wake_s, week.next_poll_s));
        if (week.now_s < WEEK_S - HOUR_S && scenario.sleep_every_s > 0 && week.sleeps % 2 == 0 &&
            random_unit(&week.random) < POLL_S / scenario.sleep_every_s)
            sleep_once(&week);
    }
    ck_assert_double_lt(week.worst_hour_s, 0.01 * HOUR_S);
    ck_assert_int_eq(week.measured_in[GROUP_CPU], week.thermal.state); /* no change was dropped */
    return &week;
}

START_TEST(a_steady_load_gets_a_run_a_day)
{
    const struct week *week = live((struct scenario){.low_celsius = 78, .jitter_celsius = 3}, _i);

    ck_assert_uint_eq(week->changes, 0);
    GROUPS_EACH(group, GROUPS_PROFILE)
        ck_assert_uint_eq(week->by_group[group], 7);
}
END_TEST

START_TEST(jitter_at_a_threshold_changes_the_state_once)
{
    ck_assert_uint_le(live((struct scenario){.low_celsius = 70, .jitter_celsius = 3}, _i)->changes,
                      1);
}
END_TEST

START_TEST(a_flapping_load_stays_within_the_budget)
{
    const struct week *week =
        live((struct scenario){.low_celsius = 50, .high_celsius = 90, .period_s = 50}, _i);

    ck_assert_uint_gt(week->changes, 10000);
    ck_assert_uint_gt(week->by_trigger[TRIGGER_THERMAL], 1000);
}
END_TEST

START_TEST(each_slow_change_measures_every_group)
{
    const struct week *week = live(
        (struct scenario){
            .low_celsius = 50, .high_celsius = 90, .period_s = 12 * HOUR_S, .jitter_celsius = 1},
        _i);

    ck_assert_uint_eq(week->changes, 27);
    ck_assert_uint_eq(week->by_group[GROUP_GPU], 1 + 27);
    ck_assert_uint_ge(week->by_group[GROUP_CPU], 1 + 27);
}
END_TEST

START_TEST(a_runs_own_heat_starts_nothing)
{
    ck_assert_uint_eq(
        live((struct scenario){.low_celsius = 66, .own_heat_celsius = 25}, _i)->changes, 0);
}
END_TEST

START_TEST(at_critical_only_light_probes_run_and_the_rest_follows)
{
    const struct week *week = live(
        (struct scenario){.low_celsius = 99, .high_celsius = 50, .period_s = 8 * 24 * HOUR_S}, _i);

    ck_assert_uint_eq(week->by_trigger[TRIGGER_BOOT], 2);
    ck_assert_int_eq(week->measured_in[GROUP_GPU], THERMAL_NOMINAL);
}
END_TEST

START_TEST(a_run_cut_by_sleep_is_made_again)
{
    const struct week *week =
        live((struct scenario){.low_celsius = 50, .sleep_every_s = 6 * HOUR_S}, _i);

    ck_assert_uint_gt(week->discarded, 10);
    ck_assert_uint_ge(week->by_group[GROUP_CPU], 1 + week->discarded);
    GROUPS_EACH(group, GROUPS_PROFILE)
        ck_assert_int_eq(week->scheduler.wants[TRIGGER_RESUME][group].urgency, URGENCY_NONE);
}
END_TEST

START_TEST(failures_and_noise_back_off)
{
    const struct week *week =
        live((struct scenario){.low_celsius = 50, .failing = GROUP_BIT(GROUP_GPU)}, _i);

    ck_assert(week->by_group[GROUP_GPU] > 8 && week->by_group[GROUP_GPU] < 20);
    week = live((struct scenario){.low_celsius = 50, .noisy = GROUP_BIT(GROUP_CPU)}, _i);
    ck_assert(week->by_trigger[TRIGGER_RETRY] > 160 && week->by_trigger[TRIGGER_RETRY] < 185);
}
END_TEST

START_TEST(new_hardware_does_not_wait_for_credit_unless_it_keeps_changing)
{
    struct verdict slow = {.completed = GROUPS_PROFILE, .seconds = 60};
    struct scheduler scheduler;
    struct plan plan;
    double wake_s;

    scheduler_init(&scheduler, GROUPS_PROFILE, MIN_INTERVAL_S, 0);
    scheduler_finished(&scheduler, &(struct plan){.trigger = TRIGGER_THERMAL}, &slow, 60);
    scheduler_request(&scheduler, TRIGGER_HARDWARE, GROUPS_PROFILE, 61);
    ck_assert(scheduler_next(&scheduler, 61, &plan, &wake_s));
    scheduler_finished(&scheduler, &plan, &slow, 121);
    scheduler_request(&scheduler, TRIGGER_HARDWARE, GROUPS_PROFILE, 122);
    ck_assert(!scheduler_next(&scheduler, 122, &plan, &wake_s));
}
END_TEST

static void finish_disturbed(struct scheduler *scheduler, const struct plan *plan, double now_s)
{
    struct verdict verdict = {.completed = plan->groups, .disturbed = plan->groups, .seconds = 9};

    verdict.group_seconds[GROUP_MEMORY] = verdict.seconds;
    scheduler_finished(scheduler, plan, &verdict, now_s);
}

START_TEST(spoiled_figures_wait_for_quiet_and_back_off_if_it_never_lasts)
{
    struct scheduler scheduler;
    struct plan plan = {.trigger = TRIGGER_BOOT, .groups = GROUP_BIT(GROUP_MEMORY)};
    unsigned runs = 0;
    double wake_s;

    scheduler_init(&scheduler, GROUPS_PROFILE, MIN_INTERVAL_S, 0);
    finish_disturbed(&scheduler, &plan, 3);
    ck_assert(!scheduler_next(&scheduler, HOUR_S, &plan, &wake_s));
    for (int now_s = HOUR_S; now_s < 11 * HOUR_S; now_s += POLL_S) {
        scheduler_remeasure_live(&scheduler, GROUP_BIT(GROUP_MEMORY), now_s);
        if (scheduler_next(&scheduler, now_s, &plan, &wake_s)) {
            ck_assert(++runs > 4 || now_s < HOUR_S + 60);
            ck_assert_int_eq(plan.scopes[GROUP_MEMORY], SCOPE_LIVE);
            finish_disturbed(&scheduler, &plan, now_s);
        }
    }
    ck_assert(runs > 10 && runs < 25);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_steady_load_gets_a_run_a_day, 0, SEEDS);
    tcase_add_loop_test(tests, jitter_at_a_threshold_changes_the_state_once, 0, SEEDS);
    tcase_add_loop_test(tests, a_flapping_load_stays_within_the_budget, 0, SEEDS);
    tcase_add_loop_test(tests, each_slow_change_measures_every_group, 0, SEEDS);
    tcase_add_loop_test(tests, a_runs_own_heat_starts_nothing, 0, SEEDS);
    tcase_add_loop_test(tests, at_critical_only_light_probes_run_and_the_rest_follows, 0, SEEDS);
    tcase_add_loop_test(tests, a_run_cut_by_sleep_is_made_again, 0, SEEDS);
    tcase_add_test(tests, new_hardware_does_not_wait_for_credit_unless_it_keeps_changing);
    tcase_add_test(tests, spoiled_figures_wait_for_quiet_and_back_off_if_it_never_lasts);
    tcase_add_loop_test(tests, failures_and_noise_back_off, 0, SEEDS);
}
