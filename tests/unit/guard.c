#include <signal.h>

#include "lib/isa/guard.h"
#include "tests/unit/unit.h"

static void trap(void)
{
    __builtin_trap();
}

static void hang(void)
{
    for (;;)
        __asm__ volatile("");
}

static void finish(void)
{
}

START_TEST(a_trap_or_a_hang_ends_only_its_own_kernel)
{
    static struct data data;
    void (*const functions[])(void) = {trap, hang, NULL, finish};
    int signals[COUNT(functions)];

    ck_assert(guard_start(NULL));
    for (size_t i = 0; i < COUNT(functions); i++) {
        struct guarded_kernel kernel = {.call = {functions[i], &data, &data, 0}};

        guard_run(&kernel, 1);
        signals[i] = kernel.signal;
    }
    ck_assert(signals[0] == SIGILL || signals[0] == SIGTRAP);
    ck_assert_str_eq(guard_describe(signals[1]), "an endless loop");
    ck_assert_int_eq(signals[2], SIGSEGV);
    ck_assert_int_eq(signals[3], 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_trap_or_a_hang_ends_only_its_own_kernel);
}
