/* Other machines, as hwloc describes them, down to the keys that they publish. */
#include "lib/probes/cpu/facts.h"
#include "tests/unit/unit.h"

static struct topology topology;
static struct probe probe;

static void load(const char *variable, const char *description)
{
    static const struct tick tick = {{"none", NULL}, 1000000000, 1, 0};

    setenv(variable, description, 1);
    ck_assert(topology_load(&topology, NULL));
    unsetenv(variable);
    probe = (struct probe){.topology = &topology, .tick = &tick, .quota.cores = 1000};
    for (size_t rank = 0; rank < topology.kind_count; rank++)
        facts_report(&probe, rank);
}

static void tear_down(void)
{
    draft_free(&probe.report);
    topology_free(&topology);
}

/* -1 if it is absent. */
static double fact(const char *key)
{
    const struct figure *figure = draft_figure(&probe.report, key);

    return figure ? figure->value : -1;
}

START_TEST(a_hybrid_has_a_table_for_each_kind)
{
    load("HWLOC_XMLFILE", FIXTURES "/hybrid.xml");
    ck_assert_double_eq(fact("cpu.kinds.count"), 2);
    ck_assert_double_eq(fact("cpu.cores.count"), 2);
    ck_assert_double_eq(fact("cpu.threads.per_core"), 2);
    ck_assert_double_eq(fact("cpu.clock.max"), 4.7);
    ck_assert_double_eq(fact("cpu:1.cores.count"), 4);
    ck_assert_double_eq(fact("cpu:1.threads.per_core"), 1);
    ck_assert_double_eq(fact("cpu:1.l2.shared_by"), 4);
    ck_assert_double_eq(fact("cpu:1.l1d.line_size"), 32);
    ck_assert_str_eq(draft_note(&probe.report, "cpu:1.core_type")->text, "IntelAtom");
    ck_assert_uint_eq(topology.all.cpus[0], 4); /* the fast cores have the higher numbers */
}
END_TEST

START_TEST(many_sockets_are_one_kind_and_many_nodes)
{
    load("HWLOC_SYNTHETIC",
         "pack:4 [numa(memory=1000000000)] l3:2(size=33554432) core:8 pu:2(indexes=pack:core)");
    ck_assert_double_eq(fact("cpu.kinds.count"), 1);
    ck_assert_double_eq(fact("cpu.packages.count"), 4);
    ck_assert_double_eq(fact("cpu.cores.count"), 64);
    ck_assert_double_eq(fact("cpu.l3.shared_by"), 8);
    ck_assert_double_eq(fact("mem:3.cores.count"), 16);
    ck_assert_uint_eq(topology.nodes[1].cores.cpus[0] % 4, 1); /* numbers interleave by socket */
}
END_TEST

START_TEST(offline_cpus_and_zero_sizes_are_absent)
{
    load("HWLOC_XMLFILE", FIXTURES "/odd.xml");
    ck_assert_uint_eq(topology.all.count, 2);
    ck_assert_uint_eq(topology.all.cpus[0], 1);
    ck_assert_uint_eq(topology.all.cpus[1], 3);
    ck_assert_double_eq(fact("cpu.l2.size"), -1);
    ck_assert_double_eq(fact("cpu.l2.ways"), -1);
    ck_assert_double_eq(fact("cpu.clock.max"), -1);
}
END_TEST

START_TEST(without_sysfs_nothing_is_invented)
{
    load("HWLOC_FSROOT", FIXTURES "/cgroup-v2");
    ck_assert_uint_ge(topology.all.count, 1);
    ck_assert_double_eq(fact("cpu.cores.count"), -1);
    ck_assert_double_eq(fact("cpu.l1d.size"), -1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, a_hybrid_has_a_table_for_each_kind);
    tcase_add_test(tests, many_sockets_are_one_kind_and_many_nodes);
    tcase_add_test(tests, offline_cpus_and_zero_sizes_are_absent);
    tcase_add_test(tests, without_sysfs_nothing_is_invented);
}
