/*
 * The cores, caches and memory nodes that this process may use, as hwloc finds them. A figure that
 * the system does not report is 0. Only the worker and probectl link this.
 */
#pragma once

#include "lib/base/error.h"

enum cache_level { CACHE_L1D, CACHE_L2, CACHE_L3, CACHE_LEVELS };
enum { KINDS_MAX = 8, NODES_MAX = 16, KIND_DESIGN_SIZE = 96 };

extern const char *const cache_names[CACHE_LEVELS];

struct cache {
    uint64_t size_bytes; /* of the smallest instance */
    unsigned line_bytes;
    unsigned ways;
    unsigned cores; /* that share one instance */
    uint64_t largest_bytes;
};

/* Physical cores, each named by the number of its first hardware thread. */
struct cores {
    unsigned *cpus;
    size_t count;
    size_t kind_rank;
};

struct core_kind {
    struct cores cores;
    unsigned threads;    /* hardware threads, over all its cores */
    bool lacks_siblings; /* each core has one thread, even outside our affinity mask */
    double max_ghz;
    struct cache caches[CACHE_LEVELS];
    char model[128];
    char type[32];                 /* such as "IntelAtom" */
    char design[KIND_DESIGN_SIZE]; /* what sets it apart, in any CPU set that has it */
};

struct memory_node {
    struct cores cores; /* those nearest to it, the fastest kind first */
    uint64_t size_bytes;
};

struct topology {
    struct core_kind kinds[KINDS_MAX]; /* fastest first; at least one, with at least one core */
    size_t kind_count;
    struct memory_node nodes[NODES_MAX]; /* only those with memory, and cores of ours */
    size_t node_count, surplus_nodes;    /* the second are past NODES_MAX */
    struct cores all;                    /* the fastest kind first */
    unsigned reported_nodes;
    unsigned packages;
    bool knows_cores; /* otherwise each hardware thread stands in for one */
};

bool topology_load(struct topology *topology, probed_error *error);
void topology_free(struct topology *topology);

/* 1 << the rank of the kind whose core has this number; 0 if none has. */
static inline unsigned topology_kind_bit(const struct topology *topology, int cpu)
{
    for (size_t rank = 0; cpu >= 0 && rank < topology->kind_count; rank++)
        for (size_t i = 0; i < topology->kinds[rank].cores.count; i++)
            if (topology->kinds[rank].cores.cpus[i] == (unsigned)cpu)
                return 1U << rank;
    return 0;
}
