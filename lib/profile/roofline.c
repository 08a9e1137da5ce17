#include "lib/profile/roofline.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"

static const char *const levels[] = {"l1d", "l2", "l3"};
static const char *const types[] = {"f32", "f64", "f16", "bf16", "i8", "i32"};

enum { THREADS_MAX = 4096 };

struct query {
    const struct profile *profile;
    const char *device;
    double threads;
};

/* Not fmin(): libprobed links no libm. */
static double lesser(double a, double b)
{
    return a < b ? a : b;
}

/* The value of device.subject.property, or 0. */
static double lookup(const struct query *query, const char *device, const char *subject,
                     const char *property)
{
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.%s.%s", device, subject, property);
    return profile_value(query->profile, key, 0);
}

/* Each thread adds the rate under the key, up to the rate of all cores if that was measured. */
static bool scale(const struct query *query, const char *key, double all, double *rate,
                  probed_error *error)
{
    double one = profile_value(query->profile, key, 0);

    if (!(one > 0)) {
        profile_explain(query->profile, key, error);
        return false;
    }
    *rate =
        query->threads > 1 && all > 0 ? lesser(query->threads * one, all) : query->threads * one;
    return true;
}

/* A matrix unit's types name the input and the sum, as in "f16_f32". */
static bool is_matrix_type(const char *type)
{
    return strchr(type, '_') != NULL;
}

static bool compute_ceiling(const struct query *query, const char *type, double *rate,
                            probed_error *error)
{
    char subject[KEY_SIZE];
    char key[KEY_SIZE];

    text_format(subject, sizeof subject, "%s.%s", is_matrix_type(type) ? "matrix" : "simd", type);
    text_format(key, sizeof key, "%s.%s.peak", query->device, subject);

    /* Cores may share a matrix unit, so without a measurement more of them add nothing. */
    double all = lookup(query, query->device, subject, "peak_all");
    return scale(query, key,
                 all == 0 && is_matrix_type(type) ? profile_value(query->profile, key, 0) : all,
                 rate, error);
}

/* How many caches of a level the threads are spread over. */
static double instances(const struct query *query, const char *level)
{
    double sharers = lookup(query, query->device, level, "shared_by");
    double count = 1;

    while (count < query->threads && count * sharers < query->threads)
        count++;
    return count;
}

static double all_nodes_bandwidth(const struct query *query)
{
    char device[DEVICE_SIZE];
    double sum = 0;

    for (size_t node = 0;; node++) {
        key_name_device(device, "mem", node);
        double rate = lookup(query, device, "read", "bandwidth_all");
        if (!(rate > 0))
            return sum;
        sum += rate;
    }
}

static bool memory_ceiling(const struct query *query, double working_set, double *rate,
                           const char **bound, probed_error *error)
{
    char key[KEY_SIZE];

    for (size_t i = 0; i < COUNT(levels); i++) {
        double usable = lookup(query, query->device, levels[i], "usable");

        if (working_set <= usable * instances(query, levels[i])) {
            *bound = levels[i];
            text_format(key, sizeof key, "%s.%s.read.bandwidth", query->device, levels[i]);
            return scale(query, key, lookup(query, query->device, levels[i], "read.bandwidth_all"),
                         rate, error);
        }
    }
    *bound = "mem";
    return scale(query, "mem.read.bandwidth", all_nodes_bandwidth(query), rate, error);
}

static bool is_amount(double value)
{
    return value >= 0 && isfinite(value);
}

static bool check_work(const probed_work *work, const char *type, const char *device,
                       probed_error *error)
{
    if (!is_amount(work->flops) || !is_amount(work->bytes) || !is_amount(work->working_set) ||
        !is_amount(work->host_to_device) || !is_amount(work->device_to_host))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "flops, bytes, working_set and the copies are numbers from 0");
    if (work->flops == 0 && work->bytes == 0)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "there is no work: give flops, bytes or both");
    if (text_index(type, types, COUNT(types)) < 0 && !is_matrix_type(type))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "no type \"%s\"; there are f32, f64, f16, bf16, i8, i32, and matrix types such "
                    "as f16_f32",
                    type);
    if (!key_is_valid(device) || *key_rest(device) ||
        !(key_in_class(device, "cpu") || key_in_class(device, "gpu")))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "no device \"%s\"; they are named cpu, cpu:1, gpu and so on", device);
    return key_in_class(device, "gpu") || work->host_to_device + work->device_to_host == 0 ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "copies to and from a device need a GPU as device");
}

