#include "daemon/thermal/policy.h"

#include <math.h>

#include "lib/base/text.h"

enum {
    DEBOUNCE_READINGS = 3,
    ABSENCES_TO_FORGET = 15, /* until then a silent sensor keeps its state */
};

static const double HYSTERESIS_CELSIUS = 4;

/* A chip that tells nothing is taken to have this limit, and so is warm from 70 and hot from 85. */
static const double DEFAULT_LIMIT_CELSIUS = 100;
static const double HOT_TO_LIMIT = 15, WARM_TO_HOT = 15;
static const double CRITICAL_TO_SHUTDOWN = 5;
static const double LOWEST_TRIP = 40; /* anything lower is a placeholder */

/* After a run, a rise is not believed for some polls, nor for as long as the chip is cooling. */
static const double COOLING_POLLS_MIN = 2, COOLING_POLLS_MAX = 5, COOLING_POLLS_PER_S = 2;
static const double COOLING_STEP_CELSIUS = 0.4, COOLING_MAX_S = 60;

static const double CEILING_CHANGE = 0.05;
static const double SPEED_CHANGE = 0.15; /* boost alone moves a clock by 10% */

void thermal_thresholds(const struct sensor *sensor, double celsius[THERMAL_COUNT])
{
    bool shuts_down = sensor->shutdown_celsius >= LOWEST_TRIP;
    double limit = sensor->limit_celsius >= LOWEST_TRIP ? sensor->limit_celsius
                   : shuts_down                         ? sensor->shutdown_celsius
                                                        : DEFAULT_LIMIT_CELSIUS;
    double critical = shuts_down ? sensor->shutdown_celsius - CRITICAL_TO_SHUTDOWN : INFINITY;
    bool throttles = sensor->throttle_celsius >= LOWEST_TRIP && sensor->throttle_celsius < critical;

    celsius[THERMAL_CRITICAL] = critical;
    celsius[THERMAL_HOT] = throttles ? sensor->throttle_celsius : limit - HOT_TO_LIMIT;
    celsius[THERMAL_WARM] = celsius[THERMAL_HOT] - WARM_TO_HOT;
}

/* The state that one reading speaks for, given the sensor's present one. */
static enum thermal_state classify(const struct tracked_sensor *tracked,
                                   const struct sensor *sensor)
{
    double thresholds[THERMAL_COUNT];
    enum thermal_state state = THERMAL_CRITICAL;

    if (isnan(sensor->celsius) && sensor->state != THERMAL_UNKNOWN)
        return sensor->state;
    if (isnan(sensor->celsius))
        return sensor->throttle_count > tracked->last.throttle_count ? THERMAL_HOT
                                                                     : THERMAL_NOMINAL;
    thermal_thresholds(sensor, thresholds);
    while (state > THERMAL_NOMINAL &&
           sensor->celsius <
               thresholds[state] -
                   (tracked->confirmed && state <= tracked->state ? HYSTERESIS_CELSIUS : 0))
        state--;
    return state;
}

static bool may_be_own_heat(const struct thermal_policy *thermal,
                            const struct tracked_sensor *tracked, const struct sensor *sensor,
                            double now_s)
{
    bool cooling = sensor->celsius <= tracked->last.celsius - COOLING_STEP_CELSIUS;

    return thermal->running || now_s < thermal->cooled_s ||
           (cooling && thermal->cooled_s > 0 && now_s < thermal->run_ended_s + COOLING_MAX_S);
}

/* Moves a sensor's state once enough readings in a row have pointed the same way. */
static void follow(const struct thermal_policy *thermal, struct tracked_sensor *tracked,
                   const struct sensor *sensor, double now_s)
{
    enum thermal_state seen = classify(tracked, sensor);
    bool rising = seen > tracked->state;

    if (seen == tracked->state || rising != (tracked->candidate > tracked->state))
        tracked->streak = 0;
    if (seen == tracked->state)
        return;
    if (tracked->streak++ == 0 || (rising ? seen < tracked->candidate : seen > tracked->candidate))
        tracked->candidate = seen;
    if (tracked->streak < DEBOUNCE_READINGS)
        return;

    /* Whoever caused it, critical is critical. */
    if (rising && tracked->candidate != THERMAL_CRITICAL &&
        may_be_own_heat(thermal, tracked, sensor, now_s)) {
        /* Start over towards the higher state, or a rise to critical would be held too. */
        if (seen > tracked->candidate) {
            tracked->streak = 1;
            tracked->candidate = seen;
        }
        return;
    }
    tracked->state = tracked->candidate;
    tracked->streak = seen != tracked->state;
    tracked->candidate = seen;
}

