/* Timing the caller's own functions. */
#include "lib/probes/timer.h"

#include <errno.h>
#include <stdlib.h>

#include "client/libprobed-code/branches.h"
#include "client/libprobed-code/handle.h"
#include "lib/timing/turns.h"
#include "proto/profile_file.h"

enum { CANDIDATES_MAX = 4096 };

/* A call that takes this many samples' time is a sample by itself. */
static const double SLOW_SAMPLES = 2;

/* What the last reading and its calibrations may take, and a sleep may overshoot by. */
static const double MARGIN_MS = 0.5;

/* In place of infinity, which cannot be shared out. */
static const double FOR_EVER_MS = 1e10;

/* The share of a cost that may be due to a busy sibling. */
static const double CONTENDED_ERROR = 0.6;

/* A slow call up to this length is repeated, so that the timed one finds the caches warm. */
static const double WARMED_MAX_NS = 200e3;

/*
 * Readings and turns alternate, so that both meet any spell of quiet. Readings need a longer spell
 * than a turn does, so they get most of the time only while they come out clean.
 */
static const double LONG_SLICE_MS = 1, SHORT_SLICE_MS = 0.1;

/* Rounds of turns that come before any reading, in case the time is too short for both. */
enum { ROUNDS_FIRST = 8 };

struct probed_timer {
    struct timer timer;
};

probed_timer *probed_timer_open(const probed_options *options, probed_error *error)
{
    probed_timer *timer = aligned_alloc(_Alignof(probed_timer), sizeof *timer);
    int saved_errno = errno;

    if (!timer) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    timer->timer.cpu_count = 0;
    timer->timer.known_nop_rate = profile_file_nop_rate(options_complete(options).run_dir);
    timer_start(&timer->timer);
    branches_forget(); /* so that no deadline pays for loading its code */
    errno = saved_errno;
    return timer;
}

void probed_timer_close(probed_timer *timer)
{
    free(timer);
}

static bool has_time(const struct sampler *sampler, double ns)
{
    return sampler_now_ms(sampler) + ns / 1e6 < sampler->cutoff_ms;
}

/* The first call is cold, so a second sizes the samples if there is time for one. */
static void size_samples(struct sampler *sampler, struct subject *subject, double *call_ns)
{
    const struct stopwatch *stopwatch = &sampler->stopwatch;

    if (has_time(sampler, *call_ns))
        *call_ns = fmin(*call_ns, stopwatch_run_ns(stopwatch, &subject->kernel, 1));
    if (*call_ns > SLOW_SAMPLES * sampler->sample_ns || !has_time(sampler, 0)) {
        subject->trip_ns = fmax(1, *call_ns);
        subject->trips = 1;
        subject->warm_ns = *call_ns <= WARMED_MAX_NS ? 1 : 0;
    } else {
        subject->trips = stopwatch_trips(stopwatch, &subject->kernel, sampler->sample_ns);
    }
}

/* With no reading, all that is known is one call that may have been cold. */
static struct estimate cost_so_far(struct sampler *sampler, const struct subject *subject,
                                   double call_ns)
{
    double rough = call_ns / sampler_cycle_ns(sampler);
    struct estimate cycles = {rough, rough, true};

    sampler_cost(sampler, subject, &cycles);
    return cycles;
}

static probed_choice choose(const probed_timing *timings, size_t count)
{
    probed_choice choice = {.decisive = true, .lead = count > 1 ? INFINITY : 0};

    for (size_t i = 0; i < count; i++)
        if (timings[i].cycles < timings[choice.index].cycles)
            choice.index = i;
    choice.timing = timings[choice.index];
    for (size_t i = 0; i < count; i++) {
        if (i == choice.index)
            continue;
        choice.decisive &=
            timings[i].cycles - choice.timing.cycles > timings[i].error + choice.timing.error;
        choice.lead = fmin(choice.lead, timings[i].cycles / choice.timing.cycles - 1);
    }
    return choice;
}

struct contest {
    const probed_candidate *candidates;
    size_t count;
    struct subject *subjects;
    double *call_ns;
    double *turn_ns; /* the quickest, or 0 */
    size_t round_count;
    struct estimate (*passes)[TURNS_PASSES]; /* for each candidate */
    size_t pass_count;
    probed_timing *timings;
};

