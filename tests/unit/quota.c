#include <math.h>

#include "lib/host/quota.h"
#include "lib/probes/probe.h"
#include "tests/unit/unit.h"

static const struct {
    const char *root;
    double cores;
    uint64_t memory_bytes;
    size_t team_of_64;
} systems[] = {
    {FIXTURES "/cgroup-v2", 2.5, 512 * MIB, 2},  /* the tighter limits are the parent's */
    {FIXTURES "/cgroup-v1", 0.5, 1024 * MIB, 1}, /* in a container; free memory is the limit */
    {FIXTURES "/absent", INFINITY, 0, 64},
};

START_TEST(the_tightest_limit_holds)
{
    struct probe probe = {.quota = os_quota(systems[_i].root)};

    ck_assert_double_eq(probe.quota.cores, systems[_i].cores);
    ck_assert_uint_eq(probe.quota.memory_bytes, systems[_i].memory_bytes);
    ck_assert_uint_eq(probe_team_size(&probe, &(struct cores){.count = 64}),
                      systems[_i].team_of_64);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_tightest_limit_holds, 0, COUNT(systems));
}
