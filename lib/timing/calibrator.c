#include "lib/timing/calibrator.h"

#include "lib/timing/recording.h"

/* As short as can be, since idle moments are: a missed loop exit is then 0.3% of a sample. */
static const double SAMPLE_CYCLES = 7000;

static const double SPIN_ON_CORE_MS = 3;

/* The time beyond PRIME_MS is for a sibling that has woken meanwhile to rest again. */
static const double PRIME_MAX_MS = 4;

/* The other no-ops must win by more than timing's noise, so that every run chooses the same. */
static const double OTHER_NOPS_SHARE = 0.95;

enum {
    IDLE_POLLS_TO_CHOOSE = 16,
    NARROW_POLLS = 32,       /* a busy sibling's pace varies within so many */
    PRIMED_CALIBRATIONS = 3, /* that end a priming */
    LEARNING_TRIES = 24,     /* after which the idle moments are taken to be too short */
    PRIME_LENGTHENING = 40,  /* so that the calibrations between leave the demand high */
    DENSE_SHORTENING = 2,
    WINDOW_SHORTENING = 4, /* that kernel has only to tell a whole window from half of one */
    POLL_SHORTENING = 4,
    INFORMATIVE_READINGS = 40, /* enough for a peak */
};

double sampler_now_ms(const struct sampler *sampler)
{
    return sampler->origin_ms + tick_ns_since(sampler->stopwatch.tick, sampler->origin) / 1e6;
}

void calibrator_forget_core(struct sampler *sampler)
{
    sampler->last = (struct calibration){0};
    sampler->warm = NULL;
}

void sampler_move(struct sampler *sampler)
{
    sampler->cpu = sampler->host.move(sampler->host.context);
    calibrator_forget_core(sampler);
}

bool calibrator_has_strayed(const struct sampler *sampler, const struct kernel *kernel)
{
    return sampler->host.strayed(sampler->host.context, kernel);
}

static void size_calibration(struct sampler *sampler)
{
    struct stopwatch *stopwatch = &sampler->stopwatch;
    double shortest_ns = stopwatch_shortest_ns(stopwatch);
    uint64_t trips = stopwatch_trips(stopwatch, &sampler->chain, shortest_ns);
    double cycle_ns = shortest_ns / ((double)trips * sampler->chain.steps_per_trip);

    sampler->sample_ns = fmax(shortest_ns, SAMPLE_CYCLES * cycle_ns);
    sampler->chain_trips = stopwatch_trips(stopwatch, &sampler->chain, sampler->sample_ns);
    sampler->nop_trips = stopwatch_trips(stopwatch, &sampler->nops, sampler->sample_ns);
    sampler->window_trips =
        stopwatch_trips(stopwatch, &sampler->window, sampler->sample_ns / WINDOW_SHORTENING);
    if (sampler->dense.run)
        sampler->dense_trips =
            stopwatch_trips(stopwatch, &sampler->dense, sampler->sample_ns / DENSE_SHORTENING);
}

static void run_chosen_nops(void *context, uint64_t trips)
{
    const struct sampler *sampler = context;

    sampler->nops.run(sampler->nops.context, trips);
}

struct kernel sampler_chosen_nops(struct sampler *sampler)
{
    return (struct kernel){run_chosen_nops, sampler, sampler->nops.steps_per_trip};
}

static void start_over(struct sampler *sampler)
{
    contention_restart(&sampler->contention);
    calibrator_forget_core(sampler);
    sampler->idle_polls = sampler->narrow_polls = sampler->learning_tries = 0;
}

/* A busy sibling hides which no-ops are the faster, so the contest lasts until it has rested. */
static bool is_choosing_nops(const struct sampler *sampler)
{
    return sampler->other_nops.run && (sampler->idle_polls < IDLE_POLLS_TO_CHOOSE ||
                                       !contention_is_certain(&sampler->contention));
}