static bool has_chip_sensor(const struct thermal_policy *thermal)
{
    for (const struct tracked_sensor *tracked = thermal->sensors;
         tracked < thermal->sensors + thermal->sensor_count; tracked++)
        if (tracked->confirmed && !tracked->last.last_resort && !isnan(tracked->last.celsius))
            return true;
    return false;
}

static struct tracked_sensor *track(struct thermal_policy *thermal, const struct sensor *sensor)
{
    /* A better sensor may only have missed a reading. */
    if (sensor->last_resort && has_chip_sensor(thermal))
        return NULL;
    for (size_t i = 0; i < thermal->sensor_count; i++)
        if (text_equal(thermal->sensors[i].last.id, sensor->id))
            return &thermal->sensors[i];
    if (thermal->sensor_count == SENSORS_MAX)
        return NULL;
    thermal->sensors[thermal->sensor_count] = (struct tracked_sensor){.last = *sensor};
    return &thermal->sensors[thermal->sensor_count++];
}

static enum thermal_state worst_state(const struct thermal_policy *thermal)
{
    enum thermal_state worst = THERMAL_UNKNOWN;

    for (size_t i = 0; i < thermal->sensor_count; i++)
        if (thermal->sensors[i].confirmed && thermal->sensors[i].state > worst)
            worst = thermal->sensors[i].state;
    return worst;
}

/* Returns whether the sensors that are already trusted changed the machine's state. */
static bool follow_sensors(struct thermal_policy *thermal, const struct conditions *conditions,
                           double now_s)
{
    enum thermal_state before = worst_state(thermal);

    for (size_t i = 0; i < conditions->sensor_count; i++) {
        struct tracked_sensor *tracked = track(thermal, &conditions->sensors[i]);

        if (!tracked || !tracked->confirmed)
            continue;
        enum thermal_state was = tracked->state;
        follow(thermal, tracked, &conditions->sensors[i], now_s);
        thermal->news_in_silence |= tracked->state != was;
    }
    return worst_state(thermal) != before;
}

/* Notes which sensors answered, and admits a new one when two readings agree. */
static void take_roll(struct thermal_policy *thermal, const struct conditions *conditions)
{
    thermal->celsius = NAN;
    thermal->unsure = thermal->change_pending = false;
    for (size_t i = 0; i < thermal->sensor_count; i++)
        thermal->sensors[i].absences++;
    for (const struct sensor *sensor = conditions->sensors;
         sensor < conditions->sensors + conditions->sensor_count; sensor++) {
        struct tracked_sensor *tracked = track(thermal, sensor);

        if (!tracked)
            continue;
        if (!tracked->confirmed) {
            enum thermal_state seen = classify(tracked, sensor);

            tracked->confirmed = seen == tracked->state;
            tracked->state = seen;
            thermal->news_in_silence |= tracked->confirmed;
        }
        tracked->last = *sensor;
        tracked->absences = 0;
        thermal->celsius = fmax(thermal->celsius, sensor->celsius);
        thermal->unsure |= !tracked->confirmed;
        thermal->change_pending |= tracked->streak > 0;
    }
}

/* A last resort that has given way to a better sensor is not missed. */
static bool misses_a_sensor(const struct thermal_policy *thermal)
{
    for (const struct tracked_sensor *tracked = thermal->sensors;
         tracked < thermal->sensors + thermal->sensor_count; tracked++)
        if (tracked->confirmed && tracked->absences > 0 &&
            !(tracked->last.last_resort && has_chip_sensor(thermal)))
            return true;
    return false;
}

static void forget_silent(struct thermal_policy *thermal)
{
    size_t kept = 0;

    for (size_t i = 0; i < thermal->sensor_count; i++)
        if (thermal->sensors[i].absences < (thermal->sensors[i].confirmed ? ABSENCES_TO_FORGET : 1))
            thermal->sensors[kept++] = thermal->sensors[i];
    thermal->sensor_count = kept;
}

