#include "lib/profile/metric.h"

#define STABLE true
#define LIVE false

/* The first match wins. A key's unit never changes once it is released. */
/* clang-format off */
static const struct metric metrics[] = {
    {"cpu", "tick.frequency", "GHz", LIVE, ROUND_DIGITS, 1e-6, 100, "rate of the counter that times the probes"},
    {"cpu", "tick.resolution_ns", "ns", LIVE, ROUND_DIGITS, 0.01, 1e7, "smallest step that the counter really takes"},
    {"cpu", "clock.current", "GHz", LIVE, ROUND_DIGITS, 0.001, 20, "the core's real clock"},
    {"cpu", "clock.max", "GHz", LIVE, ROUND_DIGITS, 0.001, 20, "the highest clock that the system claims"},
    {"cpu", "issue.width", "count", STABLE, ROUND_CYCLES, 0.01, 64, "no-ops a cycle, with the core to ourselves"},
    {"cpu", "issue.instructions", "count", STABLE, ROUND_WHOLE, 1, 64, "real instructions a cycle, of mixed kinds"},
    {"cpu", "feature.*.present", "bool", STABLE, ROUND_WHOLE, 0, 1, "1 if both the CPU and the OS enable it"},
    {"cpu", "cores.quota", "count", LIVE, ROUND_DIGITS, 1e-6, 1e6, "cores' worth of time that the cgroup allows"},
    {"cpu", "cores.usable", "count", LIVE, ROUND_WHOLE, 1, 1e5, "cores within the quota, as the _all figures use"},
    {"cpu", "threads.per_core", "count", STABLE, ROUND_WHOLE, 1, 64, "hardware threads of a core"},
    {"cpu", "*.count", "count", STABLE, ROUND_WHOLE, 1, 1e5, "how many of them the daemon may use"},

    {"cpu", "simd.*.per_cycle", "ops/cycle", STABLE, ROUND_DIGITS, 0.01, 1e4, "what one core's multiply-add units allow"},
    {"cpu", "simd.i8.peak*", "GOPS", LIVE, ROUND_DIGITS, 0.001, 1e7, "multiply-add peak"},
    {"cpu", "simd.*.peak*", "GFLOPS", LIVE, ROUND_DIGITS, 0.001, 1e7, "multiply-add peak"},

    {"cpu", "*.i*_i*.peak*", "GOPS", LIVE, ROUND_DIGITS, 1e-6, 1e8, "a matrix unit's peak, by input and sum type"},
    {"cpu", "*f*_*f*.peak*", "GFLOPS", LIVE, ROUND_DIGITS, 1e-6, 1e8, "a matrix unit's peak, by input and sum type"},
    {"cpu", "*.accumulators", "count", LIVE, ROUND_WHOLE, 1, 64, "the fewest with which one thread reaches the peak"},
    {"cpu", "*.threads", "count", LIVE, ROUND_WHOLE, 1, 1e5, "the fewest that reach the peak of all cores"},
    {"cpu", "*.generation", "count", LIVE, ROUND_WHOLE, 1, 99, "which generation the matrix unit behaves as"},

    {"cpu", "l*.size", "bytes", STABLE, ROUND_WHOLE, 1, 1e12, "the cache's size, as the system claims"},
    {"cpu", "l*.line_size", "bytes", STABLE, ROUND_WHOLE, 1, 4096, "the size of its lines"},
    {"cpu", "l*.ways", "count", STABLE, ROUND_WHOLE, 1, 1e6, "its associativity"},
    {"cpu", "l*.shared_by", "count", STABLE, ROUND_WHOLE, 1, 1e5, "our cores that share one instance"},
    {"cpu", "l*.usable", "bytes", LIVE, ROUND_WHOLE, 1024, 1e12, "the largest working set that it really holds"},
    {"cpu", "l3.latency", "cycles", LIVE, ROUND_DIGITS, 0.5, 1e5, "a dependent load that hits it"},
    {"cpu", "*.bandwidth*", "GB/s", LIVE, ROUND_DIGITS, 0.001, 1e6, "reading a working set again and again"},
    {"cpu", "core_to_core.*_ns", "ns", LIVE, ROUND_DIGITS, 0.5, 1e8, "passing a cache line to another core"},
    {"cpu", "thread_wake.latency_ns", "ns", LIVE, ROUND_DIGITS, 10, 1e9, "waking a thread on another core"},
    {"cpu", "*.latency_ns", "ns", LIVE, ROUND_DIGITS, 0.05, 1e5, "a dependent load in a working set"},

    {"cpu", "mispredict.penalty", "cycles", STABLE, ROUND_DIGITS, 0, 1e3, "a mispredicted branch, over a predicted one"},
    {"cpu", "denormal.*.penalty", "cycles", STABLE, ROUND_DIGITS, 0, 1e4, "a multiply of a denormal, over an ordinary one"},
    {"cpu", "*.latency", "cycles", STABLE, ROUND_CYCLES, 0.05, 1e4, "one step of a dependent chain"},
    {"cpu", "*.rthroughput", "cycles", STABLE, ROUND_CYCLES, 0.02, 1e4, "cost of each independent instruction"},
    {"cpu", "*.ratio", "add=100", STABLE, ROUND_WHOLE, 5, 1e6, "latency against a 64-bit add"},
    {"cpu", "*.chains", "count", STABLE, ROUND_WHOLE, 1, 1e3, "independent chains that saturate the unit"},

    {"mem", "*.count", "count", STABLE, ROUND_WHOLE, 1, 1e5, "how many of them the daemon may use"},
    {"mem", "node.size", "bytes", LIVE, ROUND_WHOLE, 1, 1e15, "the node's memory"},
    {"mem", "latency_ns", "ns", LIVE, ROUND_DIGITS, 1, 1e5, "a dependent load from main memory"},
    {"mem", "*.bandwidth*", "GB/s", LIVE, ROUND_DIGITS, 0.001, 1e5, "bytes read plus bytes written"},
    {"mem", "nontemporal.threshold", "bytes", LIVE, ROUND_WHOLE, 1024, 1e12, "the copy from which non-temporal stores win"},
    {"mem", "read_*_ns", "ns", LIVE, ROUND_DIGITS, 1, 1e9, "reading a buffer of that size once"},

    {"gpu", "*.rate", "Gop/s", LIVE, ROUND_DIGITS, 1e-6, 1e7, "steps of the named kernel"},
    {"gpu", "i32.peak", "GOPS", LIVE, ROUND_DIGITS, 1e-6, 1e7, "multiply-add peak"},
    {"gpu", "matrix.i*.peak", "GOPS", LIVE, ROUND_DIGITS, 1e-6, 1e8, "the matrix peak, by input and sum type"},
    {"gpu", "matrix.*.peak", "GFLOPS", LIVE, ROUND_DIGITS, 1e-6, 1e8, "the matrix peak, by input and sum type"},
    {"gpu", "f*.peak", "GFLOPS", LIVE, ROUND_DIGITS, 1e-6, 1e7, "multiply-add peak"},
    {"gpu", "*_to_*.bandwidth", "GB/s", LIVE, ROUND_DIGITS, 0.001, 1e5, "a large copy, with pinned host memory"},
    {"gpu", "*.bandwidth", "GB/s", LIVE, ROUND_DIGITS, 0.001, 1e6, "bytes of device memory read plus bytes written"},
    {"gpu", "launch.latency_ns", "ns", LIVE, ROUND_DIGITS, 1, 1e10, "launching an empty kernel and waiting for it"},

    {"advice", "vector.bits", "bits", STABLE, ROUND_WHOLE, 64, 2048, "the vector width to prefer"},
    {"advice", "reduction.*.accumulators", "count", STABLE, ROUND_WHOLE, 1, 64, "vector accumulators for a long reduction"},
    {"advice", "reduction.*.min_trips", "count", STABLE, ROUND_WHOLE, 0, 1e6, "the elements from which they pay"},
    {"advice", "reduction.*.min_trips_scalar_tail", "count", STABLE, ROUND_WHOLE, 0, 1e6, "the same if the remainder is not vectorised"},
    {"advice", "gather.pays", "bool", STABLE, ROUND_WHOLE, 0, 1, "1 if a gather beats scalar loads"},
    {"advice", "gather.loses", "bool", STABLE, ROUND_WHOLE, 0, 1, "1 if scalar loads clearly beat every gather"},
    {"advice", "select.mispredict_rate", "fraction", STABLE, ROUND_DIGITS, 0, 1, "the misprediction rate from which select beats a branch"},
    {"advice", "tile.l3.size", "bytes", LIVE, ROUND_WHOLE, 1, 1e12, "one thread's budget for tiles in that cache"},
    {"advice", "tile.l*.size", "bytes", STABLE, ROUND_WHOLE, 1, 1e12, "one thread's budget for tiles in that cache"},
    {"advice", "copy.nontemporal_threshold", "bytes", LIVE, ROUND_WHOLE, 1024, 1e12, "the copy from which to use non-temporal stores"},
    {"advice", "threads.min_work_ns", "ns", LIVE, ROUND_DIGITS, 1, 1e10, "one thread's work from which more threads pay"},
    {"advice", "threads.min_flops", "count", LIVE, ROUND_DIGITS, 1, 1e15, "the same in f32 operations at the peak"},
    {"advice", "threads.saturate_memory", "count", LIVE, ROUND_WHOLE, 1, 1e5, "the threads that saturate a memory node"},
};
/* clang-format on */

const struct metric *metric_find(const char *key)
{
    const char *rest = key_rest(key);

    for (size_t i = 0; i < COUNT(metrics); i++)
        if (key_in_class(key, metrics[i].class) && key_matches(rest, metrics[i].glob))
            return &metrics[i];
    return NULL;
}