/* By whole runs, which nothing can make too short. */
static void choose_nops(struct sampler *sampler)
{
    double *best_ns = sampler->best_nops_ns;

    for (int run = 0; run < 4; run++) {
        bool other = run % 2;
        double *best = &best_ns[other != sampler->nops_swapped];

        *best = fmin(*best, stopwatch_run_ns(&sampler->stopwatch,
                                             other ? &sampler->other_nops : &sampler->nops,
                                             sampler->nop_trips));
    }
    if ((best_ns[1] < OTHER_NOPS_SHARE * best_ns[0]) != sampler->nops_swapped) {
        struct kernel slower = sampler->nops;

        sampler->nops = sampler->other_nops;
        sampler->other_nops = slower;
        sampler->nops_swapped = !sampler->nops_swapped;
        start_over(sampler);
    }
}

void sampler_start(struct sampler *sampler, double now_ms)
{
    sampler->origin_ms = now_ms;
    sampler->origin = tick_now(sampler->stopwatch.tick);
    sampler->best_nops_ns[0] = sampler->best_nops_ns[1] = INFINITY;
    sampler_move(sampler);
    size_calibration(sampler);
    for (int i = 0; i < IDLE_POLLS_TO_CHOOSE && is_choosing_nops(sampler); i++)
        choose_nops(sampler);
}

struct calibration calibrator_take(struct sampler *sampler)
{
    struct stopwatch *stopwatch = &sampler->stopwatch;
    struct calibration taken = {0};
    bool strayed = calibrator_has_strayed(sampler, &sampler->chain);

    /* Its long code needs a few trips to get back into the front end's caches. */
    sampler->window.run(sampler->window.context, 2);

    /* In this order, since the last kernel's after-effects matter least to the first. */
    taken.window_ns = (float)stopwatch_step_ns(stopwatch, &sampler->window, sampler->window_trips);
    if (sampler->dense.run) {
        sampler->dense.run(sampler->dense.context, 2);
        taken.dense_ns = (float)stopwatch_step_ns(stopwatch, &sampler->dense, sampler->dense_trips);
    }
    taken.nop_ns = (float)stopwatch_step_ns(stopwatch, &sampler->nops, sampler->nop_trips);
    taken.cycle_ns = (float)stopwatch_step_ns(stopwatch, &sampler->chain, sampler->chain_trips);

    /* A wider kind of core would set a baseline that this kind never reaches. */
    if (strayed || calibrator_has_strayed(sampler, &sampler->chain) || taken.window_ns == 0 ||
        taken.nop_ns == 0)
        taken = (struct calibration){0};
    return sampler->last = taken;
}

void calibrator_observe(struct sampler *sampler, struct reading *reading)
{
    reading->at_ms = sampler_now_ms(sampler);
    reading->cpu = sampler->cpu;
    contention_add(&sampler->contention, reading);
}

void calibrator_record(const struct sampler *sampler, const char *key,
                       const struct reading *reading)
{
    if (sampler->recording)
        recording_write(sampler->recording, key, reading);
}

static struct reading take_empty_reading(struct sampler *sampler)
{
    struct reading reading = {0};

    reading.before = sampler->last.cycle_ns > 0 ? sampler->last : calibrator_take(sampler);
    reading.after = calibrator_take(sampler);
    calibrator_observe(sampler, &reading);
    calibrator_record(sampler, "", &reading);
    return reading;
}

void sampler_spin(struct sampler *sampler, double duration_ns)
{
    double end_ms = sampler_now_ms(sampler) + duration_ns / 1e6;

    while (sampler_now_ms(sampler) < end_ms) {
        sampler_move(sampler);

        double leave_ms = fmin(end_ms, sampler_now_ms(sampler) + SPIN_ON_CORE_MS);
        while (sampler_now_ms(sampler) < leave_ms)
            take_empty_reading(sampler);
    }
    size_calibration(sampler);
}

/* The baseline of a wider kind of core would never be met again. */
static void follow_to_narrower_core(struct sampler *sampler, double nop_cycles)
{
    if (!contention_may_be_narrower(&sampler->contention, nop_cycles)) {
        /* An interrupt can spoil one poll. */
        sampler->narrow_polls -= (unsigned)size_min(sampler->narrow_polls, NARROW_POLLS / 4);
        return;
    }
    if (sampler->narrow_polls == 0 ||
        !contention_polls_agree(nop_cycles, sampler->narrow_nop_cycles)) {
        sampler->narrow_polls = 0;
        sampler->narrow_nop_cycles = nop_cycles;
    }
    if (++sampler->narrow_polls == NARROW_POLLS)
        start_over(sampler);
}

