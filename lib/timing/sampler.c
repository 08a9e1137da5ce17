#include "lib/timing/sampler.h"

#include <math.h>

#include "lib/base/random.h"

/* Quiet spells on a busy host last tens of microseconds, so a sample has to be shorter still. */
static const double SAMPLE_NS = 3500;
static const double SAMPLE_COUNTER_STEPS = 300;

/* Gauges that differ by more saw the clock change, or an interrupt. */
static const double GAUGE_TOLERANCE = 0.008;

/* Slower instructions draw too little current to be held back. */
static const double WITNESSED_CYCLES_MAX = 1;
static const double WITNESS_TOLERANCE = 0.02;

static const double WAIT_FOR_QUIET_NS = 150e3;
static const double MOVE_AFTER_NS = 3e6;

/* The window kernel has only to tell a whole window from half of one. */
enum { WINDOW_SHORTENING = 4 };

enum {
    BLIND_ROUNDS = 5,  /* taken whatever the noise and budget, so that every subject has a value */
    BLIND_STRAYS = 50, /* after so many visits to the wrong kind of core, the budget holds */
    SIZING_TRIES = 3,
    QUIET_VISITS_MAX = 200, /* a subject that so many quiet moments did not settle makes way */
    FOCUS = 8,              /* subjects in a late round: a few clean figures beat many half clean */
};

static const uint64_t TRIPS_MAX = UINT64_C(1) << 32;

static double time_ns(const struct sampler *sampler, const struct kernel *kernel, uint64_t trips)
{
    uint64_t start = tick_now(sampler->tick);

    kernel->run(kernel->context, trips);
    return tick_ns_since(sampler->tick, start);
}

static double sample_ns(const struct sampler *sampler, const struct subject *subject)
{
    return fmax(subject->sample_ns,
                fmax(SAMPLE_NS, SAMPLE_COUNTER_STEPS * sampler->tick->resolution_ns));
}

/* Finds a sample's trip count. Interruptions only add time, so the least of a few is right. */
static void size_subject(const struct sampler *sampler, struct subject *subject)
{
    double wanted_ns = sample_ns(sampler, subject);

    for (uint64_t trips = 1; subject->trips == 0 && !subject->before; trips *= 4) {
        double ns = INFINITY;

        for (int i = 0; i < SIZING_TRIES && ns >= wanted_ns / 4; i++)
            ns = fmin(ns, time_ns(sampler, &subject->kernel, trips));
        if (ns >= wanted_ns / 4)
            subject->trips = (uint64_t)fmax(2, ceil((double)trips * wanted_ns / ns));
        else if (trips >= TRIPS_MAX)
            subject->trips = TRIPS_MAX;
    }
}

/* Nanoseconds a step, or 0 if the long run was not clearly the longer. */
static double time_step(struct sampler *sampler, const struct subject *subject)
{
    /* Lengths vary, or a core can fall into the same accidental rhythm in every reading. */
    uint64_t base = 1 + random_next(&sampler->random) % (1 + subject->trips / 8);
    uint64_t extra = subject->trips + random_next(&sampler->random) % (1 + subject->trips / 8);
    double short_ns = time_ns(sampler, &subject->kernel, base);
    double long_ns = time_ns(sampler, &subject->kernel, base + extra);

    /* The first short run also pays for what the last kernel left behind, such as queued stores. */
    short_ns = fmin(short_ns, time_ns(sampler, &subject->kernel, base));
    if (long_ns < 1.5 * short_ns || long_ns < 16 * sampler->tick->resolution_ns)
        return 0;
    return (long_ns - short_ns) / ((double)extra * subject->kernel.steps_per_trip);
}

static double time_once(const struct sampler *sampler, const struct subject *subject)
{
    subject->before(subject->kernel.context);

    double empty_ns =
        fmin(time_ns(sampler, &subject->kernel, 0), time_ns(sampler, &subject->kernel, 0));
    return fmax(0, time_ns(sampler, &subject->kernel, 1) - empty_ns) /
           subject->kernel.steps_per_trip;
}

static void move_on(struct sampler *sampler)
{
    if (sampler->move)
        sampler->move(sampler->move_context);
    sampler->last_gauge = (struct gauge){0};
    sampler->last_alone = tick_now(sampler->tick);
}

static bool has_strayed(const struct sampler *sampler, const struct subject *subject)
{
    return sampler->strayed && sampler->strayed(sampler->move_context, &subject->kernel);
}

