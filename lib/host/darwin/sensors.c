/* Temperatures need private interfaces, so the system's own verdict on heat stands in for them. */
#include "lib/host/sensors.h"

#include <dlfcn.h>
#include <mach/mach_time.h>
#include <math.h>
#include <pthread.h>

#include "lib/base/text.h"

/* From notify.h, which only Apple's SDK has. They return 0 on success. */
uint32_t notify_register_check(const char *name, int *token);
uint32_t notify_get_state(int token, uint64_t *state);
uint32_t notify_cancel(int token);

/* IOKit's kIOPSTimeRemainingUnlimited. */
static const double UNLIMITED_S = -2;

/* By macOS's level: nominal, moderate, heavy, trapping, sleeping. */
static const enum thermal_state pressures[] = {THERMAL_NOMINAL, THERMAL_WARM, THERMAL_HOT,
                                               THERMAL_CRITICAL, THERMAL_CRITICAL};

static double (*time_remaining_s)(void);

static bool read_state(const char *name, uint64_t *state)
{
    int token;

    if (notify_register_check(name, &token) != 0)
        return false;
    bool ok = notify_get_state(token, state) == 0;
    notify_cancel(token);
    return ok;
}

static void read_pressure(struct conditions *conditions)
{
    uint64_t level;

    if (!read_state("com.apple.system.thermalpressurelevel", &level) || level >= COUNT(pressures))
        return;
    struct sensor *sensor = &conditions->sensors[conditions->sensor_count++];
    *sensor = (struct sensor){.celsius = NAN, .state = pressures[level], .throttle_count = NAN};
    text_copy(sensor->id, sizeof sensor->id, "thermal pressure");
}

/* At run time, so that building needs no framework. It stays loaded. */
static void load_iokit(void)
{
    void *iokit =
        dlopen("/System/Library/Frameworks/IOKit.framework/IOKit", RTLD_LAZY | RTLD_LOCAL);

    if (iokit)
        time_remaining_s = (double (*)(void))dlsym(iokit, "IOPSGetTimeRemainingEstimate");
}

static void read_power(struct power *power)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint64_t low;

    pthread_once(&once, load_iokit);
    if (time_remaining_s)
        power->supply = time_remaining_s() == UNLIMITED_S ? SUPPLY_MAINS : SUPPLY_BATTERY;
    if (read_state("com.apple.system.lowpowermode", &low))
        text_copy(power->profile, sizeof power->profile, low ? "low-power" : "balanced");
}

void os_read_conditions(const char *sysfs, const struct sensor_reader *reader,
                        struct conditions *conditions)
{
    (void)sysfs;
    (void)reader;
    read_pressure(conditions);
    read_power(&conditions->power);
}

double os_suspended_s(void)
{
    mach_timebase_info_data_t tick_ns;

    if (mach_timebase_info(&tick_ns) != KERN_SUCCESS)
        return 0;

    /* In this order, being preempted between the two makes the result lower, never higher. */
    uint64_t with_sleep = mach_continuous_time();
    uint64_t awake = mach_absolute_time();
    return with_sleep > awake ? (double)(with_sleep - awake) * tick_ns.numer / tick_ns.denom / 1e9
                              : 0;
}
