#include <stdlib.h>

#include "lib/probes/memory/chase.h"
#include "lib/probes/memory/parts.h"
#include "lib/probes/team.h"

static const struct {
    double sample_ns, budget_ns;
} cares[] = {[CARE_BRIEF] = {100e3, 4e6}, [CARE_LONG] = {1e6, 50e6}};

/* Two sweeps fill any cache that the set fits, and one is enough for a set that fits none. */
static uint64_t warm_trips(const struct measuring_context *measuring, const struct stream *stream,
                           size_t size)
{
    size_t cache_bytes = arena_cache_bytes(measuring->kind, 1);

    return stream_lap(stream) * (cache_bytes > 0 && size > cache_bytes ? 1 : 2);
}

double memory_put_latency(struct measuring_context *measuring, const struct arena *arena,
                          size_t size, enum care care, const char *key)
{
    struct chase chase;
    const struct cache *caches = measuring->kind->caches;
    bool fits = size <= caches[CACHE_L3].size_bytes / 2;

    /* Short samples end before other tenants have pushed the lines out again. */
    const struct shared_subject subject = {
        .key = key,
        .kernel = chase_prepare(&chase, arena->base, size, caches[CACHE_L1D].line_bytes),
        .sample_ns = cares[fits ? CARE_BRIEF : care].sample_ns,
        .budget_ns = cares[care].budget_ns,
        .warm = fits ? chase_warm : NULL};
    struct estimate load_ns;

    if (!measuring_time(measuring, &subject, &load_ns))
        return 0;
    probe_put(measuring->probe, load_ns, "%s", key);
    return load_ns.value;
}

static double put_rate(struct measuring_context *measuring, struct kernel kernel, uint64_t warm,
                       enum care care, const char *key)
{
    struct estimate byte_ns;

    kernel.run(kernel.context, warm);
    if (!measuring_time_shared(measuring, kernel, cares[care].sample_ns, cares[care].budget_ns, key,
                               &byte_ns))
        return 0;
    if (key)
        probe_put(measuring->probe, estimate_rate(1, byte_ns), "%s", key);
    return byte_ns.value;
}

double memory_put_bandwidth(struct measuring_context *measuring, enum stream_kind kind, char *base,
                            size_t size, enum care care, const char *key)
{
    struct stream stream;
    struct kernel kernel = stream_prepare(&stream, kind, base, size);

    return put_rate(measuring, kernel, warm_trips(measuring, &stream, size), care, key);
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
        put_rate(measuring, team_kernel(team, each, sizeof *streams),
                 warm_trips(measuring, streams, size), CARE_LONG, key);
    } else {
        probe_put_gap(measuring->probe, GAP_FAILED, failure.message, "%s", key);
    }
    team_close(team);
    free(streams);
}
