#include <stdlib.h>

#include "lib/probes/memory/chase.h"
#include "lib/probes/memory/parts.h"
#include "lib/probes/team.h"

/* A sibling may rest for only a moment, so a private cache's samples are short. */
static const struct {
    double sample_ns, budget_ns;
    bool is_private;
} cares[] = {[CARE_BRIEF] = {100e3, 4e6, false},
             [CARE_LONG] = {500e3, 17e6, false},
             [CARE_PRIVATE] = {10e3, 1e6, true}};

static struct shared_subject subject_of(const char *key, struct kernel kernel, enum care care)
{
    return (struct shared_subject){key, kernel, cares[care].sample_ns, cares[care].budget_ns,
                                   .is_private = cares[care].is_private};
}

/* By the worse end of the error, so that a vague spell does not win by chance. */
double memory_put_time(struct probe *probe, struct estimate ns, const char *key)
{
    const struct figure *best = draft_figure(&probe->report, key);

    if (best && best->value + best->error < ns.value + ns.error)
        return best->value;
    probe_put(probe, ns, "%s", key);
    return ns.value;
}

static void put_rate(struct probe *probe, struct estimate rate, const char *key)
{
    const struct figure *best = draft_figure(&probe->report, key);

    if (!best || best->value - best->error < rate.value - rate.error)
        probe_put(probe, rate, "%s", key);
}

double memory_put_latency(struct measuring_context *measuring, const struct arena *arena,
                          size_t size, enum care care, const char *key)
{
    struct chase chase;
    const struct cache *caches = measuring->kind->caches;
    struct shared_subject subject = subject_of(
        key, chase_prepare(&chase, arena->base, size, caches[CACHE_L1D].line_bytes), care);
    struct estimate load_ns;

    /* Short samples end before other tenants have pushed the lines out again. */
    if (size <= caches[CACHE_L3].size_bytes / 2) {
        subject.sample_ns = fmin(subject.sample_ns, cares[CARE_BRIEF].sample_ns);
        subject.warm = chase_warm;
    }
    return measuring_time(measuring, &subject, &load_ns)
               ? memory_put_time(measuring->probe, load_ns, key)
               : 0;
}

bool memory_time_private(struct measuring_context *measuring, struct kernel kernel, const char *key,
                         struct estimate *step_ns)
{
    struct shared_subject subject = subject_of(key, kernel, CARE_PRIVATE);

    return measuring_time(measuring, &subject, step_ns);
}

/* Two sweeps fill any cache that the set fits. A larger set has only to push out what is there. */
static uint64_t warm_trips(const struct measuring_context *measuring, const struct stream *stream,
                           size_t size, size_t threads)
{
    size_t cache_bytes = arena_cache_bytes(measuring->kind, threads) / size_max(threads, 1);

    if (cache_bytes == 0 || size <= cache_bytes)
        return 2 * stream_lap(stream);
    return stream_lap(stream) * size_min(size, cache_bytes + cache_bytes / 2) / size;
}

static double time_stream(struct measuring_context *measuring, struct kernel kernel, uint64_t warm,
                          enum care care, const char *key)
{
    struct shared_subject subject = subject_of(key, kernel, care);
    struct estimate byte_ns;

    kernel.run(kernel.context, warm);
    if (!measuring_time(measuring, &subject, &byte_ns))
        return 0;
    if (key)
        put_rate(measuring->probe, estimate_rate(1, byte_ns), key);
    return byte_ns.value;
}

double memory_put_bandwidth(struct measuring_context *measuring, enum stream_kind kind, char *base,
                            size_t size, enum care care, const char *key)
{
    struct stream stream;
    struct kernel kernel = stream_prepare(&stream, kind, base, size);

    return time_stream(measuring, kernel, warm_trips(measuring, &stream, size, 1), care, key);
}

void memory_put_bandwidth_all(struct measuring_context *measuring, const struct cores *cores,
                              enum stream_kind kind, char *base, size_t size, const char *key)
{
    size_t threads = probe_team_size(measuring->probe, cores);
    struct stream *streams = aligned_alloc(_Alignof(struct stream), threads * sizeof *streams);
    probed_error failure = {.message = "out of memory"};
    struct team *team = streams ? team_open(cores, threads, &failure) : NULL;

    if (team) {
        struct kernel each = {0};

        size -= size % (2 * (size_t)STREAM_CHUNK_BYTES);
        for (size_t i = threads; i-- > 0;)
            each = stream_prepare(&streams[i], kind, base + i * size, size);
        time_stream(measuring, team_kernel(team, each, sizeof *streams),
                    warm_trips(measuring, streams, size, threads), CARE_LONG, key);
    } else {
        probe_put_gap(measuring->probe, GAP_FAILED, failure.message, "%s", key);
    }
    team_close(team);
    free(streams);
}
