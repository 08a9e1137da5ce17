#include "lib/host/topology.h"

#include <hwloc.h>

#include "lib/base/text.h"

const char *const cache_names[] = {"l1d", "l2", "l3"};

static const hwloc_obj_type_t cache_types[CACHE_LEVELS] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                                           HWLOC_OBJ_L3CACHE};

/* Without sysfs, hwloc knows hardware threads but no cores. */
static hwloc_obj_type_t core_type(hwloc_topology_t hw)
{
    return hwloc_get_nbobjs_by_type(hw, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
}

static bool add_cpu(struct cores *cores, unsigned cpu)
{
    unsigned *cpus = realloc(cores->cpus, (cores->count + 1) * sizeof *cpus);

    if (!cpus)
        return false;
    cpus[cores->count++] = cpu;
    cores->cpus = cpus;
    return true;
}

static void read_caches(hwloc_topology_t hw, hwloc_obj_t core, struct core_kind *kind)
{
    for (size_t level = 0; level < CACHE_LEVELS; level++) {
        hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(hw, cache_types[level], core);

        if (!cache)
            continue;
        const struct hwloc_cache_attr_s *attributes = &cache->attr->cache;
        kind->caches[level] = (struct cache){
            .size_bytes = attributes->size,
            .line_bytes = attributes->linesize,
            .ways = attributes->associativity > 0 ? (unsigned)attributes->associativity : 0,
            .cores =
                (unsigned)hwloc_get_nbobjs_inside_cpuset_by_type(hw, cache->cpuset, core->type),
        };
    }
}

static void read_model(hwloc_obj_t core, struct core_kind *kind)
{
    for (hwloc_obj_t object = core; object && !*kind->model; object = object->parent) {
        const char *model = hwloc_obj_get_info_by_name(object, "CPUModel");

        if (model)
            text_copy(kind->model, sizeof kind->model, model);
    }
}

static void read_kind_infos(const struct hwloc_info_s *infos, unsigned count,
                            struct core_kind *kind)
{
    for (const struct hwloc_info_s *info = infos; info < infos + count; info++) {
        double megahertz;

        if (text_equal(info->name, "FrequencyMaxMHz") && text_to_number(info->value, &megahertz))
            kind->max_ghz = megahertz / 1000;
        else if (text_equal(info->name, "CoreType"))
            text_copy(kind->type, sizeof kind->type, info->value);
    }
}

/* Makes the next kind from the cores in a set, if there are any. */
static bool add_kind(hwloc_topology_t hw, hwloc_const_cpuset_t set, struct topology *topology)
{
    struct core_kind *kind = &topology->kinds[topology->kind_count];
    hwloc_obj_t core = NULL;

    kind->cores.kind_rank = topology->kind_count;
    while ((core = hwloc_get_next_obj_inside_cpuset_by_type(hw, set, core_type(hw), core))) {
        unsigned cpu = (unsigned)hwloc_bitmap_first(core->cpuset);

        if (kind->cores.count == 0) {
            topology->kind_count++;
            kind->lacks_siblings = core->userdata != NULL;
            read_caches(hw, core, kind);
            read_model(core, kind);
        }
        kind->threads += (unsigned)hwloc_bitmap_weight(core->cpuset);
        if (!add_cpu(&kind->cores, cpu) || !add_cpu(&topology->all, cpu))
            return false;
    }
    return true;
}

static bool read_kinds(hwloc_topology_t hw, struct topology *topology)
{
    hwloc_cpuset_t rest = hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(hw));
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    bool ok = rest && set;

    /* hwloc ranks the fastest last. The last slot is kept for cores that no kind claims. */
    for (int rank = hwloc_cpukinds_get_nr(hw, 0) - 1;
         ok && rank >= 0 && topology->kind_count < KINDS_MAX - 1; rank--) {
        size_t index = topology->kind_count;
        struct hwloc_info_s *infos;
        unsigned info_count;

        if (hwloc_cpukinds_get_info(hw, (unsigned)rank, set, NULL, &info_count, &infos, 0) != 0)
            continue;
        ok = add_kind(hw, set, topology) && hwloc_bitmap_andnot(rest, rest, set) == 0;
        if (topology->kind_count > index)
            read_kind_infos(infos, info_count, &topology->kinds[index]);
    }
    ok = ok && add_kind(hw, rest, topology);
    hwloc_bitmap_free(rest);
    hwloc_bitmap_free(set);
    return ok;
}

static bool read_nodes(hwloc_topology_t hw, struct topology *topology)
{
    hwloc_cpuset_t previous = NULL;
    hwloc_obj_t object = NULL;

    while ((object = hwloc_get_next_obj_by_type(hw, HWLOC_OBJ_NUMANODE, object))) {
        topology->reported_nodes++;
        /* First touch cannot reach a second node beside the same cores, such as HBM or CXL. */
        if (topology->node_count == NODES_MAX || hwloc_bitmap_iszero(object->cpuset) ||
            (previous && hwloc_bitmap_intersects(previous, object->cpuset)))
            continue;
        previous = object->cpuset;

        struct memory_node *node = &topology->nodes[topology->node_count];
        node->size_bytes = object->attr->numanode.local_memory;
        for (size_t i = 0; i < topology->all.count; i++)
            if (hwloc_bitmap_isset(object->cpuset, topology->all.cpus[i]) &&
                !add_cpu(&node->cores, topology->all.cpus[i]))
                return false;
        topology->node_count += node->cores.count > 0;
    }
    return true;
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

    int packages = hwloc_get_nbobjs_by_type(hw, HWLOC_OBJ_PACKAGE);
    topology->packages = packages > 0 ? (unsigned)packages : 0;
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
