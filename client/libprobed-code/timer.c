/* Timing the caller's own functions. */
#include "lib/probes/timer.h"

#include <errno.h>
#include <stdlib.h>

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

/* A turn has a warming call, a sample and a shorter one, which is subtracted. */
static const double TURN_SAMPLES = 1.5;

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
    errno = saved_errno;
    return timer;
}

void probed_timer_close(probed_timer *timer)
{
    free(timer);
}

static void call(void *context, uint64_t trips)
{
    const probed_candidate candidate = *(const probed_candidate *)context;

    while (trips--)
        candidate.function(candidate.context);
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
    if (*call_ns > SLOW_SAMPLES * sampler->sample_ns || !has_time(sampler, 0))
        subject->trip_ns = fmax(1, *call_ns);
    else
        subject->trips = stopwatch_trips(stopwatch, &subject->kernel, sampler->sample_ns);
}

/* With no reading, all that is known is one call that may have been cold. */
static probed_timing take_timing(struct sampler *sampler, const struct subject *subject,
                                 double call_ns)
{
    double rough = call_ns / sampler_cycle_ns(sampler);
    struct estimate cycles = {rough, rough, true};

    sampler_cost(sampler, subject, &cycles);
    return (probed_timing){cycles.value, cycles.error, cycles.noisy};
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
    double *turn_ns; /* for each round, and then the medians */
    probed_timing *timings;
};

static double round_ns(const struct sampler *sampler, const struct contest *contest)
{
    double ns = 0;

    for (size_t i = 0; i < contest->count; i++)
        ns += fmax(contest->subjects[i].trip_ns, TURN_SAMPLES * sampler->sample_ns);
    return ns;
}

static double take_turn(struct sampler *sampler, const struct subject *subject)
{
    if (subject->trip_ns > 0)
        return stopwatch_run_ns(&sampler->stopwatch, &subject->kernel, 1);
    subject->kernel.run(subject->kernel.context, 1);
    return stopwatch_step_ns(&sampler->stopwatch, &subject->kernel, subject->trips);
}

/* Some may have met idle moments that others missed, so all are timed again on equal terms. */
static void time_in_turns(struct sampler *sampler, const struct contest *contest)
{
    size_t count = contest->count;
    double *medians_ns = contest->turn_ns + TURNS_ROUNDS_MAX * count;
    size_t rounds = 0;

    for (double last_ns = round_ns(sampler, contest);
         rounds < TURNS_ROUNDS_MAX && has_time(sampler, last_ns); rounds++) {
        double start_ms = sampler_now_ms(sampler);

        for (size_t i = 0; i < count; i++)
            contest->turn_ns[rounds * count + i] = take_turn(sampler, &contest->subjects[i]);
        last_ns = fmin(2 * last_ns, (sampler_now_ms(sampler) - start_ms) * 1e6);
    }
    if (!turns_summarise(contest->turn_ns, rounds, count, medians_ns))
        return;
    for (size_t i = 0; i < count; i++) {
        double cycles = medians_ns[i] / sampler_cycle_ns(sampler);

        contest->timings[i] = (probed_timing){cycles, CONTENDED_ERROR * cycles, true};
    }
}

/* Waits for idle moments, but leaves time for turns. Returns whether every cost is known. */
static bool time_when_idle(struct sampler *sampler, const struct contest *contest)
{
    double cutoff_ms = sampler->cutoff_ms;
    double left_ns = (cutoff_ms - sampler_now_ms(sampler)) * 1e6;
    double max_wait_ns = fmax(left_ns / 2, left_ns - TURNS_ROUNDS_MAX * round_ns(sampler, contest));
    bool known = true;

    sampler->cutoff_ms -= (left_ns - max_wait_ns) / 1e6;
    if (left_ns > 0)
        sampler_run(sampler, contest->subjects, contest->count, max_wait_ns);
    sampler->cutoff_ms = cutoff_ms;
    for (size_t i = 0; i < contest->count; i++) {
        contest->timings[i] = take_timing(sampler, &contest->subjects[i], contest->call_ns[i]);
        known &= !contest->timings[i].noisy;
        readings_free(&contest->subjects[i].readings);
    }
    return known;
}

static bool run_contest(struct sampler *sampler, const struct contest *contest, probed_error *error)
{
    struct subject *subjects = contest->subjects;

    for (size_t i = 0; i < contest->count; i++) {
        if (i > 0 && !has_time(sampler, -MARGIN_MS * 1e6))
            return FAIL(error, PROBED_ERROR_TIMEOUT,
                        "the deadline passed with %zu of %zu functions not yet called",
                        contest->count - i, contest->count);
        subjects[i] = (struct subject){
            .kernel = {call, (void *)&contest->candidates[i], 1},
            .readings = {.exposure = EXPOSURE_THROUGHPUT, .precision = PRECISION_EXACT}};
        contest->call_ns[i] = stopwatch_run_ns(&sampler->stopwatch, &subjects[i].kernel, 1);
    }
    for (size_t i = 0; i < contest->count; i++)
        size_samples(sampler, &subjects[i], &contest->call_ns[i]);
    if (!time_when_idle(sampler, contest))
        time_in_turns(sampler, contest);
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

bool probed_pick_fastest(probed_timer *timer, const probed_candidate *candidates, size_t count,
                         double deadline_ms, probed_choice *choice, size_t choice_size,
                         probed_error *error)
{
    if (!check_arguments(timer, candidates, count, deadline_ms, error))
        return false;

    struct sampler *sampler = &timer->timer.sampler;
    int saved_errno = errno;
    struct contest contest = {candidates,
                              count,
                              calloc(count, sizeof *contest.subjects),
                              calloc(count, sizeof *contest.call_ns),
                              calloc((TURNS_ROUNDS_MAX + 1) * count, sizeof *contest.turn_ns),
                              calloc(count, sizeof *contest.timings)};

    deadline_ms = fmin(deadline_ms, FOR_EVER_MS);
    sampler->cutoff_ms = sampler_now_ms(sampler) + deadline_ms - fmin(MARGIN_MS, deadline_ms / 2);
    bool ok = ((contest.subjects && contest.call_ns && contest.turn_ns && contest.timings) ||
               FAIL_MEMORY(error)) &&
              run_contest(sampler, &contest, error);
    if (ok && choice) {
        probed_choice ours = choose(contest.timings, count);

        copy_versioned(choice, choice_size, &ours, sizeof ours);
    }
    free(contest.subjects);
    free(contest.call_ns);
    free(contest.turn_ns);
    free(contest.timings);
    errno = saved_errno;
    return ok;
}

bool probed_time(probed_timer *timer, void (*function)(void *context), void *context,
                 double deadline_ms, probed_timing *timing, size_t timing_size, probed_error *error)
{
    probed_choice choice;

    if (!probed_pick_fastest(timer, &(probed_candidate){function, context}, 1, deadline_ms, &choice,
                             sizeof choice, error))
        return false;
    if (timing)
        copy_versioned(timing, timing_size, &choice.timing, sizeof choice.timing);
    return true;
}
