#include "lib/probes/cpu/facts.h"

#include <math.h>

#include "lib/probes/cpu/op.h"

static void put_reported(struct probe *probe, double value, const char *device, const char *subject,
                         const char *property)
{
    if (value > 0 && isfinite(value))
        probe_put_fact(probe, value, "%s.%s.%s", device, subject, property);
    else
        probe_put_gap(probe, GAP_UNSUPPORTED, "the system does not report it", "%s.%s.%s", device,
                      subject, property);
}

_Static_assert(NODES_MAX == 16, "a message below states the limit");

static void report_machine(struct probe *probe)
{
    const struct topology *topology = probe->topology;
    const struct tick *tick = probe->tick;
    double tick_ghz = (double)tick->frequency_hz / 1e9;

    probe_put_note(probe, tick->counter.name, "cpu.tick_source");
    probe_put(probe, (struct estimate){.value = tick_ghz, .error = tick_ghz * 1e-4},
              "cpu.tick.frequency");
    probe_put(probe, (struct estimate){.value = tick->resolution_ns, .error = tick_to_ns(tick, 1)},
              "cpu.tick.resolution_ns");
    put_reported(probe, (double)topology->kind_count, "cpu", "kinds", "count");
    put_reported(probe, topology->packages, "cpu", "packages", "count");
    put_reported(probe, topology->reported_nodes, "mem", "nodes", "count");
    if (probe->quota.cores > 0 && isfinite(probe->quota.cores))
        probe_put_fact(probe, probe->quota.cores, "cpu.cores.quota");

    for (size_t i = 0; i < topology->node_count; i++) {
        char device[DEVICE_SIZE];

        key_name_device(device, "mem", i);
        put_reported(probe, (double)topology->nodes[i].size_bytes, device, "node", "size");
        put_reported(probe, (double)topology->nodes[i].cores.count, device, "cores", "count");
    }
    for (size_t i = NODES_MAX; i < NODES_MAX + topology->surplus_nodes; i++)
        probe_put_gap(probe, GAP_UNSUPPORTED, "only the first 16 memory nodes are measured",
                      "mem:%zu", i);
}

void facts_report(struct probe *probe, size_t kind_rank)
{
    const struct core_kind *kind = &probe->topology->kinds[kind_rank];
    char device[DEVICE_SIZE];

    if (kind_rank == 0)
        report_machine(probe);
    key_name_device(device, "cpu", kind_rank);
    probe_put_note(probe, kind->model, "%s.name", device);
    probe_put_note(probe, kind->type, "%s.core_type", device);
    probe_put_note(probe, op_set.name, "%s.isa", device);

    double cores = probe->topology->knows_cores ? (double)kind->cores.count : 0;
    put_reported(probe, cores, device, "cores", "count");
    put_reported(probe, cores > 0 ? ceil(kind->threads / cores) : 0, device, "threads", "per_core");
    put_reported(probe, (double)probe_team_size(probe, &kind->cores), device, "cores", "usable");
    put_reported(probe, kind->threads, device, "threads", "count");
    put_reported(probe, kind->max_ghz, device, "clock", "max");
    for (size_t level = 0; level < CACHE_LEVELS; level++) {
        const struct cache *cache = &kind->caches[level];

        put_reported(probe, (double)cache->size_bytes, device, cache_names[level], "size");
        put_reported(probe, cache->line_bytes, device, cache_names[level], "line_size");
        put_reported(probe, cache->ways, device, cache_names[level], "ways");
        put_reported(probe, cache->cores, device, cache_names[level], "shared_by");
    }
    for (unsigned feature = 1; feature < op_set.feature_count; feature++)
        probe_put_fact(probe, cpu_has(feature), "%s.feature.%s.present", device,
                       op_set.features[feature]);
}
