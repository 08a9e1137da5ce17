/*
 * Turns sensor readings into a thermal state, and into reasons to measure. Pure, like the
 * scheduler.
 *
 * Each sensor has a state of its own, which moves only after several readings agree, and falls only
 * well below the threshold. The machine's state is the worst of them. Sensors that come and go can
 * change it too. That starts a run only if one arrived or moved while another was silent, as when a
 * sensor is renumbered: the silent one's last state may then have hidden a real change.
 */
#pragma once

#include "daemon/run.h"
#include "lib/host/sensors.h"

#define TRIGGER_BIT(trigger) (1U << (trigger))

struct tracked_sensor {
    struct sensor last;
    enum thermal_state state;
    enum thermal_state candidate; /* the mildest move that the streak's readings all support */
    unsigned streak;
    unsigned absences;
    bool confirmed; /* its first reading was no spike */
};

/* Starts zeroed, but for the interval. */
struct thermal_policy {
    double poll_interval_s;

    enum thermal_state state;
    double celsius;      /* of the hottest sensor; NaN if none says */
    bool unsure;         /* a new sensor should be read again soon */
    bool change_pending; /* a change has been seen, and is not yet believed */

    struct tracked_sensor sensors[SENSORS_MAX];
    size_t sensor_count;
    bool news_in_silence; /* a sensor is silent, and another has since arrived or moved */
    enum thermal_state last_known;
    bool running;
    double run_ended_s, cooled_s;
    struct power power;
    unsigned power_streak;
    double usual_speed;
    unsigned speed_streak;
};

/* `speed` is from the clock check, in any unit; 0 if there was none. Returns trigger bits. */
unsigned thermal_observe(struct thermal_policy *thermal, const struct conditions *conditions,
                         double speed, double now_s);

/* With no sensor, only the clock can show a change. */
bool thermal_wants_speed(const struct thermal_policy *thermal);

/* So that a run's own heat does not start the next. */
void thermal_run_started(struct thermal_policy *thermal);
void thermal_run_ended(struct thermal_policy *thermal, double seconds, double now_s);

/* The temperatures from which a sensor is warm, hot and critical. */
void thermal_thresholds(const struct sensor *sensor, double celsius[THERMAL_COUNT]);