static bool is_warmed(const struct subject *subject)
{
    return subject->trip_ns == 0 || subject->warm_ns > 0;
}

static double expected_round_ns(const struct sampler *sampler, const struct contest *contest)
{
    double ns = 0;

    for (size_t i = 0; i < contest->count; i++)
        ns += fmax(contest->subjects[i].trip_ns, sampler->sample_ns) *
              (is_warmed(&contest->subjects[i]) ? 2 : 1);
    return ns;
}

/* One run, and not the difference of two, which a disturbance can make too small. */
static double take_turn(const struct sampler *sampler, const struct subject *subject)
{
    const struct stopwatch *stopwatch = &sampler->stopwatch;

    if (is_warmed(subject))
        subject->kernel.run(subject->kernel.context, 1 + subject->trips / 4);
    return (stopwatch_run_ns(stopwatch, &subject->kernel, subject->trips) -
            stopwatch->tick->read_ns) /
           (double)subject->trips;
}

/* The order rotates, so that none is always the first after a disturbance. */
static void take_turns(const struct sampler *sampler, struct contest *contest, double slice_ms)
{
    double end_ms = sampler_now_ms(sampler) + slice_ms;
    double round_ns = expected_round_ns(sampler, contest);

    for (; has_time(sampler, round_ns) &&
           (sampler_now_ms(sampler) < end_ms || contest->round_count < ROUNDS_FIRST);
         contest->round_count++) {
        for (size_t turn = 0; turn < contest->count; turn++) {
            size_t i = (contest->round_count + turn) % contest->count;

            contest->turn_ns[i] =
                turns_quicker(contest->turn_ns[i], take_turn(sampler, &contest->subjects[i]));
        }
    }
}

static size_t count_clean(const struct contest *contest)
{
    size_t count = 0;

    for (size_t i = 0; i < contest->count; i++)
        count += contest->subjects[i].judgement.clean_count;
    return count;
}

/* If every cost is known, keeps them and drops the readings, so that the next pass starts anew. */
static bool finish_pass(struct sampler *sampler, struct contest *contest)
{
    for (size_t i = 0; i < contest->count; i++) {
        struct estimate *cost = &contest->passes[i][contest->pass_count];

        *cost = cost_so_far(sampler, &contest->subjects[i], contest->call_ns[i]);
        if (cost->noisy)
            return false;
    }
    for (struct subject *each = contest->subjects; each < contest->subjects + contest->count;
         each++) {
        readings_free(&each->readings);
        each->judgement = (struct judgement){0};
        each->visits = each->flat_visits = each->stray_visits = 0;
    }
    contest->pass_count++;
    return true;
}

static void measure(struct sampler *sampler, struct contest *contest)
{
    double round_ns = expected_round_ns(sampler, contest);
    bool is_new_pass = true;
    bool gained = false;

    while (contest->pass_count < TURNS_PASSES && has_time(sampler, round_ns)) {
        if (is_new_pass && has_time(sampler, round_ns + MARGIN_MS * 1e6))
            branches_forget();
        take_turns(sampler, contest, gained ? SHORT_SLICE_MS : LONG_SLICE_MS);

        double left_ms = sampler->cutoff_ms - sampler_now_ms(sampler);
        size_t clean_before = count_clean(contest);
        if (left_ms > 0)
            sampler_run(sampler, contest->subjects, contest->count,
                        1e6 * fmin(left_ms, gained ? LONG_SLICE_MS : SHORT_SLICE_MS));
        gained = count_clean(contest) > clean_before;
        is_new_pass = finish_pass(sampler, contest);
    }
}

/* Some may have met idle moments that others missed, so either all are clean or none is. */
static probed_timing conclude(struct sampler *sampler, const struct contest *contest, size_t i)
{
    struct estimate cycles;

    if (contest->pass_count == TURNS_PASSES) {
        cycles = turns_combine(contest->passes[i]);
    } else if (contest->turn_ns[i] > 0) {
        double value = contest->turn_ns[i] / sampler_cycle_ns(sampler);

        cycles = (struct estimate){value, CONTENDED_ERROR * value, true};
    } else {
        cycles = cost_so_far(sampler, &contest->subjects[i], contest->call_ns[i]);
    }
    return (probed_timing){cycles.value, cycles.error, cycles.noisy};
}

