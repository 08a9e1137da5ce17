#include "lib/probes/timer.h"

#include "lib/base/clock.h"

/* Polls come densely, yet with sleeps in which a host may find us a free core. */
static const double WAITING_SHARE = 0.5;

static int move(void *context)
{
    struct timer *timer = context;

    if (timer->cpu_count == 0)
        return -1;

    unsigned cpu = timer->cpus[timer->moves++ % timer->cpu_count];
    timer->place(cpu);
    return (int)cpu;
}

static bool strayed(void *context, const struct kernel *kernel)
{
    (void)context;
    (void)kernel;
    return false;
}

static bool sleep_ns(void *context, double ns)
{
    (void)context;
    nanosleep(&(struct timespec){.tv_nsec = (long)fmin(ns, 1e6)}, NULL);
    return true;
}

static double cpu_ns(void *context)
{
    (void)context;
    return clock_seconds(CLOCK_THREAD_CPUTIME_ID) * 1e9;
}

void timer_start(struct timer *timer)
{
    tick_init(&timer->tick, counter_hardware());
    timer->sampler = (struct sampler){.stopwatch = {.tick = &timer->tick},
                                      .host = {move, strayed, sleep_ns, cpu_ns, timer},
                                      .contention.known_nop_rate = timer->known_nop_rate,
                                      .roams = timer->cpu_count == 0,
                                      .bulk = true,
                                      .waiting_share = WAITING_SHARE};
    calibration_install(&timer->sampler, &timer->nop_state);
    sampler_start(&timer->sampler, clock_monotonic() * 1e3);
}