static bool predict_cpu(struct query query, const probed_work *work, const char *type,
                        probed_prediction *prediction, probed_error *error)
{
    const char *level = "";
    double gflops = INFINITY;
    double bandwidth = INFINITY;
    double cores = lookup(&query, query.device, "cores", "usable");

    query.threads = lesser(query.threads, cores >= 1 ? lesser(cores, THREADS_MAX) : 1);
    if ((work->flops > 0 && !compute_ceiling(&query, type, &gflops, error)) ||
        (work->bytes > 0 &&
         !memory_ceiling(&query, work->working_set > 0 ? work->working_set : work->bytes,
                         &bandwidth, &level, error)))
        return false;

    double compute_ns = work->flops / gflops;
    double memory_ns = work->bytes / bandwidth;
    double ns = compute_ns >= memory_ns ? compute_ns : memory_ns;
    *prediction = (probed_prediction){.seconds = ns / 1e9,
                                      .gflops = work->flops / ns,
                                      .bound = compute_ns >= memory_ns ? "compute" : level};
    return true;
}

/* Adds the time for an amount at one of the device's rates, which no work at all does not need. */
static bool add_time(const struct query *query, const char *name, double amount, double *ns,
                     probed_error *error)
{
    char key[KEY_SIZE];
    double rate = INFINITY;

    text_format(key, sizeof key, "%s.%s", query->device, name);
    if (amount > 0 && !scale(query, key, 0, &rate, error))
        return false;
    *ns += amount / rate;
    return true;
}

/* A CPU that lacks the type does the work in the one that it sums in, or else in f32. */
static double seconds_on_cpu(const struct profile *profile, const probed_work *work,
                             const char *type)
{
    const char *choices[] = {type, text_starts(type, "i8")    ? "i8"
                                   : text_starts(type, "f64") ? "f64"
                                                              : "f32"};
    probed_prediction prediction;

    for (size_t i = 0; i < COUNT(choices); i++)
        if (predict_cpu((struct query){profile, "cpu", THREADS_MAX}, work, choices[i], &prediction,
                        NULL))
            return prediction.seconds;
    return 0;
}

/* The copies, the launch and the kernel follow each other. */
static bool predict_gpu(const struct query *query, const probed_work *work, const char *type,
                        probed_prediction *prediction, probed_error *error)
{
    double compute_ns = 0, memory_ns = 0, transfer_ns = 0, launch_ns = 0;
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s%s.peak", is_matrix_type(type) ? "matrix." : "", type);
    if (!add_time(query, key, work->flops, &compute_ns, error) ||
        !add_time(query, "read.bandwidth", work->bytes, &memory_ns, error) ||
        !add_time(query, "host_to_device.bandwidth", work->host_to_device, &transfer_ns, error) ||
        !add_time(query, "device_to_host.bandwidth", work->device_to_host, &transfer_ns, error))
        return false;
    text_format(key, sizeof key, "%s.launch.latency_ns", query->device);
    if (!scale(query, key, 0, &launch_ns, error))
        return false;

    double kernel_ns = compute_ns >= memory_ns ? compute_ns : memory_ns;
    double ns = launch_ns + transfer_ns + kernel_ns;
    double cpu_ns = 1e9 * seconds_on_cpu(query->profile, work, type);
    double saved_ns = cpu_ns - transfer_ns - kernel_ns;
    *prediction = (probed_prediction){.seconds = ns / 1e9,
                                      .gflops = work->flops / ns,
                                      .bound = compute_ns >= memory_ns ? "compute" : "mem",
                                      .cpu_seconds = cpu_ns / 1e9,
                                      .break_even = saved_ns > 0 ? launch_ns / saved_ns : 0,
                                      .offload_pays = ns < cpu_ns};
    if (launch_ns > kernel_ns || transfer_ns > kernel_ns)
        prediction->bound = launch_ns > transfer_ns ? "launch" : "transfer";
    return true;
}

/* Amounts and rates that are each a number can still overflow together. */
static bool check_prediction(const probed_prediction *prediction, probed_error *error)
{
    return (prediction->seconds > 0 && is_amount(prediction->seconds) &&
            is_amount(prediction->gflops) && is_amount(prediction->cpu_seconds) &&
            is_amount(prediction->break_even)) ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "the work is too large or too small to be timed");
}

bool roofline_predict(const struct profile *profile, const probed_work *work,
                      probed_prediction *prediction, probed_error *error)
{
    const char *type = work->type ? work->type : "f32";
    struct query query = {profile, work->device ? work->device : "cpu", 1};

    if (!check_work(work, type, query.device, error))
        return false;
    if (key_in_class(query.device, "gpu"))
        return predict_gpu(&query, work, type, prediction, error) &&
               check_prediction(prediction, error);
    query.threads = work->threads ? work->threads : 1;
    return predict_cpu(query, work, type, prediction, error) && check_prediction(prediction, error);
}
