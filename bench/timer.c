/*
 * One process of timer.py. The peer and the reference share no code with probed.
 * Usage: timer steady SET INDEX | time SET SEED | pick SET SEED DEADLINE_MS
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probed_code.h"

#define KEEP(value) __asm__ volatile("" : "+r"(value))
#define KERNEL __attribute__((noinline, aligned(64))) static void

enum { LENGTH = 4096, SET_SIZE = 8, PICKS = 10, CHAIN_ADDS = 16000, STEADY_SAMPLES = 4000 };

static const double STEADY_SAMPLE_NS = 20e3, PEER_SAMPLE_NS = 5e3, DEADLINE_MS = 500;

static float in[LENGTH], out[LENGTH];
static uint32_t words[LENGTH], sorted[64];
static char text[LENGTH];
static volatile uint64_t sink;
static double clock_ns = INFINITY; /* what reading the clock adds to a time */

KERNEL exponentials(void *context)
{
    for (size_t i = 0; i < (uintptr_t)context; i++)
        out[i] = expf(in[i]);
}

KERNEL dot(void *context)
{
    float sum = 0;

    for (size_t i = 0; i < (uintptr_t)context; i++)
        sum += in[i] * in[i];
    out[0] = sum;
}

KERNEL axpy(void *context)
{
    for (size_t i = 0; i < (uintptr_t)context; i++)
        out[i] = 3 * in[i] + 1;
}

KERNEL hash(void *context)
{
    uint64_t value = 1;

    for (size_t i = 0; i < (uintptr_t)context; i++)
        value = (value ^ words[i]) * 0x100000001b3;
    sink = value;
}

KERNEL mix(void *context)
{
    uint64_t a = 0, b = 0;

    for (size_t i = 0; i < (uintptr_t)context; i++) {
        a += words[i] >> 3;
        b ^= words[i] + i;
        KEEP(a);
    }
    sink = a + b;
}

KERNEL copy(void *context)
{
    memcpy(out, in, (uintptr_t)context);
}

KERNEL format(void *context)
{
    snprintf(text, sizeof text, "%zu %g", (size_t)(uintptr_t)context, (double)in[7]);
}

