#include "lib/probes/cpu/peaks.h"
#include "lib/probes/team.h"
#include "tests/unit/unit.h"

/* The sampler asks twice a visit, so this is enough for a first spell and not for all twelve. */
enum { CHECKS_IN_PLACE = 30 };

static bool team_strays_soon(void *context, const struct kernel *kernel)
{
    static unsigned checks;

    (void)context;
    return team_of(kernel) && ++checks > CHECKS_IN_PLACE;
}

static bool refuse_to_wait(struct probe *probe, double seconds)
{
    (void)probe;
    (void)seconds;
    return false;
}

static bool measure(struct measuring_context *measuring, probed_error *error)
{
    measuring->sampler.host.strayed = team_strays_soon;
    return measuring->kind->cores.kind_rank > 0 || peaks_measure(measuring, error);
}

START_TEST(a_spoiled_spell_leaves_a_peak_or_a_reason_and_never_both)
{
    static const char key[] = "cpu.simd.f32.peak_all";
    struct topology topology;
    struct draft known = {0};
    struct tick tick;
    struct probe probe = {.topology = &topology,
                          .quota.cores = 1,
                          .tick = &tick,
                          .known = &known,
                          .sleep = refuse_to_wait};

    load_init(&probe.load, FIXTURES);
    tick_init(&tick, counter_hardware());
    ck_assert(topology_load(&topology, NULL));
    ck_assert(measuring_visit_kinds(&probe, measure, NULL));
    ck_assert(!draft_figure(&probe.report, key) != !draft_gap_for(&probe.report, key));
    draft_free(&probe.report);
    topology_free(&topology);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_spoiled_spell_leaves_a_peak_or_a_reason_and_never_both);
}
