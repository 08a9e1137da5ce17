#include "lib/host/sensors.h"

#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/key.h"
#include "lib/base/text.h"

/* Outside these a reading is junk. Many drivers say 0 for "no reading". */
static const double CELSIUS_MIN = -40, CELSIUS_MAX = 150;

enum { TRIPS_MAX = 12, NAME_SIZE = 32 };

/* Chosen by name, in any case, never by number. Reading a disk's sensor could keep it awake. */
static const char *const chip_zones[] = {"x86_pkg_temp",
                                         "*cpu*",
                                         "soc*",
                                         "*core*therm*",
                                         "cluster*",
                                         "package*",
                                         "tj?therm*",
                                         "big*",
                                         "little*",
                                         "mid",
                                         "mpu*",
                                         "a5?-therm*",
                                         "a7?-therm*",
                                         "ap?therm*",
                                         "imx_thermal_zone",
                                         "bcm2835_thermal",
                                         "armada_thermal",
                                         "rcar_thermal",
                                         "sun4i_ts"};
static const char *const other_zones[] = {"*gpu*", "*npu*", "*batt*", "*wifi*", "*wlan*"};

/* Intel's drivers call these trips passive, but they only notify whichever program has set them. */
static const char *const notifying_zones[] = {"x86_pkg_temp", "soc_dts*"};

/*
 * One channel of each chip is read, since each core's costs that core an interrupt. It is the first
 * with the label, else the first with a reading, unless the chip also watches other parts.
 */
static const struct monitor {
    const char *name, *label;
    int channels;
    bool is_all_cpu;
} monitors[] = {
    {"coretemp", "package*", 8, true}, /* Atoms and old chips have only the cores, from temp2 on */
    {"k10temp", "tdie", 2, true},      /* Tctl is for fans, and may have an offset */
    {"zenpower", "tdie", 2, true},        {"k8temp", NULL, 4, true},
    {"via_cputemp", NULL, 1, true},       {"cpu_hwmon", NULL, 1, true},
    {"apm_xgene", NULL, 1, true},         {"scpi_sensors", "*soc*", 8, false},
    {"scmi_sensors", "*cpu*", 16, false},
};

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
    char lower[NAME_SIZE] = "";

    for (size_t i = 0; i + 1 < sizeof lower && name[i]; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    return key_matches_any(lower, globs, count);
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

/* "active" trips only switch fans, and "hot" ones only warn that the chip needs to cool. */
static void read_trips(const struct scan *scan, const char *zone, bool only_notifies,
                       struct sensor *sensor)
{
    char name[32];
    char type[16];

    for (int trip = 0; trip < TRIPS_MAX; trip++) {
        text_format(name, sizeof name, "trip_point_%d_type", trip);
        if (!read_text(scan, zone, name, type, sizeof type))
            break;
        text_format(name, sizeof name, "trip_point_%d_temp", trip);
        if ((text_equal(type, "passive") && !only_notifies) || text_equal(type, "hot"))
            keep_lowest(&sensor->throttle_celsius, read_celsius(scan, zone, name));
        else if (text_equal(type, "critical"))
            keep_lowest(&sensor->shutdown_celsius, read_celsius(scan, zone, name));
    }
}

static void read_zones(const struct scan *scan, const char *const *types, size_t type_count)
{
    glob_t zones = list(scan, "class/thermal/thermal_zone*");

    for (size_t i = 0; i < zones.gl_pathc; i++) {
        char id[SENSOR_ID_SIZE];

        if (!read_text(scan, zones.gl_pathv[i], "type", id, NAME_SIZE) ||
            !is_listed(id, types, type_count) || is_listed(id, other_zones, COUNT(other_zones)))
            continue;

        bool only_notifies = is_listed(id, notifying_zones, COUNT(notifying_zones));
        text_append(id, sizeof id, " %s", strrchr(zones.gl_pathv[i], '/') + 1);
        struct sensor *sensor = add_sensor(scan, id, read_celsius(scan, zones.gl_pathv[i], "temp"));
        if (sensor)
            read_trips(scan, zones.gl_pathv[i], only_notifies, sensor);
    }
    globfree(&zones);
}

/* 0 if none has it. */
static int find_label(const struct scan *scan, const char *chip, const struct monitor *monitor)
{
    char name[NAME_SIZE];
    char label[NAME_SIZE];

    for (int channel = 1; monitor->label && channel <= monitor->channels; channel++) {
        text_format(name, sizeof name, "temp%d_label", channel);
        if (read_text(scan, chip, name, label, sizeof label) &&
            is_listed(label, &monitor->label, 1))
            return channel;
    }
    return 0;
}

/* `max` is only the target for the fans. */
static bool read_channel(const struct scan *scan, const char *chip, int channel, const char *id)
{
    char name[NAME_SIZE];

    text_format(name, sizeof name, "temp%d_input", channel);
    struct sensor *sensor = add_sensor(scan, id, read_celsius(scan, chip, name));
    text_format(name, sizeof name, "temp%d_crit", channel);
    if (sensor)
        keep_lowest(&sensor->limit_celsius, read_celsius(scan, chip, name));
    return sensor != NULL;
}

static void read_monitor(const struct scan *scan, const char *chip, const struct monitor *monitor)
{
    int labelled = find_label(scan, chip, monitor);
    char id[SENSOR_ID_SIZE];

    text_format(id, sizeof id, "%s %s", monitor->name, strrchr(chip, '/') + 1);
    if (labelled)
        read_channel(scan, chip, labelled, id);
    else if (monitor->is_all_cpu)
        for (int i = 1; i <= monitor->channels && !read_channel(scan, chip, i, id); i++)
            continue;
}

static void read_monitors(const struct scan *scan)
{
    glob_t chips = list(scan, "class/hwmon/hwmon*");
    char name[NAME_SIZE];

    for (size_t i = 0; i < chips.gl_pathc; i++) {
        read_text(scan, chips.gl_pathv[i], "name", name, sizeof name);
        for (const struct monitor *each = monitors; each < monitors + COUNT(monitors); each++)
            if (text_equal(name, each->name))
                read_monitor(scan, chips.gl_pathv[i], each);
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

/* Of the directories that are `prefix` and a number, each with the file. Returns if there are any.
 */
static bool read_ceilings(const struct scan *scan, const char *prefix, const char *file,
                          struct power *power)
{
    char pattern[64];

    text_format(pattern, sizeof pattern, "devices/system/cpu/%s[0-9]*", prefix);
    glob_t found = list(scan, pattern);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/');
        size_t number = strtoul(name + strcspn(name, "0123456789"), NULL, 10);
        double mhz = read_number(scan, found.gl_pathv[i], file) / 1e3;

        if (number < POLICIES_MAX && mhz > 10 && mhz < 2e4) {
            power->ceilings_mhz[number] = (uint16_t)mhz;
            power->policy_count = size_max(power->policy_count, number + 1);
        }
    }
    globfree(&found);
    return count > 0;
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
    if (!read_ceilings(&scan, "cpufreq/policy", "scaling_max_freq", power))
        read_ceilings(&scan, "cpu", "cpufreq/scaling_max_freq", power);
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
