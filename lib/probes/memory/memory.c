/* The memory group: caches for each kind of core, then main memory for each node. */
#include "lib/host/os.h"
#include "lib/probes/memory/parts.h"

/* Two private caches' plateaus, with room to spare. */
#define RETRY_ARENA_BYTES (32 * MIB)

/* Other tenants take a core or the memory bus for up to a second, so one look may be far off. */
enum { SPELLS = 3 };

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

/* What is timed only once goes between the spells, and keeps them apart. */
static bool time_nodes(struct measuring_context *measuring, struct arena *arena, unsigned spell,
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
        dram_time_spell(measuring, arena, cores, node);
        if (node == 0 && spell == 0)
            cold_measure(measuring, arena);
        if (node == 0 && spell == 1)
            dram_measure_threshold(measuring, arena);
    }
    return true;
}

/* A spell that failed leaves no gap where another has given the figure. */
static void close_gaps(struct draft *report)
{
    FIGURES_EACH(figure, report) {
        struct gap *gap = draft_gap_for(report, figure->key);

        if (gap && gap->code == GAP_FAILED) {
            DRAFT_MARK(gap);
            draft_sweep(report);
        }
    }
}

static bool measure_in(struct measuring_context *measuring, struct arena *arena,
                       probed_error *error)
{
    struct probe *probe = measuring->probe;
    bool is_first_kind = measuring->kind->cores.kind_rank == 0;
    struct curve curve = {0};

    caches_measure_private(measuring, arena);
    if (!scope_is_whole(probe->scope))
        return true;
    measuring_begin_live(measuring);
    caches_measure_curve(measuring, arena, &curve);

    bool has_nodes = is_first_kind && curve_reaches_memory(&curve, measuring->kind->caches);
    if (has_nodes)
        probe->progress(probe, "main memory");
    else if (is_first_kind)
        probe_put_gap(probe, GAP_UNSUPPORTED, "too little memory is allowed to outrun the caches",
                      "mem");
    for (unsigned spell = 0; spell < SPELLS; spell++) {
        if (is_first_kind)
            threads_time_spell(measuring);
        if (has_nodes && !time_nodes(measuring, arena, spell, error))
            return false;
        caches_time_spell(measuring, arena, &curve);
        if (has_nodes)
            cold_time_warm_spell(measuring, arena);
    }
    caches_conclude(measuring, arena, &curve);
    close_gaps(&probe->report);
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