static struct company company_at(struct gauge gauge)
{
    return (struct company){gauge.canary_ns / gauge.cycle_ns, gauge.window_ns / gauge.cycle_ns};
}

static bool is_complete(struct gauge gauge)
{
    return gauge.cycle_ns > 0 && gauge.canary_ns > 0 && gauge.window_ns > 0;
}

/* Takes a gauge and judges the time since the last. The company is infinite if they disagree. */
static struct reading take_gauge(struct sampler *sampler)
{
    struct gauge before = sampler->last_gauge;
    struct gauge after;
    bool strayed = has_strayed(sampler, &sampler->chain);

    after.window_ns = time_step(sampler, &sampler->window);
    after.canary_ns = time_step(sampler, &sampler->canary);
    after.cycle_ns = time_step(sampler, &sampler->chain);
    /* A wider core would set a floor that this kind never reaches. */
    if (strayed || has_strayed(sampler, &sampler->chain))
        after = (struct gauge){0};
    sampler->last_gauge = after;

    /* Of two that disagree, the slower was interrupted. */
    double low = fmin(before.cycle_ns, after.cycle_ns);
    double high = fmax(before.cycle_ns, after.cycle_ns);
    if (!is_complete(before) || !is_complete(after) || high > low * (1 + GAUGE_TOLERANCE))
        return (struct reading){.cycle_ns = low > 0 ? low : high, .company = {INFINITY, INFINITY}};

    struct gauge both = {(low + high) / 2, fmax(before.canary_ns, after.canary_ns),
                         fmax(before.window_ns, after.window_ns)};
    struct reading reading = {.cycle_ns = both.cycle_ns, .company = company_at(both)};
    solitude_add(&sampler->solitude, reading.company);
    if (solitude_is_alone(&sampler->solitude, reading.company))
        sampler->last_alone = tick_now(sampler->tick);
    return reading;
}

/* False if it gave up. */
static bool wait_for_quiet(struct sampler *sampler)
{
    uint64_t start = tick_now(sampler->tick);

    if (is_complete(sampler->last_gauge) &&
        solitude_is_alone(&sampler->solitude, company_at(sampler->last_gauge)))
        return true;
    if (tick_ns_since(sampler->tick, sampler->last_alone) > MOVE_AFTER_NS)
        move_on(sampler);
    while (tick_ns_since(sampler->tick, start) < WAIT_FOR_QUIET_NS)
        if (solitude_is_alone(&sampler->solitude, take_gauge(sampler).company))
            return true;
    return false;
}

/* Even one trip brings the kernel's code and data back into the caches. */
static void warm_up(const struct sampler *sampler, const struct subject *subject)
{
    double samples = subject->warm_ns / sample_ns(sampler, subject);

    subject->kernel.run(subject->kernel.context, 1 + (uint64_t)(samples * (double)subject->trips));
}

/* How much dearer a cost is than the next whole rate, n or 1/n cycles; 1 if it is at one. */
static double excess_over_whole(double cycles)
{
    double lenient = cycles * (1 + WITNESS_TOLERANCE);
    double excess = cycles / (lenient >= 1 ? floor(lenient) : 1 / ceil(1 / lenient));

    return !isfinite(excess) ? INFINITY : excess > 1 + WITNESS_TOLERANCE ? excess : 1;
}

static double witness_excess(struct sampler *sampler)
{
    warm_up(sampler, &sampler->witness);
    sampler->last_gauge = (struct gauge){0};

    /* Against a clock of its own, since wide vectors lower some cores'. */
    double ns = time_step(sampler, &sampler->witness);
    return excess_over_whole(ns / time_step(sampler, &sampler->chain));
}

static void visit(struct sampler *sampler, struct subject *subject)
{
    bool gauged = subject->exposure != EXPOSURE_SHARED;
    struct reading reading = {0};

    warm_up(sampler, subject);
    if (gauged && (subject->warm_ns > 0 || !is_complete(sampler->last_gauge)))
        take_gauge(sampler);
    bool strayed = has_strayed(sampler, subject);
    double ns = subject->before ? time_once(sampler, subject) : time_step(sampler, subject);
    if (strayed || has_strayed(sampler, subject)) {
        subject->stray_visits++;
        move_on(sampler);
        return;
    }
    if (gauged)
        reading = take_gauge(sampler);
    /* A core that holds back the witness counts as one with company. */
    if (subject->witnessed && ns < WITNESSED_CYCLES_MAX * reading.cycle_ns &&
        excess_over_whole(ns / reading.cycle_ns) > 1)
        reading.company.canary *= witness_excess(sampler);
    reading.ns = ns;

    subject->visits++;
    subject->flat_visits += ns == 0;
    if (ns > 0 && (!gauged || reading.cycle_ns > 0))
        readings_add(&subject->readings, &sampler->solitude, reading);
}

