/* The memory group's figures, on a core and a memory bus that other tenants use too. */
#include "lib/probes/memory/parts.h"
#include "tests/unit/simulator.h"
#include "tests/unit/unit.h"

enum { SEEDS = 8 };

static const double GHZ = 2.9;

static struct sampler sampler;

static double time_beside_a_sibling(bool is_private, int seed)
{
    static const struct simulated stream = {.cycles = GHZ, .throughput = true};
    struct shared_subject subject = {.kernel = simulator_subject("", &stream).kernel,
                                     .sample_ns = 10e3,
                                     .budget_ns = 50e6,
                                     .is_private = is_private};
    struct estimate ns;

    simulator_reset(&(struct core){.width = 4, .busy_share = 0.95, .idle_stretch_ns = 1e5}, seed);
    simulator_start(&sampler);
    ck_assert_int_eq(shared_time(&sampler, &subject, &ns), TIMING_DONE);
    return ns.value;
}

START_TEST(a_private_cache_is_timed_while_the_sibling_rests)
{
    assert_near(time_beside_a_sibling(true, _i), 1, 0.02);
    ck_assert_double_gt(time_beside_a_sibling(false, _i), 1.1);
}
END_TEST

START_TEST(a_flat_kernel_gets_no_private_time)
{
    static const struct simulated flat = {.cycles = 1, .flat = true};
    struct shared_subject subject = {
        .kernel = simulator_subject("", &flat).kernel, .budget_ns = 1e6, .is_private = true};
    struct estimate ns;

    simulator_reset(&(struct core){.width = 4}, 0);
    simulator_start(&sampler);
    ck_assert_int_eq(shared_time(&sampler, &subject, &ns), TIMING_FLAT);
}
END_TEST

START_TEST(neither_a_slow_spell_nor_a_vague_one_is_published)
{
    static const struct estimate spells[] = {{340, 14, false}, {170, 5, false}, {150, 90, false}};
    struct probe probe = {0};

    for (size_t i = 0; i < COUNT(spells); i++)
        memory_put_time(&probe, spells[(_i + i) % COUNT(spells)], "mem.latency_ns");
    ck_assert_double_eq(draft_figure(&probe.report, "mem.latency_ns")->value, 170);
    draft_free(&probe.report);
}
END_TEST

/* A chase whose lines are in another core's cache after each move, until they are swept. */
static bool is_cached;

static void chase(void *context, uint64_t trips)
{
    static const struct simulated hit = {.cycles = 14};
    static const struct simulated miss = {.cycles = 700};
    struct kernel kernel = simulator_subject("", is_cached ? &hit : &miss).kernel;

    (void)context;
    kernel.run(kernel.context, trips);
}

static void sweep(void *context)
{
    (void)context;
    is_cached = true;
}

static int move_and_miss(void *context)
{
    (void)context;
    is_cached = false;
    return 0;
}

START_TEST(a_cache_is_filled_again_after_a_move)
{
    struct subject subject = simulator_subject("", &(struct simulated){0});
    struct estimate cycles;

    subject.kernel.run = chase;
    subject.fill = sweep;
    subject.warm_ns = 30e3;
    simulator_reset(&(struct core){.width = 4}, 0);
    simulator_start(&sampler);
    sampler.host.move = move_and_miss;
    sampler_run(&sampler, &subject, 1, 2e9);
    ck_assert_int_eq(sampler_cost(&sampler, &subject, &cycles), TIMING_DONE);
    ck_assert_double_eq(cycles.value, 14);
    readings_free(&subject.readings);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_private_cache_is_timed_while_the_sibling_rests, 0, SEEDS);
    tcase_add_test(tests, a_flat_kernel_gets_no_private_time);
    tcase_add_loop_test(tests, neither_a_slow_spell_nor_a_vague_one_is_published, 0, 3);
    tcase_add_test(tests, a_cache_is_filled_again_after_a_move);
}
