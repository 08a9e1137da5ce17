#include "lib/timing/sampler.h"

#include <math.h>

/* Quiet spells on a busy host last tens of microseconds, so a sample has to be shorter still. */
static const double SAMPLE_NS = 3500;
static const double SAMPLE_COUNTER_STEPS = 300;

/* Gauges that differ by more saw the clock change, or an interrupt. */
static const double GAUGE_TOLERANCE = 0.008;

static const double WITNESS_TOLERANCE = 0.03;

static const double WAIT_FOR_QUIET_NS = 150e3;
static const double MOVE_AFTER_NS = 3e6;

/* What no number of readings removes: the loop's own branch, and the counter's step. */
static const double SYSTEMATIC_ERROR = 0.006;

/* The most that company was seen to bias a latency, through the chain that calibrates it. */
static const double COMPANY_LATENCY_ERROR = 0.02;

static const double CLUSTER_WIDTH = 0.02;
static const double SETTLED_ERROR = 0.01;
static const double CLEAN_ERROR = 0.04;

/* Neighbours move a shared resource all the time: that is its state, not noise. */
static const double CLEAN_SHARED_ERROR = 0.15;

enum {
    CLUSTER_READINGS = 5,
    CLEAN_READINGS = 9,
    SETTLED_READINGS = 15,
    BLIND_ROUNDS = 5, /* taken whatever the noise and budget, so that every subject has a value */
    SIZING_TRIES = 3,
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

/* Finds the trip count for a sample. Interruptions only add time, so the least of a few is right. */
static void size_subject(const struct sampler *sampler, struct subject *subject)
{
    double wanted_ns = sample_ns(sampler, subject);

    for (uint64_t trips = 1; subject->trips == 0; trips *= 4) {
        double ns = INFINITY;

        for (int i = 0; i < SIZING_TRIES && ns >= wanted_ns / 4; i++)
            ns = fmin(ns, time_ns(sampler, &subject->kernel, trips));
        if (ns >= wanted_ns / 4)
            subject->trips = (uint64_t)fmax(2, ceil((double)trips * wanted_ns / ns));
        else if (trips >= TRIPS_MAX)
            subject->trips = TRIPS_MAX;
    }
}

static uint64_t short_trips(const struct subject *subject)
{
    return 1 + subject->trips / 16;
}

/* Nanoseconds a step, or 0 if the long run was not clearly the longer. */
static double time_step(const struct sampler *sampler, const struct subject *subject)
{
    double short_ns = time_ns(sampler, &subject->kernel, short_trips(subject));
    double long_ns = time_ns(sampler, &subject->kernel, short_trips(subject) + subject->trips);

    /* The first short run also pays for what the last kernel left behind, such as queued stores. */
    short_ns = fmin(short_ns, time_ns(sampler, &subject->kernel, short_trips(subject)));
    if (long_ns < 1.5 * short_ns || long_ns < 16 * sampler->tick->resolution_ns)
        return 0;
    return (long_ns - short_ns) / ((double)subject->trips * subject->kernel.steps_per_trip);
}

static void move_on(struct sampler *sampler)
{
    if (sampler->move)
        sampler->move(sampler->move_context);
    sampler->last_gauge = (struct gauge){0};
    sampler->last_alone = tick_now(sampler->tick);
}

/* Takes a gauge and judges the time since the last. The canary is infinite if they disagree. */
static struct reading take_gauge(struct sampler *sampler)
{
    struct gauge before = sampler->last_gauge;
    struct gauge after;

    after.canary_ns = time_step(sampler, &sampler->canary);
    after.cycle_ns = time_step(sampler, &sampler->chain);
    sampler->last_gauge = after;

    /* Of two that disagree, the slower was interrupted. */
    double low = fmin(before.cycle_ns, after.cycle_ns);
    double high = fmax(before.cycle_ns, after.cycle_ns);
    if (low == 0 || high > low * (1 + GAUGE_TOLERANCE) || !before.canary_ns || !after.canary_ns)
        return (struct reading){.cycle_ns = low > 0 ? low : high, .canary_cycles = INFINITY};

