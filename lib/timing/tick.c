#include "lib/timing/tick.h"

#include <math.h>
#include <time.h>

#include "lib/timing/estimate.h"

enum {
    NS_PER_S = 1000000000,
    CALIBRATION_NS = 2000000, /* against some 50 ns of doubt at each end */
    ANCHOR_TRIES = 16,
    READS_TIMED = 16,
    STEP_SAMPLES = 512,
    STEP_BUDGET_NS = 20000000, /* for a clock that moves only on timer interrupts */
    FREQUENCY_MIN_HZ = 100000,
};

/* The raw clock, since NTP slews the other. */
static uint64_t read_monotonic(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

struct anchor {
    uint64_t ticks, ns;
};

/* Both clocks at one moment: the tightest of several tries, since any one may be interrupted. */
static struct anchor take_anchor(const struct counter *counter)
{
    struct anchor best = {0};
    uint64_t tightest = UINT64_MAX;

    for (int i = 0; i < ANCHOR_TRIES; i++) {
        uint64_t before = read_monotonic();
        uint64_t ticks = counter->read();
        uint64_t width = read_monotonic() - before;

        if (width < tightest) {
            tightest = width;
            best = (struct anchor){ticks, before + width / 2};
        }
    }
    return best;
}

/* Measured, not read from a register, which firmware often fills in wrongly. */
static uint64_t measure_frequency(const struct counter *counter)
{
    struct anchor start = take_anchor(counter);

    while (read_monotonic() - start.ns < CALIBRATION_NS)
        continue;
    struct anchor end = take_anchor(counter);
    return (uint64_t)((double)tick_interval(start.ticks, end.ticks) * NS_PER_S /
                      (double)(end.ns - start.ns));
}

/*
 * Reading a counter can take longer than its step, so the shortest interval proves nothing. But
 * intervals cluster at multiples of the step: it is the gap that covers most of their range.
 */
double tick_step(double *intervals, size_t count)
{
    size_t used = count - count / 4; /* the longest were interrupted */

    estimate_sort(intervals, count);
    double range = intervals[used - 1] - intervals[0];
    double shortest = intervals[0];
    for (size_t i = 0; i + 1 < used; i++)
        intervals[i] = intervals[i + 1] - intervals[i];
    estimate_sort(intervals, used - 1);

    double covered = 0;
    for (size_t i = 0; i + 1 < used && range > 1; i++)
        if ((covered += intervals[i]) >= range / 2)
            return intervals[i] < shortest ? intervals[i] : shortest;
    return shortest;
}

static double measure_step(const struct tick *tick)
{
    double intervals[STEP_SAMPLES];
    uint64_t began = tick_now(tick);
    size_t count = 0;

    do {
        uint64_t start = tick_now(tick);
        uint64_t interval;

        for (size_t spin = 0; spin < count; spin++)
            __asm__ volatile("");
        while ((interval = tick_interval(start, tick_now(tick))) == 0)
            continue;
        intervals[count++] = (double)interval;
    } while (count < STEP_SAMPLES && tick_ns_since(tick, began) < STEP_BUDGET_NS);
    return tick_step(intervals, count);
}

static double measure_read_ns(const struct tick *tick)
{
    double least_ns = INFINITY;

    for (int i = 0; i < ANCHOR_TRIES; i++) {
        uint64_t start = tick_now(tick);

        for (int read = 1; read < READS_TIMED; read++)
            tick_now(tick);
        double ns = tick_ns_since(tick, start) / READS_TIMED;
        least_ns = ns < least_ns ? ns : least_ns;
    }
    return least_ns;
}

void tick_init(struct tick *tick, const struct counter *counter)
{
    uint64_t frequency_hz = counter ? measure_frequency(counter) : 0;

    if (counter && frequency_hz >= FREQUENCY_MIN_HZ)
        *tick = (struct tick){.counter = *counter, .frequency_hz = frequency_hz};
    else
        *tick = (struct tick){.counter = {"monotonic", read_monotonic}, .frequency_hz = NS_PER_S};
    tick->resolution_ns = measure_step(tick) * tick_to_ns(tick, 1);
    tick->read_ns = measure_read_ns(tick);
}

uint64_t tick_interval(uint64_t start, uint64_t end)
{
    return end - start > INT64_MAX ? 0 : end - start;
}

/* In floating point: as integers, the product overflows after six seconds of a 3 GHz counter. */
double tick_to_ns(const struct tick *tick, uint64_t ticks)
{
    return (double)ticks * NS_PER_S / (double)tick->frequency_hz;
}

double tick_ns_since(const struct tick *tick, uint64_t start)
{
    return tick_to_ns(tick, tick_interval(start, tick_now(tick)));
}