/* Most polls end here, so it is what waiting costs. */
static bool looks_promising(struct sampler *sampler)
{
    struct stopwatch *stopwatch = &sampler->stopwatch;

    /* Just after a sleep, even an idle core starts slowly. */
    sampler->nops.run(sampler->nops.context, sampler->nop_trips);

    double nop_ns =
        stopwatch_step_ns(stopwatch, &sampler->nops, 2 + sampler->nop_trips / POLL_SHORTENING);
    double cycle_ns =
        stopwatch_step_ns(stopwatch, &sampler->chain, 2 + sampler->chain_trips / POLL_SHORTENING);

    if (sampler->roams && cycle_ns > 0)
        follow_to_narrower_core(sampler, nop_ns / cycle_ns);
    return cycle_ns > 0 && contention_is_promising(&sampler->contention, nop_ns / cycle_ns);
}

static bool poll_core(struct sampler *sampler)
{
    const struct contention *contention = &sampler->contention;

    if (!looks_promising(sampler))
        return false;
    for (int taken = 0, misses = 0; taken < INFORMATIVE_READINGS && misses < MISSES_MAX; taken++) {
        struct reading reading = take_empty_reading(sampler);
        bool informative =
            !contention->no_sibling && contention_is_informative(contention, &reading);

        if (!informative && contention_is_idle(contention, reading.after))
            return true;
        misses +=
            !informative || !contention_is_promising(contention, reading_nop_cycles(&reading));
    }
    return contention_is_idle(contention, sampler->last);
}

bool calibrator_find_idle(struct sampler *sampler)
{
    bool choosing = is_choosing_nops(sampler);

    if (choosing)
        choose_nops(sampler);

    bool idle = poll_core(sampler);
    sampler->idle_polls += choosing && idle;
    return idle;
}

/* Runs dense work until any limit on it has lifted, and learns what that work then costs. */
static void prime(struct sampler *sampler)
{
    double start_ms = sampler_now_ms(sampler);

    if (sampler->cutoff_ms > 0 && start_ms + PRIME_MAX_MS >= sampler->cutoff_ms)
        return;
    calibrator_forget_core(sampler);
    for (unsigned taken = 0; taken < PRIMED_CALIBRATIONS;) {
        sampler->dense.run(sampler->dense.context, PRIME_LENGTHENING * sampler->dense_trips);

        double spent_ms = sampler_now_ms(sampler) - start_ms;
        if (spent_ms >= PRIME_MS)
            taken +=
                contention_add_primed(&sampler->contention, calibrator_take(sampler), start_ms);
        if (spent_ms >= PRIME_MAX_MS)
            break;
    }
}

bool calibrator_is_learning(const struct sampler *sampler)
{
    return sampler->dense.run && sampler->contention.primed_count < CONTENTION_PRIMED_ENOUGH &&
           sampler->learning_tries < LEARNING_TRIES;
}

bool calibrator_learn(struct sampler *sampler)
{
    if (!calibrator_is_learning(sampler))
        return false;
    sampler->learning_tries++;
    prime(sampler);
    if (sampler->contention.primed_count >= CONTENTION_PRIMED_ENOUGH)
        sampler->learning_tries = 0; /* for when the baselines start over */
    return true;
}

bool calibrator_shows_limit(const struct sampler *sampler, struct calibration calibration)
{
    return contention_is_idle(&sampler->contention, calibration) &&
           contention_is_limited(&sampler->contention,
                                 &(struct reading){.before = calibration, .after = calibration});
}

/* Priming takes as long as hundreds of calibrations, so one slow calibration is not enough. */
void calibrator_lift_limit(struct sampler *sampler)
{
    for (int seen = 1; calibrator_shows_limit(sampler, sampler->last); seen++) {
        if (seen == MISSES_MAX) {
            prime(sampler);
            return;
        }
        calibrator_take(sampler);
    }
}