    struct reading reading = {.cycle_ns = (low + high) / 2};
    reading.canary_cycles = fmax(before.canary_ns, after.canary_ns) / reading.cycle_ns;
    solitude_add(&sampler->solitude, reading.canary_cycles);
    if (solitude_is_alone(&sampler->solitude, reading.canary_cycles))
        sampler->last_alone = tick_now(sampler->tick);
    return reading;
}

static void wait_for_quiet(struct sampler *sampler)
{
    uint64_t start = tick_now(sampler->tick);
    struct gauge last = sampler->last_gauge;

    if (last.cycle_ns > 0 && solitude_is_alone(&sampler->solitude, last.canary_ns / last.cycle_ns))
        return;
    if (tick_ns_since(sampler->tick, sampler->last_alone) > MOVE_AFTER_NS)
        move_on(sampler);
    while (!solitude_is_alone(&sampler->solitude, take_gauge(sampler).canary_cycles) &&
           tick_ns_since(sampler->tick, start) < WAIT_FOR_QUIET_NS)
        continue;
}

/* Keeps the readings in order of quietness, dropping the loudest when there is no room. */
static void keep(struct subject *subject, struct reading reading)
{
    size_t at = subject->count;

    if (at < READINGS_MAX)
        subject->count++;
    else if (reading.canary_cycles >= subject->readings[--at].canary_cycles)
        return;
    for (; at > 0 && subject->readings[at - 1].canary_cycles > reading.canary_cycles; at--)
        subject->readings[at] = subject->readings[at - 1];
    subject->readings[at] = reading;
}

/* How much dearer than the next whole rate, n or 1/n cycles, the witness ran just now. */
static double witness_excess(const struct sampler *sampler, double cycle_ns)
{
    double cycles = time_step(sampler, &sampler->witness) / cycle_ns;
    double lenient = cycles * (1 + WITNESS_TOLERANCE);
    double excess = cycles / (lenient >= 1 ? floor(lenient) : 1 / ceil(1 / lenient));

    return excess > 1 + WITNESS_TOLERANCE ? excess : 1;
}

static void visit(struct sampler *sampler, struct subject *subject)
{
    bool gauged = subject->exposure != EXPOSURE_SHARED;
    double warm_samples = subject->warm_ns / sample_ns(sampler, subject);
    struct reading reading = {0};

    /* Even one trip brings the kernel's code and data back into the caches. */
    subject->kernel.run(subject->kernel.context, 1 + (uint64_t)(warm_samples * (double)subject->trips));
    if (gauged && (subject->warm_ns > 0 || sampler->last_gauge.cycle_ns == 0))
        take_gauge(sampler);
    double ns = time_step(sampler, subject);
    if (gauged)
        reading = take_gauge(sampler);
    if (subject->witnessed && reading.cycle_ns > 0)
        reading.canary_cycles *= witness_excess(sampler, reading.cycle_ns);
    reading.ns = ns;

    subject->visits++;
    subject->flat_visits += ns == 0;
    if (ns > 0 && (!gauged || reading.cycle_ns > 0))
        keep(subject, reading);
}

static bool is_flat(const struct subject *subject)
{
    return subject->count == 0 || 2 * subject->flat_visits > subject->visits;
}

/* The readings taken alone are contiguous, since they are in order of quietness. */
static struct span find_clean(const struct sampler *sampler, const struct subject *subject)
{
    struct span clean = {0};

    if (subject->exposure == EXPOSURE_SHARED)
        return (struct span){0, subject->count};
    for (size_t i = subject->count; i-- > 0;)
        if (solitude_is_alone(&sampler->solitude, subject->readings[i].canary_cycles))
            clean = (struct span){i, clean.count + 1};
    return clean;
}

struct summary {
    struct result result;
    double error;   /* relative, in the unit that matters for the subject */
    double scatter; /* from the value to the further quartile of all the readings, relative */
    bool agreed;    /* well enough to stop */
};

static double judged_value(const struct subject *subject, const struct reading *reading)
{
    return subject->exposure == EXPOSURE_SHARED ? reading->ns : reading->ns / reading->cycle_ns;
}

/* Medians of some readings. With `cluster`, only of their low cluster, if they have one. */
static struct summary summarize(const struct subject *subject, struct span span, bool cluster)
{
    const struct reading *readings = subject->readings + span.first;
    double values[READINGS_MAX];
    double ns[READINGS_MAX];
    size_t count = 0;

    for (size_t i = 0; i < span.count; i++)
        values[i] = judged_value(subject, &readings[i]);
    estimate_sort(values, span.count);
    struct span low = estimate_low_cluster(values, span.count, size_max(CLUSTER_READINGS, span.count / 5), CLUSTER_WIDTH);
    if (!cluster || low.count == 0)
        low = (struct span){0, span.count};

