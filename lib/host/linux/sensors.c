#include "lib/host/sensors.h"

#include <glob.h>
#include <math.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/key.h"

/* Outside these a reading is junk. Many drivers say 0 for "no reading". */
static const double CELSIUS_MIN = -40, CELSIUS_MAX = 150;

enum { TRIPS_MAX = 12, CHANNELS_MAX = 3 };

/* Chosen by name, never by number. Reading a disk's or a GPU's sensor could keep it awake. */
static const char *const chip_zones[] = {"x86_pkg_temp", "*cpu*",          "soc*therm*",
                                         "*core*therm*", "cluster*therm*", "package*therm*"};
static const char *const chip_monitors[] = {"coretemp",    "k10temp",   "zenpower",
                                            "via_cputemp", "cpu_hwmon", "apm_xgene"};

struct scan {
    const char *sysfs;
    const struct sensor_reader *reader;
    struct conditions *conditions;
};

static bool read_text(const struct scan *scan, const char *directory, const char *name, char *out,
                      size_t size)
{
    char path[PATH_SIZE];

    out[0] = '\0';
    return text_format(path, sizeof path, "%s/%s", directory, name) &&
           scan->reader->read(scan->reader->context, path, out, size);
}

/* NaN if there is none. */
static double read_number(const struct scan *scan, const char *directory, const char *name)
{
    char text[32];
    double number;

    return read_text(scan, directory, name, text, sizeof text) && text_to_number(text, &number)
               ? number
               : NAN;
}

/* 0 if there is none. */
static double read_celsius(const struct scan *scan, const char *directory, const char *name)
{
    double celsius = read_number(scan, directory, name) / 1000;

    return celsius >= CELSIUS_MIN && celsius <= CELSIUS_MAX ? celsius : 0;
}

static bool is_listed(const char *name, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (key_matches(name, globs[i]))
            return true;
    return false;
}