static bool is_flat(const struct subject *subject)
{
    return subject->readings.count == 0 || 2 * subject->flat_visits > subject->visits;
}

static void judge(const struct sampler *sampler, struct subject *subject)
{
    subject->finished_epoch = sampler->solitude.epoch;
    subject->finished = (subject->visits >= READINGS_TO_SETTLE && is_flat(subject)) ||
                        subject->quiet_visits >= QUIET_VISITS_MAX ||
                        readings_suffice(&subject->readings, &sampler->solitude, subject->exposure);
}

/* A stricter idea of solitude reopens the subjects that were settled under the old one. */
static bool is_finished(const struct sampler *sampler, struct subject *subject)
{
    if (subject->finished && subject->finished_epoch != sampler->solitude.epoch)
        judge(sampler, subject);
    return subject->finished;
}

static void prepare_gauges(struct sampler *sampler)
{
    size_subject(sampler, &sampler->chain);
    size_subject(sampler, &sampler->canary);
    if (sampler->window.trips == 0) {
        size_subject(sampler, &sampler->window);
        sampler->window.trips = 2 + sampler->window.trips / WINDOW_SHORTENING;
    }
    sampler->last_gauge = (struct gauge){0};
    sampler->last_alone = tick_now(sampler->tick);
}

void sampler_survey(struct sampler *sampler, double duration_ns)
{
    uint64_t start = tick_now(sampler->tick);

    while (tick_ns_since(sampler->tick, start) < duration_ns) {
        /* Sized anew each time, as the clock may still be ramping up. */
        sampler->chain.trips = sampler->canary.trips = sampler->window.trips = 0;
        prepare_gauges(sampler);
        for (uint64_t arrived = tick_now(sampler->tick);
             tick_ns_since(sampler->tick, arrived) < fmin(MOVE_AFTER_NS, duration_ns);)
            take_gauge(sampler);
        move_on(sampler);
    }
}

/* Returns how many subjects it visited, which is at most `most`. */
static size_t run_round(struct sampler *sampler, struct subject *subjects, size_t count,
                        size_t most, uint64_t start, double budget_ns)
{
    size_t visited = 0;

    for (struct subject *subject = subjects; subject < subjects + count && visited < most;
         subject++) {
        bool blind = subject->visits < BLIND_ROUNDS && subject->stray_visits < BLIND_STRAYS;

        if (is_finished(sampler, subject) ||
            (!blind && tick_ns_since(sampler->tick, start) >= budget_ns))
            continue;
        if (!blind && subject->exposure != EXPOSURE_SHARED)
            subject->quiet_visits += wait_for_quiet(sampler);
        visit(sampler, subject);
        judge(sampler, subject);
        visited++;
    }
    return visited;
}

void sampler_run(struct sampler *sampler, struct subject *subjects, size_t count, struct pace pace)
{
    uint64_t start = tick_now(sampler->tick);

    for (size_t i = 0; i < count; i++) {
        size_subject(sampler, &subjects[i]);
        if (subjects[i].witnessed)
            size_subject(sampler, &sampler->witness);
    }
    prepare_gauges(sampler);

    for (unsigned round = 1; round < READINGS_TO_SETTLE; round++) {
        if (run_round(sampler, subjects, count, count, start, pace.budget_ns) == 0)
            return;
        if (pace.spread_ns > 0)
            move_on(sampler);
        while (tick_ns_since(sampler->tick, start) < pace.spread_ns * round / READINGS_TO_SETTLE)
            take_gauge(sampler);
    }
    while (run_round(sampler, subjects, count, FOCUS, start, pace.budget_ns) > 0)
        continue;
}

bool sampler_result(const struct sampler *sampler, const struct subject *subject,
                    struct result *result)
{
    if (is_flat(subject))
        return false;
    *result = readings_result(&subject->readings, &sampler->solitude, subject->exposure);
    return true;
}