    for (size_t i = 0; i < span.count; i++)
        if (judged_value(subject, &readings[i]) >= values[low.first] &&
            judged_value(subject, &readings[i]) <= values[low.first + low.count - 1])
            ns[count++] = readings[i].ns;
    struct estimate judged = estimate_median(values + low.first, low.count);
    struct summary summary = {
        .result.ns = estimate_median(ns, count),
        .error = judged.error / judged.value,
        .scatter = fmax(judged.value - values[span.count / 4], values[3 * span.count / 4] - judged.value) / judged.value,
    };
    if (subject->exposure != EXPOSURE_SHARED)
        summary.result.cycles = judged;
    summary.agreed = 2 * count >= span.count && summary.error <= SETTLED_ERROR;
    return summary;
}

static struct summary summarize_clean(const struct subject *subject, struct span clean)
{
    return summarize(subject, clean, subject->exposure != EXPOSURE_SHARED);
}

static void judge(const struct sampler *sampler, struct subject *subject)
{
    struct span clean = find_clean(sampler, subject);

    subject->finished_at_floor = sampler->solitude.floor;
    subject->finished = (subject->visits >= SETTLED_READINGS && is_flat(subject)) ||
                        clean.first + clean.count == READINGS_MAX ||
                        (clean.count >= SETTLED_READINGS && summarize_clean(subject, clean).agreed);
}

/* Finding a lower floor reopens the subjects that were settled against the old one. */
static bool is_finished(const struct sampler *sampler, struct subject *subject)
{
    if (subject->finished && subject->finished_at_floor != sampler->solitude.floor)
        judge(sampler, subject);
    return subject->finished;
}

static void prepare_gauges(struct sampler *sampler)
{
    size_subject(sampler, &sampler->chain);
    size_subject(sampler, &sampler->canary);
    sampler->last_gauge = (struct gauge){0};
    sampler->last_alone = tick_now(sampler->tick);
}

void sampler_survey(struct sampler *sampler, double duration_ns)
{
    uint64_t start = tick_now(sampler->tick);

    while (tick_ns_since(sampler->tick, start) < duration_ns) {
        /* Sized anew each time, as the clock may still be ramping up. */
        sampler->chain.trips = sampler->canary.trips = 0;
        prepare_gauges(sampler);
        for (uint64_t arrived = tick_now(sampler->tick);
             tick_ns_since(sampler->tick, arrived) < fmin(MOVE_AFTER_NS, duration_ns);)
            take_gauge(sampler);
        move_on(sampler);
    }
}

void sampler_run(struct sampler *sampler, struct subject *subjects, size_t count, struct pace pace)
{
    uint64_t start = tick_now(sampler->tick);
    bool visited = true;

    for (size_t i = 0; i < count; i++) {
        size_subject(sampler, &subjects[i]);
        if (subjects[i].witnessed)
            size_subject(sampler, &sampler->witness);
    }
    prepare_gauges(sampler);

    for (unsigned round = 1; visited; round++) {
        visited = false;
        for (struct subject *subject = subjects; subject < subjects + count; subject++) {
            bool blind = subject->visits < BLIND_ROUNDS;

            if (is_finished(sampler, subject) ||
                (!blind && tick_ns_since(sampler->tick, start) >= pace.budget_ns))
                continue;
            if (!blind && subject->exposure != EXPOSURE_SHARED)
                wait_for_quiet(sampler);
            visit(sampler, subject);
            judge(sampler, subject);
            visited = true;
        }
        if (visited && round < SETTLED_READINGS && pace.spread_ns > 0) {
            move_on(sampler);
            while (tick_ns_since(sampler->tick, start) < pace.spread_ns * round / SETTLED_READINGS)
                take_gauge(sampler);
        }
    }
}

/* How far company may have moved a reading, as a fraction of it. */
static double company_error(const struct sampler *sampler, const struct subject *subject,
                            const struct reading *loudest)
{
    if (subject->exposure != EXPOSURE_THROUGHPUT)
        return COMPANY_LATENCY_ERROR;
    /* No kernel loses more than the canary did, and one sibling can take only half. */
    double lost = 1 - sampler->solitude.floor / loudest->canary_cycles;
    return fmax(COMPANY_LATENCY_ERROR, fmin(lost, 0.5));
}

static void widen(struct estimate *estimate, double fraction, bool noisy)
{
    estimate->error += fraction * estimate->value;
    estimate->noisy = noisy;
}

bool sampler_result(const struct sampler *sampler, const struct subject *subject,
                    struct result *result)
{
    bool shared = subject->exposure == EXPOSURE_SHARED;
    struct span clean = find_clean(sampler, subject);
    double extra = SYSTEMATIC_ERROR;
    struct summary summary;
    bool noisy = true;

    if (is_flat(subject))
        return false;
    if (shared || clean.count >= CLEAN_READINGS) {
        summary = summarize_clean(subject, clean);
        noisy = clean.count < CLUSTER_READINGS || summary.error > (shared ? CLEAN_SHARED_ERROR : CLEAN_ERROR);
        /* Some costs vary even on an idle core. The bound then has to cover that. */
        if (!summary.agreed)
            extra += fmax(0, summary.scatter - summary.error);
    } else {
        /* For a latency more readings are better; for a throughput, only quieter ones are. */
        size_t count = size_min(subject->count, subject->exposure == EXPOSURE_LATENCY ? READINGS_MAX : CLEAN_READINGS);

        summary = summarize(subject, (struct span){0, count}, false);
        extra += company_error(sampler, subject, &subject->readings[count - 1]);
    }
    *result = summary.result;
    widen(&result->ns, extra, noisy);
    widen(&result->cycles, extra, noisy);
    return true;
}