static bool run_contest(struct sampler *sampler, struct contest *contest, probed_error *error)
{
    struct subject *subjects = contest->subjects;

    for (size_t i = 0; i < contest->count; i++) {
        if (i > 0 && !has_time(sampler, -MARGIN_MS * 1e6))
            return FAIL(error, PROBED_ERROR_TIMEOUT,
                        "the deadline passed with %zu of %zu functions not yet called",
                        contest->count - i, contest->count);
        subjects[i] = (struct subject){
            .kernel = branches_call_loop(&contest->candidates[i], i),
            .readings = {.exposure = EXPOSURE_THROUGHPUT, .precision = PRECISION_EXACT}};
        contest->call_ns[i] = stopwatch_run_ns(&sampler->stopwatch, &subjects[i].kernel, 1);
    }
    for (size_t i = 0; i < contest->count; i++)
        size_samples(sampler, &subjects[i], &contest->call_ns[i]);
    measure(sampler, contest);
    for (size_t i = 0; i < contest->count; i++) {
        contest->timings[i] = conclude(sampler, contest, i);
        readings_free(&subjects[i].readings);
    }
    return true;
}

static bool check_arguments(const probed_timer *timer, const probed_candidate *candidates,
                            size_t count, double deadline_ms, probed_error *error)
{
    if (!timer)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "the timer is NULL");
    if (!candidates || count == 0)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "there is no function to time");
    if (count > CANDIDATES_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "at most %d functions can be compared at once",
                    CANDIDATES_MAX);
    for (size_t i = 0; i < count; i++)
        if (!candidates[i].function)
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "function %zu is NULL", i);
    return deadline_ms > 0 ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "the deadline is a number of milliseconds above 0");
}

bool probed_time_each(probed_timer *timer, const probed_candidate *candidates, size_t count,
                      double deadline_ms, probed_timing *timings, size_t timing_size,
                      probed_choice *choice, size_t choice_size, probed_error *error)
{
    if (!check_arguments(timer, candidates, count, deadline_ms, error))
        return false;

    struct sampler *sampler = &timer->timer.sampler;
    int saved_errno = errno;
    struct contest contest = {.candidates = candidates,
                              .count = count,
                              .subjects = calloc(count, sizeof *contest.subjects),
                              .call_ns = calloc(count, sizeof *contest.call_ns),
                              .turn_ns = calloc(count, sizeof *contest.turn_ns),
                              .passes = calloc(count, sizeof *contest.passes),
                              .timings = calloc(count, sizeof *contest.timings)};

    deadline_ms = fmin(deadline_ms, FOR_EVER_MS);
    sampler->cutoff_ms = sampler_now_ms(sampler) + deadline_ms - fmin(MARGIN_MS, deadline_ms / 2);
    bool ok = ((contest.subjects && contest.call_ns && contest.turn_ns && contest.passes &&
                contest.timings) ||
               FAIL_MEMORY(error)) &&
              run_contest(sampler, &contest, error);
    for (size_t i = 0; ok && timings && i < count; i++)
        copy_versioned((char *)timings + i * timing_size, timing_size, &contest.timings[i],
                       sizeof contest.timings[i]);
    if (ok && choice) {
        probed_choice ours = choose(contest.timings, count);

        copy_versioned(choice, choice_size, &ours, sizeof ours);
    }
    free(contest.subjects);
    free(contest.call_ns);
    free(contest.turn_ns);
    free(contest.passes);
    free(contest.timings);
    errno = saved_errno;
    return ok;
}

bool probed_pick_fastest(probed_timer *timer, const probed_candidate *candidates, size_t count,
                         double deadline_ms, probed_choice *choice, size_t choice_size,
                         probed_error *error)
{
    return probed_time_each(timer, candidates, count, deadline_ms, NULL, 0, choice, choice_size,
                            error);
}

bool probed_time(probed_timer *timer, void (*function)(void *context), void *context,
                 double deadline_ms, probed_timing *timing, size_t timing_size, probed_error *error)
{
    return probed_time_each(timer, &(probed_candidate){function, context}, 1, deadline_ms, timing,
                            timing_size, NULL, 0, error);
}