static bool observe_heat(struct thermal_policy *thermal, const struct conditions *conditions,
                         double now_s)
{
    enum thermal_state before = thermal->state;
    bool changed = follow_sensors(thermal, conditions, now_s);

    take_roll(thermal, conditions);
    thermal->news_in_silence &= misses_a_sensor(thermal);
    forget_silent(thermal);
    thermal->state = worst_state(thermal);
    if (thermal->state == THERMAL_UNKNOWN)
        return false;

    /* The chip may have changed while no sensor worked, or behind a silent one's last state. */
    if (before == THERMAL_UNKNOWN || thermal->news_in_silence)
        changed |= thermal->last_known != THERMAL_UNKNOWN && thermal->state != thermal->last_known;
    thermal->last_known = thermal->state;
    return changed;
}

static bool differs(double a, double b, double fraction)
{
    return fmin(a, b) > 0 && fmin(a, b) < fmax(a, b) * (1 - fraction);
}

/* A part that is unknown, then or now, is no change. */
static bool observe_power(struct thermal_policy *thermal, const struct power *seen)
{
    struct power *known = &thermal->power;
    bool other = (seen->supply && known->supply && seen->supply != known->supply) ||
                 (*seen->profile && *known->profile && !text_equal(seen->profile, known->profile));

    for (size_t i = 0; i < seen->policy_count; i++)
        other |= seen->ceilings_mhz[i] != known->ceilings_mhz[i] &&
                 differs(seen->ceilings_mhz[i], known->ceilings_mhz[i], CEILING_CHANGE);
    thermal->power_streak = other ? thermal->power_streak + 1 : 0;
    bool changed = thermal->power_streak >= DEBOUNCE_READINGS;
    if (seen->supply && (changed || !known->supply))
        known->supply = seen->supply;
    if (*seen->profile && (changed || !*known->profile))
        text_copy(known->profile, sizeof known->profile, seen->profile);
    for (size_t i = 0; i < seen->policy_count; i++)
        if (seen->ceilings_mhz[i] > 0 && (changed || known->ceilings_mhz[i] == 0))
            known->ceilings_mhz[i] = seen->ceilings_mhz[i];
    if (changed)
        thermal->power_streak = 0;
    return changed;
}

static bool observe_speed(struct thermal_policy *thermal, double speed, double now_s)
{
    if (speed <= 0 || thermal->running || now_s < thermal->cooled_s)
        return false;
    if (!differs(speed, thermal->usual_speed, SPEED_CHANGE)) {
        thermal->speed_streak = 0;
        if (thermal->usual_speed == 0)
            thermal->usual_speed = speed;
        return false;
    }
    if (++thermal->speed_streak < DEBOUNCE_READINGS)
        return false;
    thermal->speed_streak = 0;
    thermal->usual_speed = speed;
    return true;
}

unsigned thermal_observe(struct thermal_policy *thermal, const struct conditions *conditions,
                         double speed, double now_s)
{
    bool heat = observe_heat(thermal, conditions, now_s);
    bool slowed = observe_speed(thermal, speed, now_s);
    bool power = observe_power(thermal, &conditions->power);

    return (heat || slowed ? TRIGGER_BIT(TRIGGER_THERMAL) : 0) |
           (power ? TRIGGER_BIT(TRIGGER_POWER) : 0);
}

bool thermal_wants_speed(const struct thermal_policy *thermal)
{
    return thermal->last_known == THERMAL_UNKNOWN && thermal->sensor_count == 0 &&
           !thermal->running;
}

void thermal_run_started(struct thermal_policy *thermal)
{
    thermal->running = true;
}

void thermal_run_ended(struct thermal_policy *thermal, double seconds, double now_s)
{
    double polls = fmin(COOLING_POLLS_MAX, fmax(COOLING_POLLS_MIN, COOLING_POLLS_PER_S * seconds));

    thermal->running = false;
    thermal->run_ended_s = now_s;
    thermal->cooled_s = now_s + polls * thermal->poll_interval_s;
}
