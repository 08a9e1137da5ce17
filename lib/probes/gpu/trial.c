#include "lib/probes/gpu/trial.h"

#include <math.h>
#include <unistd.h>

#include "lib/base/random.h"
#include "lib/probes/gpu/scaling.h"

/* Long against a launch's cost, which for a CPU includes waking its threads. */
static const double TARGET_S = 0.002, SOFTWARE_TARGET_S = 0.008;
static const double WARM_UP_S = 0.1;

/*
 * Until the device is full, more groups take no more time than one. So a dispatch must also be long
 * against the smallest, which covers a driver whose timestamps add much.
 */
enum { TIMES_THE_SMALLEST = 16 };

/* Trips go 4, 7, 13, 25...: never a multiple of the kernels' periods, which would hide them. */
enum { TRIPS_FIRST = 4, TRIPS_USUAL = 385 };
enum { UNITS_ASSUMED = 128 };
enum { GROUPS_PER_UNIT = 8 }; /* enough to hide latency on every GPU */

/* Below this, a thread's start and end take over a quarter of the time. */
static const double LOOP_RATIO_MIN = 3;

/* A noisy time gets at least this many samples. */
enum { NOISY_SAMPLES = 14 };
static const double NOISY_ERROR = 0.1;

static void start(struct trial *trial, struct device *device)
{
    const struct gpu_limits *limits = &device->limits;
    bool software = device->kind == GPU_SOFTWARE;

    *trial = (struct trial){.device = device,
                            .target_s = software ? SOFTWARE_TARGET_S : TARGET_S,
                            .group_size = software ? 64 : 256,
                            .trips_max = TRIPS_MAX,
                            .units = limits->units};
    /* Too few would let a slow kernel reach its time on a device that is mostly idle. */
    if (!trial->units && software)
        trial->units = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    else if (!trial->units)
        trial->units = UNITS_ASSUMED;
    while (limits->group_size && trial->group_size > limits->group_size)
        trial->group_size /= 2;
}

static void limit_threads(struct trial *trial, size_t threads)
{
    trial->groups_max = (unsigned)(size_min(threads, THREADS_MAX) / trial->group_size);
    if (trial->device->limits.groups)
        trial->groups_max = (unsigned)size_min(trial->groups_max, trial->device->limits.groups);
}

static bool has_types(const struct gpu_limits *limits, const struct program *program,
                      probed_error *error)
{
    if (!limits->has_f16 && program_uses_type(program, GPU_F16))
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the device has no f16");
    return limits->has_f64 || !program_uses_type(program, GPU_F64) ||
           FAIL(error, PROBED_ERROR_UNAVAILABLE, "the device has no f64");
}

bool trial_prepare(struct trial *trial, struct device *device, const struct kernel_spec *kernel,
                   struct shape shape, probed_error *error)
{
    start(trial, device);
    trial->work = kernel->per_step * kernel->build(&trial->program, kernel, shape);
    for (size_t i = 0; i < COUNT(kernel->constants); i++)
        trial->arguments[ARGUMENT_CONSTANTS + i] = kernel->constants[i];
    trial->arguments[ARGUMENT_BULK_WORDS] = (uint32_t)(device->bulk_bytes / sizeof(uint32_t));
    if (!has_types(&device->limits, &trial->program, error) ||
        !(trial->kernel =
              device->api->compile(device->driver, &trial->program, &trial->group_size, error)))
        return false;

    limit_threads(trial, THREADS_MAX);
    if (kernel->space == SPACE_BULK) {
        /* It should cover all of the bulk memory, however fast that is. */
        limit_threads(trial, device->bulk_bytes / (size_t)(trial->work * STREAM_TRIPS));
        trial->trips_max = STREAM_TRIPS;
        trial->target_s = TRIAL_LONGEST_S;
        trial->units = 1;
    }
    return true;
}

bool trial_prepare_matrix(struct trial *trial, struct device *device,
                          const struct matrix_form *form, probed_error *error)
{
    start(trial, device);
    trial->form = form;
    trial->work = 2.0 * form->m * form->n * form->k * form->chains * form->steps / form->team;
    trial->group_size = form->group_size;
    limit_threads(trial, THREADS_MAX);
    trial->kernel = device->api->compile_matrix(device->driver, form, error);
    return trial->kernel != NULL;
}

