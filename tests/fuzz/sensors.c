/* What sysfs says, and the thermal state and triggers that follow. sysfs.h describes the input. */
#include <math.h>

#include "daemon/thermal/policy.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sysfs.h"

enum {
    READS_MAX = 12,
    POLLS_TO_SETTLE = 30, /* a silent sensor is forgotten, and another takes its place */
};

/* Its directories are real, since they are listed. Its files are only in memory. */
static char sysfs[PATH_SIZE];

struct machine {
    char contents[COUNT(sysfs_files)][64];
    struct conditions conditions;
    struct thermal_policy thermal;
    unsigned polls;
};

static bool read_file(void *context, const char *path, char *out, size_t size)
{
    struct machine *machine = context;

    REQUIRE(text_starts(path, sysfs));
    for (size_t i = 0; i < COUNT(sysfs_files); i++) {
        if (!text_equal(path + strlen(sysfs) + 1, sysfs_files[i].path))
            continue;
        /* Reading a disk's sensor could keep it awake. */
        REQUIRE(!text_ends(path, "/temp1_input") || !text_equal(machine->contents[i - 1], "nvme"));
        text_copy(out, size, machine->contents[i]);
        text_copy(out, size, text_trim(out));
    }
    return *out != '\0';
}

static bool is_plausible(double celsius)
{
    return celsius >= -40 && celsius <= 150;
}

static void read_conditions(struct machine *machine)
{
    struct conditions *seen = &machine->conditions;
    double from[THERMAL_COUNT];

    *seen = (struct conditions){0};
    os_read_conditions(sysfs, &(struct sensor_reader){read_file, machine}, seen);
    for (struct sensor *sensor = seen->sensors; sensor < seen->sensors + seen->sensor_count;
         sensor++) {
        REQUIRE(isnan(sensor->celsius) ? isfinite(sensor->throttle_count)
                                       : is_plausible(sensor->celsius) && sensor->celsius != 0);
        thermal_thresholds(sensor, from);
        REQUIRE(from[THERMAL_WARM] > 0 && from[THERMAL_WARM] < from[THERMAL_HOT] &&
                from[THERMAL_HOT] < from[THERMAL_CRITICAL]);
    }
    REQUIRE(seen->power.ceilings_mhz[0] < 20000 && seen->power.ceilings_mhz[2] == 0);
    REQUIRE(fuzz_is_printable(seen->power.profile, strlen(seen->power.profile), ""));
}

static unsigned poll_once(struct machine *machine)
{
    struct thermal_policy *thermal = &machine->thermal;
    unsigned triggers = thermal_observe(thermal, &machine->conditions, 0, machine->polls++);

    REQUIRE(thermal->state < THERMAL_COUNT);
    REQUIRE(isnan(thermal->celsius) || is_plausible(thermal->celsius));
    REQUIRE(machine->polls > 1 || thermal->state == THERMAL_UNKNOWN); /* one reading is no proof */
    REQUIRE(machine->polls > 3 || triggers == 0);
    return triggers;
}

/* Whatever came before, steady readings start no more runs, and give the state that they show. */
static void settle(struct machine *machine)
{
    const struct conditions *seen = &machine->conditions;
    enum thermal_state least = THERMAL_UNKNOWN, most = THERMAL_UNKNOWN;
    double from[THERMAL_COUNT];

    for (int i = 0; i < POLLS_TO_SETTLE; i++)
        poll_once(machine);
    for (int i = 0; i < 4; i++)
        REQUIRE(poll_once(machine) == 0);
    REQUIRE(!machine->thermal.unsure && !machine->thermal.change_pending);

    for (size_t i = 0; i < seen->sensor_count; i++) {
        thermal_thresholds(&seen->sensors[i], from);
        for (enum thermal_state state = THERMAL_NOMINAL; state < THERMAL_COUNT; state++) {
            double above = state == THERMAL_NOMINAL ? 0 : seen->sensors[i].celsius - from[state];

            least = above >= 0 && state > least ? state : least;
            most = above >= -5 && state > most ? state : most;
        }
    }
    REQUIRE(machine->thermal.state >= least && machine->thermal.state <= most);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    char path[PATH_SIZE];

    (void)argc;
    fuzz_beside(**argv, "sys[*]", sysfs); /* a name that must not be taken for a glob */
    for (size_t i = 0; i < COUNT(sysfs_files); i++) {
        text_format(path, sizeof path, "%s/%s", sysfs, sysfs_files[i].path);
        *strrchr(path, '/') = '\0';
        REQUIRE(file_make_directory(path, NULL));
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct machine machine = {.thermal.poll_interval_s = 1};
    unsigned reads = 0;

    for (size_t at = 0, length; at < size && reads < READS_MAX; at += length + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        size_t file = (size_t)data[at] - 'A';

        length = end ? (size_t)(end - data) - at : size - at;
        if (file < COUNT(sysfs_files)) {
            char *content = machine.contents[file];

            memset(content, 0, sizeof machine.contents[file]);
            memcpy(content, data + at + 1, size_min(length, sizeof machine.contents[file]) - 1);
        } else if (data[at] >= '1' && data[at] <= '9') {
            reads++;
            read_conditions(&machine);
            for (int i = '0'; i < data[at]; i++)
                poll_once(&machine);
        }
    }
    settle(&machine);
    return 0;
}
