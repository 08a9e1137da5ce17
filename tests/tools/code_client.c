/*
 * Uses libprobed-code as a compiler would.
 * Usage: code-client predict < CODE, or code-client time
 */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "probed_code.h"
#include "tests/tools/expect.h"

static void predict(void)
{
    static unsigned char code[PROBED_BLOCK_BYTES_MAX + 1];
    size_t size = fread(code, 1, sizeof code, stdin);
    probed_table *table = probed_table_open(NULL, NULL);
    probed_block_cost cost;
    probed_error error;

    if (probed_predict(table, code, size, &cost, sizeof cost, &error))
        printf("%g %s %zu\n", cost.cycles, cost.bound, cost.unknown_count);
    else
        puts(error.message);
    probed_table_close(table);
}

struct chain {
    unsigned steps;
    unsigned long calls;
    volatile unsigned long value;
};

static void multiply(void *context)
{
    struct chain *chain = context;

    for (unsigned i = 0; i < chain->steps; i++)
        chain->value = chain->value * 12345 + 1;
    chain->calls++;
}

static void sleep_20_ms(void *context)
{
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    ++*(unsigned *)context;
}

static void check_choice(probed_timer *timer)
{
    struct chain chains[] = {{.steps = 200000}, {.steps = 20}, {.steps = 100000}};
    const probed_candidate candidates[] = {
        {multiply, &chains[0]}, {multiply, &chains[1]}, {multiply, &chains[2]}};
    probed_choice choice;

    EXPECT(probed_pick_fastest(timer, candidates, 3, 1500, &choice, sizeof choice, NULL));
    EXPECT(choice.index == 1 && choice.lead > 0 && choice.timing.error > 0);
    EXPECT(chains[0].calls > 1 && chains[1].calls > 1 && chains[2].calls > 1);
}

/* A caller that was built with a longer struct has its timings further apart. */
static void check_every_timing(probed_timer *timer)
{
    struct chain chains[] = {{.steps = 200000}, {.steps = 20}};
    const probed_candidate candidates[] = {{multiply, &chains[0]}, {multiply, &chains[1]}};
    struct {
        probed_timing timing;
        double later;
    } each[3] = {[2].timing.cycles = -1};
    probed_choice choice;

    EXPECT(probed_time_each(timer, candidates, 2, 500, &each[0].timing, sizeof *each, &choice,
                            sizeof choice, NULL));
    EXPECT(choice.index == 1 && each[1].timing.cycles == choice.timing.cycles);
    EXPECT(each[0].timing.cycles > each[1].timing.cycles && each[2].timing.cycles == -1);
}

/* A function that outlasts the deadline is called once, and no other after it. */
static void check_deadline(probed_timer *timer)
{
    unsigned calls = 0;
    const probed_candidate candidates[] = {{sleep_20_ms, &calls}, {sleep_20_ms, &calls}};
    probed_timing timing;
    probed_error error;

    EXPECT(probed_time(timer, sleep_20_ms, &calls, 5, &timing, sizeof timing, NULL));
    EXPECT(calls == 1 && timing.noisy && timing.error >= timing.cycles && timing.cycles > 0);
    EXPECT(!probed_pick_fastest(timer, candidates, 2, 5, NULL, 0, &error));
    EXPECT(calls == 2 && error.code == PROBED_ERROR_TIMEOUT);
}

static void check_refusals(probed_timer *timer)
{
    probed_error error;

    EXPECT(!probed_time(timer, NULL, NULL, 5, NULL, 0, &error) && strstr(error.message, "NULL"));
    EXPECT(!probed_time(NULL, multiply, NULL, 5, NULL, 0, &error) &&
           strstr(error.message, "timer"));
    EXPECT(!probed_time(timer, multiply, NULL, -1, NULL, 0, &error) &&
           strstr(error.message, "deadline"));
    EXPECT(!probed_pick_fastest(timer, NULL, 0, 5, NULL, 0, &error) &&
           error.code == PROBED_ERROR_BAD_PARAMS);
}

static void time_functions(void)
{
    errno = EDOM;
    probed_timer *timer = probed_timer_open(NULL, NULL);

    EXPECT(timer);
    check_choice(timer);
    check_every_timing(timer);
    EXPECT(errno == EDOM);
    check_deadline(timer);
    check_refusals(timer);
    probed_timer_close(timer);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    (strcmp(argv[1], "time") == 0 ? time_functions : predict)();
    return EXIT_SUCCESS;
}