static bool dispatch(struct trial *trial, unsigned groups, unsigned trips, double *seconds,
                     probed_error *error)
{
    trial->arguments[ARGUMENT_TRIPS] = trips;
    trial->arguments[ARGUMENT_SALT] = ++trial->device->salt;
    if (trial->form)
        trial->arguments[ARGUMENT_CONSTANTS] = 1 + trial->device->salt % 2;
    return device_run(trial->device, trial->kernel, groups, trial->arguments, seconds, error);
}

static struct answer expect(const struct trial *trial, uint32_t thread)
{
    const struct matrix_form *form = trial->form;
    struct answer answer = {.offset_bytes = thread * sizeof(uint32_t),
                            .size_bytes = sizeof(uint32_t)};

    if (!form)
        return program_evaluate(&trial->program, trial->arguments, thread);
    for (unsigned chain = 0; chain < form->chains; chain++)
        answer.words[0] += chain + trial->arguments[ARGUMENT_TRIPS] * form->steps * form->k *
                                       trial->arguments[ARGUMENT_CONSTANTS];
    return answer;
}

/* Of the last dispatch: the ends of the grid, and a thread between them. */
static bool check_output(struct trial *trial, unsigned groups, probed_error *error)
{
    uint32_t count = groups * trial->group_size;
    uint32_t threads[] = {0, memory_word(SPACE_TABLE, trial->device->salt) % count, count - 1};

    for (size_t i = 0; i < COUNT(threads); i++) {
        struct answer answer = expect(trial, threads[i]);

        if (!device_check(trial->device, &answer, error))
            return false;
    }
    return true;
}

bool trial_check(struct trial *trial, unsigned groups, unsigned trips, probed_error *error)
{
    double seconds;

    return dispatch(trial, groups, trips, &seconds, error) && check_output(trial, groups, error);
}

/* Fills the device, lengthens the loop until its set-up is negligible, then does both. */
static bool double_size(struct trial *trial)
{
    unsigned groups = trial->groups < trial->units
                          ? (unsigned)size_min(2 * trial->groups, trial->units)
                          : 2 * trial->groups;
    bool filled = trial->groups >= GROUPS_PER_UNIT * trial->units;
    bool wider = groups <= trial->groups_max;
    bool longer = 2 * trial->trips - 1 <= trial->trips_max;

    if (longer && (!wider || (filled && trial->trips < TRIPS_USUAL)))
        trial->trips = 2 * trial->trips - 1;
    else if (wider)
        trial->groups = groups;
    return wider || longer;
}

/* Lowers trial->seconds to the time of one more dispatch, if that is less. */
static bool time_again(struct trial *trial, double *seconds, probed_error *error)
{
    if (!dispatch(trial, trial->groups, trial->trips, seconds, error))
        return false;
    trial->seconds = fmin(trial->seconds, *seconds);
    return true;
}

static bool grow(struct trial *trial, probed_error *error)
{
    double seconds;

    do {
        trial->seconds = INFINITY;
        /* One slow dispatch may be another program's doing. */
        for (int tries = 0; tries < 2 && trial->seconds >= trial->target_s; tries++)
            if (!time_again(trial, &seconds, error))
                return false;
        /* A clock that stands still says nothing about when to stop. */
        if (trial->seconds == 0 && trial->groups >= GROUPS_PER_UNIT * trial->units)
            return FAIL(error, PROBED_ERROR_DAMAGED, "the device's clock gave no valid time");
    } while (trial->seconds < trial->target_s && double_size(trial));
    return true;
}

