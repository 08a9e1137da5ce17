#include <math.h>

#include "daemon/thermal/policy.h"
#include "lib/base/text.h"
#include "tests/unit/unit.h"

static struct thermal_policy thermal;
static struct conditions conditions;
static double now_s;

static void set_up(void)
{
    thermal = (struct thermal_policy){.poll_interval_s = 2};
    conditions =
        (struct conditions){.sensors = {{.id = "a", .celsius = 40, .shutdown_celsius = 100},
                                        {.id = "b", .celsius = 40}},
                            .sensor_count = 1};
}

/* Returns how many of the readings gave the trigger. */
static unsigned observe(unsigned readings, double speed, enum trigger trigger)
{
    unsigned count = 0;

    while (readings--)
        count +=
            (thermal_observe(&thermal, &conditions, speed, now_s += 2) & TRIGGER_BIT(trigger)) != 0;
    return count;
}

static unsigned hold(double celsius, unsigned readings)
{
    conditions.sensors[0].celsius = celsius;
    return observe(readings, 0, TRIGGER_THERMAL);
}

static const struct {
    double throttle, limit, shutdown, warm_from, hot_from, critical_from;
} trips[] = {
    {0, 0, 0, 70, 85, INFINITY},   {0, 110, 0, 80, 95, INFINITY},  {0, 0, 110, 80, 95, 105},
    {60, 0, 90, 45, 60, 85},       {100, 0, 0, 85, 100, INFINITY}, {105, 0, 100, 70, 85, 95},
    {5, 20, 20, 70, 85, INFINITY},
};

START_TEST(thresholds_come_from_trip_points)
{
    double celsius[THERMAL_COUNT];

    thermal_thresholds(&(struct sensor){.throttle_celsius = trips[_i].throttle,
                                        .limit_celsius = trips[_i].limit,
                                        .shutdown_celsius = trips[_i].shutdown},
                       celsius);
    ck_assert_double_eq(celsius[THERMAL_WARM], trips[_i].warm_from);
    ck_assert_double_eq(celsius[THERMAL_HOT], trips[_i].hot_from);
    ck_assert_double_eq(celsius[THERMAL_CRITICAL], trips[_i].critical_from);
}
END_TEST

START_TEST(a_change_takes_three_readings_and_falls_with_hysteresis)
{
    ck_assert_uint_eq(hold(40, 5) + hold(86, 2), 0);
    ck_assert_uint_eq(hold(86, 1), 1);
    ck_assert_uint_eq(hold(82, 20), 0);
    ck_assert_int_eq(thermal.state, THERMAL_HOT);
    ck_assert_uint_eq(hold(80, 3), 1);
    ck_assert_int_eq(thermal.state, THERMAL_WARM);
}
END_TEST

START_TEST(spikes_start_nothing_even_at_first)
{
    ck_assert_uint_eq(
        hold(99, 1) + hold(31, 5) + hold(83, 1) + hold(31, 1) + hold(99, 2) + hold(31, 9), 0);
    ck_assert_int_eq(thermal.state, THERMAL_NOMINAL);
}
END_TEST

START_TEST(sensors_that_come_and_go_start_nothing)
{
    conditions.sensors[1].celsius = 90;
    for (size_t count = 2, i = 0; i < 4; i++, count = 3 - count) {
        conditions.sensor_count = count;
        ck_assert_uint_eq(hold(40, 30), 0);
        ck_assert_int_eq(thermal.state, count == 2 ? THERMAL_HOT : THERMAL_NOMINAL);
    }
    conditions.sensor_count = 0;
    ck_assert_uint_eq(hold(40, 30), 0);
    ck_assert_int_eq(thermal.state, THERMAL_UNKNOWN);

    conditions.sensor_count = 1; /* but a change that happened unseen is not lost */
    ck_assert_uint_eq(hold(90, 2), 1);
}
END_TEST

static const struct {
    double from, to;
    unsigned readings_between; /* the renumbering and the change */
    unsigned runs;
    enum thermal_state state;
} renumberings[] = {
    {90, 40, 5, 1, THERMAL_NOMINAL}, {90, 40, 0, 1, THERMAL_NOMINAL}, {40, 90, 5, 1, THERMAL_HOT},
    {40, 90, 0, 1, THERMAL_HOT},     {90, 90, 5, 0, THERMAL_HOT},
};

START_TEST(renumbering_a_sensor_hides_no_change)
{
    hold(renumberings[_i].from, 5);
    text_copy(conditions.sensors[0].id, SENSOR_ID_SIZE, "renumbered");
    ck_assert_uint_eq(hold(renumberings[_i].from, renumberings[_i].readings_between), 0);
    ck_assert_uint_eq(hold(renumberings[_i].to, 30), renumberings[_i].runs);
    ck_assert_int_eq(thermal.state, renumberings[_i].state);
}
END_TEST

