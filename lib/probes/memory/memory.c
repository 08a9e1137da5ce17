/* The memory group: caches for each kind of core, then main memory for each node. */
#include "lib/host/os.h"
#include "lib/probes/memory/parts.h"

/* Two private caches' plateaus, with room to spare. */
#define RETRY_ARENA_BYTES (32 * MIB)

/* For as many cores as will sweep it at once. */
static size_t arena_size(const struct measuring_context *measuring, size_t cores)
{
    const struct probe *probe = measuring->probe;
    size_t size =
        arena_size_for(arena_cache_bytes(measuring->kind, cores), probe->quota.memory_bytes);

    return probe->scope == SCOPE_NOISY ? size_min(size, RETRY_ARENA_BYTES) : size;
}

/* In place of the last. It lands on the node of the calling thread. */
static bool open_arena(struct arena *arena, size_t size, probed_error *error)
{
    arena_close(arena);
    return arena_open(arena, size, error) &&
           (stream_check(arena->base) ||
            FAIL(error, PROBED_ERROR_INTERNAL, "a bandwidth kernel moved the wrong bytes"));
}

static bool measure_nodes(struct measuring_context *measuring, struct arena *arena,
                          probed_error *error)
{
    const struct topology *topology = measuring->probe->topology;

    for (size_t node = 0; node < size_max(topology->node_count, 1); node++) {
        const struct cores *cores =
            topology->node_count ? &topology->nodes[node].cores : &topology->all;
        size_t size = arena_size(measuring, probe_team_size(measuring->probe, cores));

        os_place_thread(cores->cpus[0], 0);
        if ((topology->node_count > 1 || size != arena->size) && !open_arena(arena, size, error))
            return false;
        dram_measure(measuring, arena, cores, node);
        if (node == 0)
            cold_measure(measuring, arena);
    }
    return true;
}

static bool measure_in(struct measuring_context *measuring, struct arena *arena,
                       probed_error *error)
{
    struct probe *probe = measuring->probe;

    caches_measure_private(measuring, arena);
    if (!scope_is_whole(probe->scope))
        return true;
    measuring_begin_live(measuring);

    bool reached_memory = caches_measure(measuring, arena);
    if (measuring->kind->cores.kind_rank > 0)
        return true;
    threads_measure(measuring);
    probe->progress(probe, "main memory");
    if (reached_memory)
        return measure_nodes(measuring, arena, error);
    probe_put_gap(probe, GAP_UNSUPPORTED, "too little memory is allowed to outrun the caches",
                  "mem");
    return true;
}

static bool measure_kind(struct measuring_context *measuring, probed_error *error)
{
    struct arena arena = {0};

    measuring->probe->progress(measuring->probe, "caches");
    bool ok =
        open_arena(&arena, arena_size(measuring, 1), error) && measure_in(measuring, &arena, error);
    arena_close(&arena);
    return ok;
}

bool probe_memory(struct probe *probe, probed_error *error)
{
    return measuring_visit_kinds(probe, measure_kind, error);
}
