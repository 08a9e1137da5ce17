#include "lib/timing/shared.h"

#include "lib/timing/calibrator.h"
#include "lib/timing/recording.h"

static const double SYSTEMATIC_ERROR = 0.006;

/* Relative errors: one that needs no more readings, and one that is worth overrunning for. */
static const double PRECISE = 0.01, VAGUE = 0.25;
static const double OVERRUN = 4;

/* Cores that all work lose some of their clock, and two threads of one core lose far more. */
static const double EXPECTED_SHARE = 0.85;
static const double SPELL_PAUSE_NS = 40e6;

enum { FEWEST = 5, ENOUGH = 15, MOST = 48, STRAYS_MAX = 50 };

struct tally {
    double ns[MOST];
    size_t kept, count;
    unsigned flat, strays;
};

static double time_once(const struct stopwatch *stopwatch, const struct shared_subject *subject)
{
    const struct kernel *kernel = &subject->kernel;

    subject->before(kernel->context);

    double empty_ns =
        fmin(stopwatch_run_ns(stopwatch, kernel, 0), stopwatch_run_ns(stopwatch, kernel, 0));
    return fmax(0, stopwatch_run_ns(stopwatch, kernel, 1) - empty_ns) / kernel->steps_per_trip;
}

/* Not the difference of two runs, which a disturbance can make too small. */
static double time_whole(const struct stopwatch *stopwatch, const struct kernel *kernel,
                         uint64_t trips)
{
    double short_ns = stopwatch_run_ns(stopwatch, kernel, 1);
    double long_ns = stopwatch_run_ns(stopwatch, kernel, trips);

    if (!stopwatch_has_grown(stopwatch, short_ns, long_ns))
        return 0;
    return (long_ns - stopwatch->tick->read_ns) / ((double)trips * kernel->steps_per_trip);
}

static void keep(const struct shared_subject *subject, struct tally *tally, double ns)
{
    tally->ns[tally->kept++] = ns;
    tally->count++;
    if (subject->is_private && tally->kept > FEWEST)
        estimate_sort(tally->ns, tally->kept--);
}

static void visit(struct sampler *sampler, const struct shared_subject *subject, uint64_t trips,
                  struct tally *tally)
{
    const struct sampler_host *host = &sampler->host;
    const struct kernel *kernel = &subject->kernel;

    if (subject->warm)
        subject->warm(kernel->context);
    kernel->run(kernel->context, 1);
    bool strayed = host->strayed(host->context, kernel);
    double ns = subject->before       ? time_once(&sampler->stopwatch, subject)
                : subject->is_private ? time_whole(&sampler->stopwatch, kernel, trips)
                                      : stopwatch_step_ns(&sampler->stopwatch, kernel, trips);
    if (strayed || host->strayed(host->context, kernel)) {
        tally->strays++;
        sampler_move(sampler);
    } else if (ns > 0) {
        keep(subject, tally, ns);
    } else {
        tally->flat++;
    }
    if (sampler->recording && subject->key)
        recording_write(
            sampler->recording, subject->key,
            &(struct reading){.at_ms = sampler_now_ms(sampler), .cpu = -1, .ns = (float)ns});
}

static bool wants_more(const struct shared_subject *subject, struct tally *tally,
                       double budgets_spent)
{
    if (tally->kept == MOST || (tally->flat >= ENOUGH && tally->flat > tally->count))
        return false;
    if (tally->strays >= STRAYS_MAX && budgets_spent >= 1)
        return false;
    if (tally->count < FEWEST)
        return true;
    if (subject->is_private)
        return budgets_spent < 1;

    struct estimate median = estimate_median(tally->ns, tally->kept);
    if (budgets_spent >= 1)
        return median.error > VAGUE * median.value &&
               (budgets_spent < OVERRUN || tally->count < ENOUGH);
    return tally->count < ENOUGH || median.error > PRECISE * median.value;
}

enum timing shared_time(struct sampler *sampler, const struct shared_subject *subject,
                        struct estimate *step_ns)
{
    double start_ms = sampler_now_ms(sampler);
    uint64_t trips = subject->before
                         ? 1
                         : stopwatch_trips(&sampler->stopwatch, &subject->kernel,
                                           fmax(subject->sample_ns, sampler->sample_ns));
    struct tally tally = {0};

    if (subject->dense) {
        while (sampler_now_ms(sampler) < start_ms + PRIME_MS)
            subject->kernel.run(subject->kernel.context, trips);
        start_ms = sampler_now_ms(sampler);
    }
    while (wants_more(subject, &tally,
                      (sampler_now_ms(sampler) - start_ms) * 1e6 / subject->budget_ns))
        visit(sampler, subject, trips, &tally);
    if (tally.count == 0 || tally.flat > tally.count)
        return tally.strays > tally.count + tally.flat ? TIMING_STRAYED : TIMING_FLAT;

    /* Such a time really varies, so the error reaches the quartiles too. */
    *step_ns = estimate_median(tally.ns, tally.kept);
    double quartile = fmax(step_ns->value - tally.ns[tally.kept / 4],
                           tally.ns[3 * tally.kept / 4] - step_ns->value);
    step_ns->error = fmax(step_ns->error, quartile) + SYSTEMATIC_ERROR * step_ns->value;
    step_ns->noisy = tally.count < FEWEST;
    return TIMING_DONE;
}

struct estimate shared_await_rate(struct sampler *sampler, spell_fn *spell, void *context,
                                  struct estimate best, double expected, double *left_ms)
{
    const struct sampler_host *host = &sampler->host;
    double end_ms = sampler_now_ms(sampler) + *left_ms;

    while (best.value < EXPECTED_SHARE * expected && sampler_now_ms(sampler) < end_ms &&
           host->sleep(host->context, SPELL_PAUSE_NS)) {
        struct estimate rate = spell(context);

        if (rate.value - rate.error > best.value - best.error)
            best = rate;
    }
    *left_ms = fmax(0, end_ms - sampler_now_ms(sampler));
    return best;
}