bool trial_grow(struct trial *trial, probed_error *error)
{
    double seconds = 0;

    /* Some drivers compile during the first dispatch, so its time is not used. */
    trial->groups = 1;
    trial->trips = TRIPS_FIRST;
    trial->seconds = INFINITY;
    if (!trial_check(trial, trial->groups, trial->trips, error) ||
        !time_again(trial, &seconds, error) || !time_again(trial, &seconds, error))
        return false;
    trial->target_s =
        fmin(fmax(trial->target_s, TIMES_THE_SMALLEST * trial->seconds), TRIAL_LONGEST_S);
    if (!grow(trial, error))
        return false;
    if (trial->device->warm)
        return time_again(trial, &seconds, error);

    double busy_s = 0;
    while (busy_s < WARM_UP_S) {
        if (!time_again(trial, &seconds, error))
            return false;
        busy_s += fmax(seconds, trial->target_s);
    }
    trial->device->warm = true;
    return grow(trial, error);
}

static double total_work(const struct trial *trial)
{
    return trial->work * trial->trips * trial->groups * trial->group_size / 1e9;
}

double trial_rough_rate(const struct trial *trial)
{
    return total_work(trial) / trial->seconds;
}

bool trial_typical_time(double *seconds, size_t count, struct estimate *time, probed_error *error)
{
    estimate_sort(seconds, count);
    if (!(seconds[0] > 0))
        return FAIL(error, PROBED_ERROR_DAMAGED, "the device's clock gave no valid time");

    /* The lower quartile. The bound reaches to the fastest sample, and to the median. */
    time->value = seconds[count / 4];
    time->error = fmax(time->value - seconds[0], seconds[count / 2] - time->value);
    time->noisy = time->error > NOISY_ERROR * time->value;
    return true;
}

/* A thread's start and end can outweigh a short loop. This keeps the work, in fewer threads. */
static bool trade_groups_for_trips(struct trial *trial)
{
    if (trial->groups < 2 || 2 * trial->trips - 1 > trial->trips_max)
        return false;
    trial->groups /= 2;
    trial->trips = 2 * trial->trips - 1;
    return true;
}

static bool time_pair(struct trial *trial, bool full_first, struct scaling_pair *pair,
                      probed_error *error)
{
    unsigned brief = (unsigned)size_max(1, trial->trips / SCALING_BRIEF_FRACTION);

    return (full_first || dispatch(trial, trial->groups, brief, &pair->brief_s, error)) &&
           dispatch(trial, trial->groups, trial->trips, &pair->full_s, error) &&
           (!full_first || dispatch(trial, trial->groups, brief, &pair->brief_s, error));
}

/* These times only choose the size, and have no say in whether the kernel is accepted. */
static bool lengthen_loop(struct trial *trial, probed_error *error)
{
    struct scaling_pair pairs[3];

    for (;;) {
        size_t count = 0;

        do
            if (!time_pair(trial, false, &pairs[count++], error))
                return false;
        while (count < COUNT(pairs) && scaling_ratio(pairs, count) < LOOP_RATIO_MIN);
        if (scaling_ratio(pairs, count) >= LOOP_RATIO_MIN || !trade_groups_for_trips(trial))
            return check_output(trial, trial->groups, error);
    }
}

bool trial_measure(struct trial *trial, struct estimate *rate, probed_error *error)
{
    struct scaling_pair pairs[SCALING_PAIRS_MAX];
    double full_s[SCALING_PAIRS_MAX];
    enum scaling scaling = SCALING_UNDECIDED;
    struct estimate time = {0};
    uint64_t random = trial->device->salt;
    size_t count = 0;

    if (!lengthen_loop(trial, error))
        return false;
    while (scaling == SCALING_UNDECIDED ||
           (scaling == SCALING_GROWS && time.noisy && count < NOISY_SAMPLES)) {
        if (!time_pair(trial, random_unit(&random) < 0.5, &pairs[count], error))
            return false;
        full_s[count] = pairs[count].full_s;
        if (!trial_typical_time(full_s, ++count, &time, error))
            return false;
        if (scaling == SCALING_UNDECIDED)
            scaling = scaling_judge(pairs, count);
    }
    *rate = estimate_rate(total_work(trial), time);
    return scaling == SCALING_GROWS ||
           FAIL(error, PROBED_ERROR_LIMIT,
                "its time does not grow steadily with its trips (%.2f times as long for %u as for "
                "%zu): the loop was optimised away, or the device is too busy",
                scaling_ratio(pairs, count), trial->trips,
                size_max(1, trial->trips / SCALING_BRIEF_FRACTION));
}
