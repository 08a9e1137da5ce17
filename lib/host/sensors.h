/* What the system says about the chip's heat and power. Reading may block: never on the loop. */
#pragma once

#include "lib/base/words.h"

enum { SENSORS_MAX = 64, SENSOR_ID_SIZE = 64, POLICIES_MAX = 2048 };

struct sensor {
    char id[SENSOR_ID_SIZE]; /* its name and number: a renumbered sensor is a new one */
    bool last_resort; /* it says little about the chip, and is listed as no better one answered */
    double celsius;   /* NaN for one that gives a state or a count instead */
    /* Each is 0 if the sensor has none. */
    double throttle_celsius;  /* the kernel starts to slow the chip */
    double limit_celsius;     /* TjMax: the chip slows itself, and keeps working */
    double shutdown_celsius;  /* the kernel powers off */
    enum thermal_state state; /* for one that gives it directly */
    double throttle_count;    /* for one that counts events; otherwise NaN */
};

/* A field that the system does not tell is 0 or empty. */
struct power {
    enum { SUPPLY_UNKNOWN, SUPPLY_MAINS, SUPPLY_BATTERY } supply;
    char profile[32];
    size_t policy_count;
    uint16_t ceilings_mhz[POLICIES_MAX]; /* by the number of the cpufreq policy */
};

struct conditions {
    struct sensor sensors[SENSORS_MAX]; /* only those that gave a sane reading */
    size_t sensor_count;
    struct power power;
};

/* Reads a small file like file_read_text(). The caller supplies it, to see which file hangs. */
struct sensor_reader {
    bool (*read)(void *context, const char *path, char *out, size_t size);
    void *context;
};

/* Fills zeroed conditions. */
void os_read_conditions(const char *sysfs, const struct sensor_reader *reader,
                        struct conditions *conditions);

/* How long the machine has slept since it booted. */
double os_suspended_s(void);
