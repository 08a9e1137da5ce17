#include "lib/base/text.h"
#include "lib/probes/memory/parts.h"

/* Below this, no chip gains by passing its caches by. */
#define SMALLEST_NONTEMPORAL_COPY (256 * KIB)

static const char *const kind_names[] = {"read", "write", "copy", "copy_nontemporal"};

void dram_measure_threshold(struct measuring_context *measuring, const struct arena *arena)
{
    struct curve ordinary = {0};
    struct curve nontemporal = {0};
    const char *why = "this architecture has no such stores";

    for (size_t size = SMALLEST_NONTEMPORAL_COPY;
         stream_functions()[STREAM_COPY_NONTEMPORAL] && 2 * size <= arena->size; size *= 2) {
        size_t at = ordinary.count++;

        ordinary.sizes[at] = size;
        ordinary.costs[at] =
            memory_put_bandwidth(measuring, STREAM_COPY, arena->base, 2 * size, CARE_BRIEF, NULL);
        nontemporal.costs[at] = memory_put_bandwidth(measuring, STREAM_COPY_NONTEMPORAL,
                                                     arena->base, 2 * size, CARE_BRIEF, NULL);
        why = "they did not win at the largest size";
    }

    double size = (double)curve_crossover(&ordinary, &nontemporal);
    if (size > 0)
        probe_put(measuring->probe, (struct estimate){.value = size, .error = size / 2},
                  "mem.nontemporal.threshold");
    else
        probe_put_gap(measuring->probe, GAP_UNSUPPORTED, why, "mem.nontemporal");
}

void dram_time_spell(struct measuring_context *measuring, const struct arena *arena,
                     const struct cores *cores, size_t node)
{
    size_t alone = arena_size_for_one_core(arena, measuring->kind);
    size_t each = arena->size / probe_team_size(measuring->probe, cores);
    char device[DEVICE_SIZE];
    char key[KEY_SIZE];

    key_name_device(device, "mem", node);
    text_format(key, sizeof key, "%s.latency_ns", device);
    memory_put_latency(measuring, arena, alone, CARE_LONG, key);
    for (enum stream_kind kind = 0; kind < STREAM_KINDS && stream_functions()[kind]; kind++) {
        text_format(key, sizeof key, "%s.%s.bandwidth", device, kind_names[kind]);
        memory_put_bandwidth(measuring, kind, arena->base, alone, CARE_LONG, key);
        text_append(key, sizeof key, "_all");
        memory_put_bandwidth_all(measuring, cores, kind, arena->base, each, key);
    }
}
