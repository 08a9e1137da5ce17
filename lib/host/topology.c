#include "lib/host/topology.h"

#include <hwloc.h>
#include <math.h>

#include "lib/base/text.h"
#include "lib/host/kinds.h"

const char *const cache_names[] = {"l1d", "l2", "l3"};

static const hwloc_obj_type_t cache_types[CACHE_LEVELS] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                                           HWLOC_OBJ_L3CACHE};

/* Without sysfs, hwloc knows hardware threads but no cores. */
static hwloc_obj_type_t core_type(hwloc_topology_t hw)
{
    return hwloc_get_nbobjs_by_type(hw, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
}

static void read_caches(hwloc_topology_t hw, hwloc_obj_t core, struct core_report *report)
{
    struct cache *caches = report->caches;

    for (size_t level = 0; level < CACHE_LEVELS; level++) {
        hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(hw, cache_types[level], core);

        if (!cache)
            continue;
        const struct hwloc_cache_attr_s *attributes = &cache->attr->cache;
        caches[level] = (struct cache){
            .size_bytes = attributes->size,
            .line_bytes = attributes->linesize,
            .ways = attributes->associativity > 0 ? (unsigned)attributes->associativity : 0,
            .cores =
                (unsigned)hwloc_get_nbobjs_inside_cpuset_by_type(hw, cache->cpuset, core->type),
        };
    }
    if (report->design.l1d_bytes > 0 && report->design.l2_bytes > 0) {
        caches[CACHE_L1D].size_bytes = report->design.l1d_bytes;
        caches[CACHE_L2].size_bytes = report->design.l2_bytes;
        caches[CACHE_L2].cores = report->design.l2_cores;
    }
}

/* hwloc's own kinds are split by clock, even within a core, so they only supply these claims. */
static void read_claims(hwloc_topology_t hw, hwloc_obj_t core, hwloc_cpuset_t set,
                        struct core_report *report)
{
    for (int kind = 0; kind < hwloc_cpukinds_get_nr(hw, 0); kind++) {
        struct hwloc_info_s *infos;
        unsigned count;
        int efficiency;
        double number;

        if (hwloc_cpukinds_get_info(hw, (unsigned)kind, set, &efficiency, &count, &infos, 0) != 0 ||
            !hwloc_bitmap_intersects(set, core->cpuset))
            continue;
        report->efficiency = efficiency > report->efficiency ? efficiency : report->efficiency;
        for (const struct hwloc_info_s *info = infos; info < infos + count; info++) {
            bool is_number = text_to_number(info->value, &number);

            if (is_number && text_equal(info->name, "FrequencyMaxMHz"))
                report->max_ghz = fmax(report->max_ghz, number / 1000);
            else if (is_number && text_equal(info->name, "LinuxCapacity"))
                report->capacity = fmax(report->capacity, number);
            else if (text_equal(info->name, "CoreType") && !*report->design.type)
                text_copy(report->design.type, sizeof report->design.type, info->value);
        }
    }
}

static struct core_report read_core(hwloc_topology_t hw, hwloc_obj_t core,
                                    const struct design *designs, hwloc_cpuset_t spare)
{
    unsigned cpu = (unsigned)hwloc_bitmap_first(core->cpuset);
    struct core_report report = {.cpu = cpu,
                                 .threads = (unsigned)hwloc_bitmap_weight(core->cpuset),
                                 .lacks_siblings = core->userdata != NULL,
                                 .design = designs[cpu],
                                 .efficiency = -1};

    for (hwloc_obj_t object = core; object && !report.model; object = object->parent)
        report.model = hwloc_obj_get_info_by_name(object, "CPUModel");
    read_caches(hw, core, &report);
    read_claims(hw, core, spare, &report);
    return report;
}

static bool read_kinds(hwloc_topology_t hw, struct topology *topology)
{
    size_t cpus = (size_t)hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(hw)) + 1;
    const char *root = getenv("HWLOC_FSROOT");
    struct design *designs = calloc(cpus + 1, sizeof *designs);
    struct core_report *cores = calloc(cpus + 1, sizeof *cores);
    hwloc_cpuset_t spare = hwloc_bitmap_alloc();
    bool ok = designs && cores && spare;
    size_t count = 0;

    if (ok && (root || hwloc_topology_is_thissystem(hw)))
        os_read_designs(root ? root : "", designs, cpus);
    for (hwloc_obj_t core = NULL;
         ok && (core = hwloc_get_next_obj_by_type(hw, core_type(hw), core));)
        if (!hwloc_bitmap_iszero(core->cpuset))
            cores[count++] = read_core(hw, core, designs, spare);
    ok = ok && kinds_sort(cores, count, topology);
    hwloc_bitmap_free(spare);
    free(cores);
    free(designs);
    return ok;
}

