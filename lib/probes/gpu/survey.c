#include "lib/probes/gpu/survey.h"

#include <assert.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/probes/gpu/trial.h"

enum { ENTRANTS_MAX = 4 };
static const double CLEAR_GAIN = 1.01; /* a tie is not worth the time */

/* Several ways to compute a figure. The fastest that proves sound gives it. */
struct contest {
    struct trial trials[ENTRANTS_MAX];
    size_t count;
};

/* Where to prepare the trial that may then be entered. */
static struct trial *contest_next(struct contest *contest)
{
    assert(contest->count < ENTRANTS_MAX);
    return &contest->trials[contest->count];
}

static void contest_enter(struct contest *contest, probed_error *error)
{
    if (trial_grow(contest_next(contest), error))
        contest->count++;
}

/*
 * Measures them, most promising first, until none of the rest could win. The first may have been
 * folded, which looks fastest of all, or merely lucky.
 */
static bool contest_finish(struct contest *contest, struct gpu_result *result, probed_error *error)
{
    const struct device *device = contest->trials[0].device;
    struct estimate rate;

    if (contest->count == 0)
        return false;
    *result = (struct gpu_result){0};
    while (contest->count > 0 && !device->lost) {
        struct trial *best = contest->trials;

        for (struct trial *trial = best + 1; trial < contest->trials + contest->count; trial++)
            if (trial_rough_rate(trial) > trial_rough_rate(best))
                best = trial;
        if (trial_rough_rate(best) <= CLEAR_GAIN * result->estimate.value)
            break;
        if (trial_measure(best, &rate, error) && rate.value > result->estimate.value)
            *result = (struct gpu_result){rate, best->form ? best->form->instruction : NULL};
        memmove(best, &contest->trials[--contest->count], sizeof *best);
    }
    return result->estimate.value > 0 && !device->lost;
}

/* Wide vectors would spill a GPU's registers. A CPU behind a language that has them needs them. */
static bool suits(const struct device *device, const struct kernel_spec *kernel, struct shape shape)
{
    enum { GPU_LANES_MAX = 4 };
    bool wants_wide = device->kind == GPU_SOFTWARE && device->limits.lanes > GPU_LANES_MAX;
    bool is_only_shape = !kernel->shapes[1].lanes;

    return is_only_shape || wants_wide == (shape.lanes > GPU_LANES_MAX);
}

bool survey_kernel(struct device *device, const struct kernel_spec *kernel,
                   struct gpu_result *result, probed_error *error)
{
    struct contest contest = {0};

    if (kernel->space == SPACE_BULK &&
        (!device_has_room(device, error) || !device_fill_bulk(device, error)))
        return false;
    for (const struct shape *shape = kernel->shapes; shape->lanes && !device->lost; shape++)
        if (suits(device, kernel, *shape) &&
            trial_prepare(contest_next(&contest), device, kernel, *shape, error))
            contest_enter(&contest, error);
    return contest_finish(&contest, result, error);
}

static const struct matrix_form *form_at(struct device *device, size_t index)
{
    return device->api->matrix_form ? device->api->matrix_form(device->driver, index) : NULL;
}

/* The device's matrix types are numbered as they first appear among its forms. */
static const char *matrix_type(struct device *device, size_t number)
{
    const struct matrix_form *form;

    for (size_t i = 0; (form = form_at(device, i)); i++) {
        size_t first = 0;

        while (!text_equal(form_at(device, first)->type, form->type))
            first++;
        if (first == i && number-- == 0)
            return form->type;
    }
    return NULL;
}

static bool survey_matrix(struct device *device, const char *type, struct gpu_result *result,
                          probed_error *error)
{
    const struct matrix_form *form;
    struct contest contest = {0};

    if (!type)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "no matrix instructions through %s",
                    device->api->name);
    for (size_t i = 0; !device->lost && (form = form_at(device, i)); i++)
        if (text_equal(form->type, type) &&
            trial_prepare_matrix(contest_next(&contest), device, form, error))
            contest_enter(&contest, error);
    return contest_finish(&contest, result, error);
}