START_TEST(a_better_sensor_replaces_a_last_resort_without_a_run)
{
    conditions.sensors[0].last_resort = true;
    hold(90, 5);
    conditions.sensors[0] = (struct sensor){.id = "chip"};
    ck_assert_uint_eq(hold(40, 30), 0);
    ck_assert_int_eq(thermal.state, THERMAL_NOMINAL);
}
END_TEST

START_TEST(a_last_resort_does_not_stand_in_for_a_hiccup)
{
    hold(40, 5);
    conditions.sensors[0] = (struct sensor){.id = "acpi", .last_resort = true};
    ck_assert_uint_eq(hold(97, 10), 0);
    ck_assert_int_eq(thermal.state, THERMAL_NOMINAL);
}
END_TEST

START_TEST(heat_during_a_run_is_delayed_unless_critical)
{
    hold(40, 5);
    thermal_run_started(&thermal);
    ck_assert_uint_eq(hold(90, 10), 0);
    thermal_run_ended(&thermal, 3, now_s);
    ck_assert_uint_eq(hold(90, 5), 1);
    thermal_run_started(&thermal);
    ck_assert_uint_eq(hold(96, 3), 1);
}
END_TEST

START_TEST(lasting_throttling_is_hot)
{
    conditions.sensors[0] = (struct sensor){.id = "count", .celsius = NAN, .throttle_count = 500};
    ck_assert_uint_eq(observe(5, 0, TRIGGER_THERMAL), 0);
    for (unsigned i = 1; i <= 3; i++) {
        conditions.sensors[0].throttle_count++;
        ck_assert_uint_eq(observe(1, 0, TRIGGER_THERMAL), i == 3);
    }
    ck_assert_int_eq(thermal.state, THERMAL_HOT);
}
END_TEST

START_TEST(without_sensors_the_clock_is_watched)
{
    conditions.sensor_count = 0;
    ck_assert(thermal_wants_speed(&thermal));
    ck_assert_uint_eq(observe(9, 3, TRIGGER_THERMAL) + observe(2, 1, TRIGGER_THERMAL) +
                          observe(9, 2.7, TRIGGER_THERMAL),
                      0);
    ck_assert_uint_eq(observe(9, 2, TRIGGER_THERMAL), 1);
    ck_assert_uint_eq(observe(9, 3, TRIGGER_THERMAL), 1);
    ck_assert_int_eq(thermal.state, THERMAL_UNKNOWN);
}
END_TEST

static const struct power other_powers[] = {{SUPPLY_BATTERY, "balanced", 2, {4000, 3000}},
                                            {SUPPLY_MAINS, "low-power", 2, {4000, 3000}},
                                            {SUPPLY_MAINS, "balanced", 2, {4000, 2000}}};

START_TEST(power_changes_are_debounced_and_absence_is_no_change)
{
    conditions.power = (struct power){SUPPLY_MAINS, "balanced", 2, {4000, 3000}};
    ck_assert_uint_eq(observe(5, 0, TRIGGER_POWER), 0);
    conditions.power = (struct power){0};
    ck_assert_uint_eq(observe(5, 0, TRIGGER_POWER), 0);
    conditions.power = other_powers[_i];
    ck_assert_uint_eq(observe(2, 0, TRIGGER_POWER), 0);
    ck_assert_uint_eq(observe(9, 0, TRIGGER_POWER), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, thresholds_come_from_trip_points, 0, COUNT(trips));
    tcase_add_test(tests, a_change_takes_three_readings_and_falls_with_hysteresis);
    tcase_add_test(tests, spikes_start_nothing_even_at_first);
    tcase_add_test(tests, sensors_that_come_and_go_start_nothing);
    tcase_add_loop_test(tests, renumbering_a_sensor_hides_no_change, 0, COUNT(renumberings));
    tcase_add_test(tests, a_better_sensor_replaces_a_last_resort_without_a_run);
    tcase_add_test(tests, a_last_resort_does_not_stand_in_for_a_hiccup);
    tcase_add_test(tests, heat_during_a_run_is_delayed_unless_critical);
    tcase_add_test(tests, lasting_throttling_is_hot);
    tcase_add_test(tests, without_sensors_the_clock_is_watched);
    tcase_add_loop_test(tests, power_changes_are_debounced_and_absence_is_no_change, 0,
                        COUNT(other_powers));
}