/* Its cores are those of ours in the set. */
static bool add_node(struct topology *topology, hwloc_const_cpuset_t set, uint64_t size_bytes)
{
    struct memory_node *node = &topology->nodes[topology->node_count++];

    node->size_bytes = size_bytes;
    for (size_t i = 0; i < topology->all.count; i++)
        if (hwloc_bitmap_isset(set, topology->all.cpus[i]) &&
            !cores_add(&node->cores, topology->all.cpus[i]))
            return false;
    return true;
}

static uint64_t first_memory_bytes(hwloc_topology_t hw)
{
    hwloc_obj_t node = NULL;

    while ((node = hwloc_get_next_obj_by_type(hw, HWLOC_OBJ_NUMANODE, node)))
        if (node->attr->numanode.local_memory > 0)
            return node->attr->numanode.local_memory;
    return 0;
}

static bool read_nodes(hwloc_topology_t hw, struct topology *topology)
{
    uint64_t first_bytes = first_memory_bytes(hw); /* 0 if no node tells its size */
    hwloc_cpuset_t previous = NULL;
    hwloc_obj_t object = NULL;

    while ((object = hwloc_get_next_obj_by_type(hw, HWLOC_OBJ_NUMANODE, object))) {
        uint64_t size_bytes = object->attr->numanode.local_memory;

        topology->reported_nodes++;
        /* First touch cannot reach a second node beside the same cores, such as HBM or CXL. */
        if (hwloc_bitmap_iszero(object->cpuset) || (size_bytes == 0 && first_bytes > 0) ||
            (previous && hwloc_bitmap_intersects(previous, object->cpuset)))
            continue;
        previous = object->cpuset;
        if (topology->node_count == NODES_MAX)
            topology->surplus_nodes++;
        else if (!add_node(topology, object->cpuset, size_bytes))
            return false;
    }

    /* Cores with no memory of their own use another node's. */
    return topology->node_count > 0 ||
           add_node(topology, hwloc_topology_get_topology_cpuset(hw), first_bytes);
}

/* A package whose memory we may use is listed even if we have none of its CPUs. */
static unsigned count_packages(hwloc_topology_t hw)
{
    hwloc_obj_t package = NULL;
    unsigned count = 0;

    while ((package = hwloc_get_next_obj_by_type(hw, HWLOC_OBJ_PACKAGE, package)))
        count += !hwloc_bitmap_iszero(package->cpuset);
    return count;
}

/* Before the mask hides any. Without cores, or from a file, the topology proves nothing. */
static void mark_cores_without_siblings(hwloc_topology_t hw)
{
    hwloc_obj_t core = NULL;

    while ((core = hwloc_get_next_obj_by_type(hw, HWLOC_OBJ_CORE, core)))
        if (hwloc_topology_is_thissystem(hw) && hwloc_bitmap_weight(core->complete_cpuset) == 1)
            core->userdata = core;
}

/* hwloc honours the cgroup's cpuset by itself, but not the affinity mask. */
static void restrict_to_affinity(hwloc_topology_t hw)
{
    hwloc_cpuset_t set = hwloc_bitmap_alloc();

    if (set && hwloc_topology_is_thissystem(hw) &&
        hwloc_get_cpubind(hw, set, HWLOC_CPUBIND_THREAD) == 0)
        hwloc_topology_restrict(hw, set, 0);
    hwloc_bitmap_free(set);
}

static bool read_topology(hwloc_topology_t hw, struct topology *topology, probed_error *error)
{
    /* Otherwise hwloc visits every CPU to run CPUID, even those outside our mask. */
    hwloc_topology_set_flags(hw, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(hw) != 0)
        return FAIL_ERRNO(error, "hwloc cannot read the topology");
    mark_cores_without_siblings(hw);
    restrict_to_affinity(hw);

    topology->packages = count_packages(hw);
    topology->knows_cores = core_type(hw) == HWLOC_OBJ_CORE;
    if (!read_kinds(hw, topology) || !read_nodes(hw, topology))
        return FAIL_MEMORY(error);
    return topology->kind_count > 0 || FAIL(error, PROBED_ERROR_SYSTEM, "hwloc finds no CPU");
}

bool topology_load(struct topology *topology, probed_error *error)
{
    hwloc_topology_t hw;

    *topology = (struct topology){0};
    /* Its plugins load GPU drivers, which can wake a sleeping GPU. */
    setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1);
    if (hwloc_topology_init(&hw) != 0)
        return FAIL_ERRNO(error, "cannot start hwloc");

    bool ok = read_topology(hw, topology, error);
    hwloc_topology_destroy(hw);
    if (!ok)
        topology_free(topology);
    return ok;
}

void topology_free(struct topology *topology)
{
    for (size_t i = 0; i < KINDS_MAX; i++)
        free(topology->kinds[i].cores.cpus);
    for (size_t i = 0; i < NODES_MAX; i++)
        free(topology->nodes[i].cores.cpus);
    free(topology->all.cpus);
    *topology = (struct topology){0};
}