/* From asking for a kernel to knowing that it is done, which only the host's clock can see. */
static bool survey_launch(struct device *device, struct gpu_result *result, probed_error *error)
{
    double samples[41];
    double device_s;
    struct trial trial;

    if (!trial_prepare(&trial, device, &gpu_idle_kernel, gpu_idle_kernel.shapes[0], error) ||
        !trial_check(&trial, 1, 1, error))
        return false;
    for (size_t i = 0; i < COUNT(samples); i++) {
        double started_s = clock_monotonic();

        if (!device_run(device, trial.kernel, 1, trial.arguments, &device_s, error))
            return false;
        samples[i] = 1e9 * (clock_monotonic() - started_s);
    }
    result->estimate = estimate_median(samples, COUNT(samples));
    return true;
}

/* What comes back must be what went. */
static bool check_round_trip(struct device *device, size_t bytes, probed_error *error)
{
    size_t last = bytes / sizeof(uint32_t) - 1;
    double seconds;

    device->staging[0] = device->staging[last] = ++device->salt;
    if (!device_copy(device, HOST_TO_DEVICE, BUFFER_BULK, 0, bytes, &seconds, error))
        return false;
    device->staging[0] = device->staging[last] = 0;
    return device_copy(device, DEVICE_TO_HOST, BUFFER_BULK, 0, bytes, &seconds, error) &&
           ((device->staging[0] == device->salt && device->staging[last] == device->salt) ||
            FAIL(error, PROBED_ERROR_DAMAGED, "a copy came back changed"));
}

static bool survey_transfer(struct device *device, enum gpu_direction direction,
                            struct gpu_result *result, probed_error *error)
{
    double samples[7] = {0};
    size_t bytes = MIB / 2;
    struct estimate time;

    if (!device_has_room(device, error))
        return false;
    device_fill_staging(device);
    while (bytes < device->staging_bytes && samples[0] < TRIAL_LONGEST_S)
        if (!device_copy(device, HOST_TO_DEVICE, BUFFER_BULK, 0, bytes *= 2, samples, error))
            return false;
    if (!check_round_trip(device, bytes, error))
        return false;
    for (size_t i = 0; i < COUNT(samples); i++)
        if (!device_copy(device, direction, BUFFER_BULK, 0, bytes, &samples[i], error))
            return false;
    if (!trial_typical_time(samples, COUNT(samples), &time, error))
        return false;
    result->estimate = estimate_rate((double)bytes / 1e9, time);
    return true;
}

/* The tasks after the kernels. The matrix types come last, since their number varies. */
enum { TASK_UPLOAD, TASK_DOWNLOAD, TASK_LAUNCH, TASK_MATRIX };

bool survey_key(struct device *device, size_t task, char key[KEY_SIZE])
{
    static const char *const keys[] = {[TASK_UPLOAD] = "host_to_device.bandwidth",
                                       [TASK_DOWNLOAD] = "device_to_host.bandwidth",
                                       [TASK_LAUNCH] = "launch.latency_ns",
                                       [TASK_MATRIX] = "matrix"};

    if (task < gpu_kernel_count)
        return text_copy(key, KEY_SIZE, gpu_kernels[task].key);
    task -= gpu_kernel_count;

    const char *type = task >= TASK_MATRIX ? matrix_type(device, task - TASK_MATRIX) : NULL;
    if (type)
        return text_format(key, KEY_SIZE, "matrix.%s.peak", type);
    return task < COUNT(keys) && text_copy(key, KEY_SIZE, keys[task]);
}

bool survey_run(struct device *device, size_t task, struct gpu_result *result, probed_error *error)
{
    if (task < gpu_kernel_count)
        return survey_kernel(device, &gpu_kernels[task], result, error);
    task -= gpu_kernel_count;
    if (task >= TASK_MATRIX)
        return survey_matrix(device, matrix_type(device, task - TASK_MATRIX), result, error);
    if (task == TASK_LAUNCH)
        return survey_launch(device, result, error);
    return survey_transfer(device, task == TASK_UPLOAD ? HOST_TO_DEVICE : DEVICE_TO_HOST, result,
                           error);
}