/* Free the result with globfree(). */
static glob_t list(const struct scan *scan, const char *pattern)
{
    char escaped[2 * PATH_SIZE] = "";
    glob_t found = {0};

    for (const char *at = scan->sysfs; *at; at++)
        text_append(escaped, sizeof escaped, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    text_append(escaped, sizeof escaped, "/%s", pattern);
    glob(escaped, 0, NULL, &found);
    return found;
}

static struct sensor *add_sensor(const struct scan *scan, const char *id, double celsius)
{
    struct conditions *conditions = scan->conditions;

    if (celsius == 0 || conditions->sensor_count == SENSORS_MAX)
        return NULL;
    struct sensor *sensor = &conditions->sensors[conditions->sensor_count++];
    *sensor = (struct sensor){.celsius = celsius, .throttle_count = NAN};
    text_copy(sensor->id, sizeof sensor->id, id);
    return sensor;
}

static void keep_lowest(double *trip, double celsius)
{
    if (celsius > 0 && (*trip == 0 || celsius < *trip))
        *trip = celsius;
}

/* "active" trips only switch fans, and say nothing about the chip's speed. */
static void read_trips(const struct scan *scan, const char *zone, struct sensor *sensor)
{
    char name[32];
    char type[16];

    for (int trip = 0; trip < TRIPS_MAX; trip++) {
        text_format(name, sizeof name, "trip_point_%d_type", trip);
        if (!read_text(scan, zone, name, type, sizeof type))
            break;
        text_format(name, sizeof name, "trip_point_%d_temp", trip);
        if (text_equal(type, "passive"))
            keep_lowest(&sensor->throttle_celsius, read_celsius(scan, zone, name));
        else if (text_equal(type, "hot") || text_equal(type, "critical"))
            keep_lowest(&sensor->critical_celsius, read_celsius(scan, zone, name));
    }
}

static void read_zones(const struct scan *scan, const char *const *types, size_t type_count)
{
    glob_t zones = list(scan, "class/thermal/thermal_zone*");

    for (size_t i = 0; i < zones.gl_pathc; i++) {
        char id[SENSOR_ID_SIZE];

        if (!read_text(scan, zones.gl_pathv[i], "type", id, 32) ||
            !is_listed(id, types, type_count))
            continue;
        text_append(id, sizeof id, " %s", strrchr(zones.gl_pathv[i], '/') + 1);
        struct sensor *sensor = add_sensor(scan, id, read_celsius(scan, zones.gl_pathv[i], "temp"));
        if (sensor)
            read_trips(scan, zones.gl_pathv[i], sensor);
    }
    globfree(&zones);
}

/*
 * One channel of each chip: the package's, as each core's costs that core an interrupt. AMD's first
 * is a control value with an offset, so Tdie is preferred where it exists.
 */
static void read_monitor(const struct scan *scan, const char *chip, char id[SENSOR_ID_SIZE])
{
    char name[32];
    char label[32];
    int channel = 1;

    for (int other = 2; other <= CHANNELS_MAX; other++) {
        text_format(name, sizeof name, "temp%d_label", other);
        if (read_text(scan, chip, name, label, sizeof label) && text_equal(label, "Tdie"))
            channel = other;
    }
    text_format(name, sizeof name, "temp%d_input", channel);
    struct sensor *sensor = add_sensor(scan, id, read_celsius(scan, chip, name));
    text_format(name, sizeof name, "temp%d_crit", channel);
    if (sensor)
        keep_lowest(&sensor->critical_celsius, read_celsius(scan, chip, name));
}

static void read_monitors(const struct scan *scan)
{
    glob_t chips = list(scan, "class/hwmon/hwmon*");

    for (size_t i = 0; i < chips.gl_pathc; i++) {
        char id[SENSOR_ID_SIZE];

        if (!read_text(scan, chips.gl_pathv[i], "name", id, 32) ||
            !is_listed(id, chip_monitors, COUNT(chip_monitors)))
            continue;
        text_append(id, sizeof id, " %s", strrchr(chips.gl_pathv[i], '/') + 1);
        read_monitor(scan, chips.gl_pathv[i], id);
    }
    globfree(&chips);
}

/* The package's count repeats under every CPU, so one is read. */
static void read_throttling(const struct scan *scan)
{
    double count = read_number(scan, scan->sysfs,
                               "devices/system/cpu/cpu0/thermal_throttle/package_throttle_count");
    struct sensor *sensor = count >= 0 ? add_sensor(scan, "throttle count", NAN) : NULL;

    if (sensor)
        sensor->throttle_count = count;
}

static void read_supplies(const struct scan *scan, struct power *power)
{
    glob_t supplies = list(scan, "class/power_supply/*");
    bool has_battery = false;
    bool complete = true;
    unsigned mains = 0, online = 0;

    for (size_t i = 0; i < supplies.gl_pathc; i++) {
        const char *supply = supplies.gl_pathv[i];
        char text[32];

        /* A mouse has a battery too. */
        if (read_text(scan, supply, "scope", text, sizeof text) && text_equal(text, "Device"))
            continue;
        read_text(scan, supply, "type", text, sizeof text);
        if (text_equal(text, "Battery")) {
            has_battery = true;
        } else {
            double state = read_number(scan, supply, "online"); /* 2 is online as well */

            mains++;
            online += state > 0;
            complete &= state >= 0;
        }
    }
    globfree(&supplies);
    if (online > 0)
        power->supply = SUPPLY_MAINS;
    else if (mains > 0 && complete && has_battery)
        power->supply = SUPPLY_BATTERY;
}

/* Of the first and last policy: on a hybrid, either may be the one that heat caps. */
static void read_ceiling(const struct scan *scan, struct power *power)
{
    glob_t policies = list(scan, "devices/system/cpu/cpufreq/policy*");
    size_t count = policies.gl_pathc;
    double khz =
        count ? (read_number(scan, policies.gl_pathv[0], "scaling_max_freq") +
                 read_number(scan, policies.gl_pathv[count - 1], "scaling_max_freq")) /
                    2
              : read_number(scan, scan->sysfs, "devices/system/cpu/cpu0/cpufreq/scaling_max_freq");

    power->ceiling_khz = khz > 1e4 && khz < 2e7 ? khz : 0;
    globfree(&policies);
}

void os_read_conditions(const char *sysfs, const struct sensor_reader *reader,
                        struct conditions *conditions)
{
    static const char *const last_resort[] = {"acpitz"};
    const struct scan scan = {sysfs, reader, conditions};
    struct power *power = &conditions->power;

    read_zones(&scan, chip_zones, COUNT(chip_zones));
    read_monitors(&scan);
    if (conditions->sensor_count == 0) {
        read_zones(&scan, last_resort, COUNT(last_resort));
        for (size_t i = 0; i < conditions->sensor_count; i++)
            conditions->sensors[i].last_resort = true;
    }
    read_throttling(&scan);
    read_supplies(&scan, power);
    read_ceiling(&scan, power);
    read_text(&scan, sysfs, "firmware/acpi/platform_profile", power->profile,
              sizeof power->profile);
    if (power->profile[strspn(power->profile, "abcdefghijklmnopqrstuvwxyz-")] != '\0')
        power->profile[0] = '\0';
}

double os_suspended_s(void)
{
    /* In this order, being preempted between the two makes the result lower, never higher. */
    double with_sleep = clock_seconds(CLOCK_BOOTTIME);

    return with_sleep - clock_seconds(CLOCK_MONOTONIC);
}