static int compare_words(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

KERNEL sort(void *context)
{
    memcpy(sorted, words, sizeof sorted);
    qsort(sorted, (uintptr_t)context, sizeof *sorted, compare_words);
}

/* Variants of one job, a few percent apart, as a tuner meets them. */
#define VARIANT(steps)                                             \
    KERNEL variant_##steps(void *context)                          \
    {                                                              \
        uint64_t a = (uintptr_t)context, b = 1;                    \
        _Pragma("GCC unroll 64") for (int i = 0; i < (steps); i++) \
        {                                                          \
            a = a * b + words[i];                                  \
            KEEP(a);                                               \
            KEEP(b);                                               \
        }                                                          \
        sink = a;                                                  \
    }
VARIANT(12)
VARIANT(13)
VARIANT(14)
VARIANT(16)
VARIANT(18)

#define WITH(function, n)     \
    {                         \
        function, (void *)(n) \
    }
/* NOLINTBEGIN(performance-no-int-to-ptr): each context is a length */
static const struct {
    const char *name;
    probed_candidate candidates[SET_SIZE];
} SETS[] = {
    {"mixed",
     {WITH(dot, 1024), WITH(hash, 256), WITH(exponentials, 4096), WITH(axpy, 4096), WITH(mix, 1024),
      WITH(copy, 8192), WITH(format, 12345), WITH(sort, 64)}},
    {"small",
     {WITH(variant_12, 3), WITH(variant_13, 3), WITH(variant_14, 3), WITH(variant_16, 3),
      WITH(variant_18, 3), WITH(hash, 12), WITH(mix, 10), WITH(dot, 16)}},
    {"large",
     {WITH(dot, 1000), WITH(dot, 1040), WITH(hash, 740), WITH(hash, 770), WITH(mix, 1400),
      WITH(mix, 1500), WITH(exponentials, 320), WITH(exponentials, 350)}},
};
/* NOLINTEND(performance-no-int-to-ptr) */

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double call_ns(probed_candidate candidate, unsigned calls)
{
    double start = now_ns();

    for (unsigned i = 0; i < calls; i++)
        candidate.function(candidate.context);
    return (now_ns() - start) / calls;
}

static unsigned calls_for(probed_candidate candidate, double ns)
{
    double least = INFINITY;

    for (int i = 0; i < 3; i++)
        least = fmin(least, call_ns(candidate, 16));
    return (unsigned)ceil(ns / least);
}

static double cycle_ns(void)
{
    uint64_t sum = 0, one = 1;
    double start = now_ns();

    KEEP(one);
#pragma GCC unroll 32
    for (int i = 0; i < CHAIN_ADDS; i++) {
        sum += one;
        KEEP(sum);
    }
    return (now_ns() - start - clock_ns) / CHAIN_ADDS;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/*
 * The cycles of a function that has a process to itself and runs on and on. The very fastest
 * stretches of both it and the clock count, since a shared core may seldom be idle.
 */
static void steady(probed_candidate candidate)
{
    static double ns[STEADY_SAMPLES], cycles_ns[STEADY_SAMPLES];
    unsigned calls = calls_for(candidate, STEADY_SAMPLE_NS);

    for (size_t i = 0; i < STEADY_SAMPLES; i++) {
        cycles_ns[i] = cycle_ns();
        ns[i] = call_ns(candidate, calls) - clock_ns / calls;
    }
    qsort(ns, STEADY_SAMPLES, sizeof *ns, compare_doubles);
    qsort(cycles_ns, STEADY_SAMPLES, sizeof *ns, compare_doubles);
    printf("%g\n", ns[STEADY_SAMPLES / 400] / cycles_ns[STEADY_SAMPLES / 400]);
}

/* The peer: each in turn, as often as the time allows, and the least time wins. */
static size_t plain_minimum(const probed_candidate *candidates, double allowed_ns)
{
    double end_ns = now_ns() + allowed_ns;
    double least = INFINITY;
    unsigned calls[SET_SIZE];
    size_t best = 0;

    for (size_t i = 0; i < SET_SIZE; i++)
        calls[i] = calls_for(candidates[i], PEER_SAMPLE_NS);
    do {
        for (size_t i = 0; i < SET_SIZE; i++) {
            double ns = call_ns(candidates[i], calls[i]);

            best = ns < least ? i : best;
            least = fmin(least, ns);
        }
    } while (now_ns() < end_ns);
    return best;
}

static bool time_each(probed_timer *timer, const probed_candidate *set)
{
    size_t first = (size_t)random();

    for (size_t turn = 0; turn < SET_SIZE; turn++) {
        size_t i = (first + turn) % SET_SIZE;
        probed_timing timing;
        double start = now_ns();

        if (!probed_time(timer, set[i].function, set[i].context, DEADLINE_MS, &timing,
                         sizeof timing, NULL))
            return false;
        printf("%zu %g %g %d %g\n", i, timing.cycles, timing.error, timing.noisy,
               (now_ns() - start) / 1e6);
    }
    return true;
}

static bool pick(probed_timer *timer, const probed_candidate *set, double deadline_ms)
{
    for (int turn = 0; turn < PICKS; turn++) {
        size_t first = (size_t)random();
        probed_candidate candidates[SET_SIZE];
        probed_choice choice;

        for (size_t i = 0; i < SET_SIZE; i++)
            candidates[i] = set[(first + i) % SET_SIZE];

        double start = now_ns();
        if (!probed_pick_fastest(timer, candidates, SET_SIZE, deadline_ms, &choice, sizeof choice,
                                 NULL))
            continue;
        printf("%zu %zu\n", (first + choice.index) % SET_SIZE,
               (first + plain_minimum(candidates, now_ns() - start)) % SET_SIZE);
    }
    return true;
}

int main(int argc, char **argv)
{
    const probed_candidate *set = NULL;

    for (size_t i = 0; argc >= 4 && i < sizeof SETS / sizeof *SETS; i++)
        if (strcmp(argv[2], SETS[i].name) == 0)
            set = SETS[i].candidates;
    if (!set) {
        fputs("usage: timer steady SET INDEX | time SET SEED | pick SET SEED DEADLINE_MS\n",
              stderr);
        return 2;
    }
    for (uint32_t i = 0; i < LENGTH; i++) {
        words[i] = i * i * 2654435761U;
        in[i] = (float)(i % 97) / 16 - 3;

        double start = now_ns();
        clock_ns = fmin(clock_ns, now_ns() - start);
    }

    unsigned number = (unsigned)strtoul(argv[3], NULL, 10);
    if (strcmp(argv[1], "steady") == 0) {
        steady(set[number % SET_SIZE]);
        return 0;
    }
    srandom(number);

    /* The first call lets the timer learn what an idle core is like. */
    probed_timer *timer = probed_timer_open(NULL, NULL);
    bool ok = probed_time(timer, hash, (void *)64, 2 * DEADLINE_MS, NULL, 0, NULL) &&
              (argc > 4 ? pick(timer, set, strtod(argv[4], NULL)) : time_each(timer, set));

    probed_timer_close(timer);
    return !ok;
}
