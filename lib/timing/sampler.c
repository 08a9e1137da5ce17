#include "lib/timing/sampler.h"

#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/timing/calibrator.h"
#include "lib/timing/recording.h"

/* The share of a core that waiting may use, wake-ups included. */
static const double WAITING_SHARE = 0.016;

/* Shorter where waiting may use a good part of a core, since someone is then in a hurry. */
static const double SLEEP_MIN_NS = 1e6, HURRIED_SLEEP_MIN_NS = 5e4, HURRIED_SHARE = 0.25;

/* Even on an idle core the sampler moves on, so that no cost comes from one core alone. */
static const double STRETCH_MAX_MS = 20;

/*
 * How long wide units take to reach full speed differs by design. A kernel gets a short warm-up
 * when the width changes, and one reading after the units have long been in use. If its readings
 * vary, each gets a warm-up, and half of the later ones a long one, which the quartile picks up.
 */
static const double WARM_SHORT_NS = 30e3, WARM_LONG_NS = 500e3;

enum {
    QUICK_SHORTENING = 2,
    LENGTHENING = 4,
    PASSES_MAX = 8, /* over all subjects, in one stretch */
    POLLS_ON_CORE = 8,
    FAILURES_TO_SUSPECT = 8,
    FLAT_VISITS = 15,
    BLIND_VISITS = 5,
    BLIND_STRAYS = 50,
};

/* Calibrations take longer than a kernel, and idle moments are scarce, so kernels share them. */
static const size_t BATCH = 4, BULK_BATCH = 16;
enum { BATCH_MAX = 16 };

/* Subjects that are timed between the same two calibrations. */
struct batch {
    struct subject *subjects[BATCH_MAX];
    size_t count;
};

struct run {
    struct subject *subjects;
    size_t count;
    size_t next; /* in turn, across stretches */
    double deadline_ms;
};

static bool has_throughput(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->subjects[i]->readings.exposure == EXPOSURE_THROUGHPUT)
            return true;
    return false;
}

static bool is_quick(const struct subject *subject)
{
    return subject->readings.precision == PRECISION_QUICK ||
           subject->readings.precision == PRECISION_ROUGH;
}

static double sample_ns_of(const struct sampler *sampler, const struct subject *subject)
{
    return fmax(subject->sample_ns,
                sampler->sample_ns / (is_quick(subject) ? QUICK_SHORTENING : 1));
}

static double wide_warm_up_ns(struct sampler *sampler, const struct subject *subject)
{
    struct judgement so_far = subject->judgement;
    /* Among thousands of kernels, the others keep the units awake. */
    bool hungry = subject->readings.exposure == EXPOSURE_THROUGHPUT && !sampler->bulk;
    bool same_units = sampler->warm && sampler->warm->wide_bytes == subject->wide_bytes;
    double usual_ns = sampler->warm == subject || (same_units && !(hungry && subject->varies))
                          ? 0
                          : WARM_SHORT_NS * (1 + random_unit(&sampler->stopwatch.random));

    if (!same_units)
        sampler->warm_since_ms = sampler_now_ms(sampler);
    if (!hungry || subject->failures >= MISSES_MAX) /* idle moments are too short for more */
        return usual_ns;
    if (so_far.clean_count == 1)
        return fmax(usual_ns,
                    WARM_LONG_NS - (sampler_now_ms(sampler) - sampler->warm_since_ms) * 1e6);
    return !so_far.plain && so_far.clean_count > READINGS_FEWEST && so_far.clean_count % 2
               ? WARM_LONG_NS
               : usual_ns;
}

/* Even one trip brings the kernel's code and data back into the caches. */
static void warm_up(struct sampler *sampler, const struct subject *subject)
{
    const struct kernel *kernel = &subject->kernel;
    double left_ns = subject->wide_bytes        ? wide_warm_up_ns(sampler, subject)
                     : sampler->warm == subject ? 0
                                                : subject->warm_ns;

    if (left_ns > 0)
        sampler->last = (struct calibration){0};
    if (left_ns > 0 && subject->fill)
        subject->fill(kernel->context);
    if (subject->trip_ns == 0)
        kernel->run(kernel->context, 1);
    while (left_ns > 0)
        left_ns -= fmax(sampler->sample_ns / 4,
                        stopwatch_run_ns(&sampler->stopwatch, kernel, subject->trips));
    sampler->warm = subject;
}

static double time_sample(struct sampler *sampler, const struct subject *subject)
{
    if (subject->trip_ns > 0)
        return stopwatch_run_ns(&sampler->stopwatch, &subject->kernel, 1) /
               subject->kernel.steps_per_trip;

    double ns = stopwatch_step_ns(&sampler->stopwatch, &subject->kernel, subject->trips);

    if (!subject->control.run)
        return ns;
    subject->control.run(subject->control.context, subject->trips);

    double control_ns = stopwatch_step_ns(&sampler->stopwatch, &subject->control, subject->trips);
    return control_ns > 0 ? fmax(0, ns - control_ns) : 0;
}

/* 0 if any sample was. */
static double time_step(struct sampler *sampler, const struct subject *subject)
{
    size_t count = size_max(1, subject->samples);
    double sum_ns = 0;

    for (size_t i = 0; i < count; i++) {
        double ns = time_sample(sampler, subject);

        if (ns == 0)
            return 0;
        sum_ns += ns;
    }
    return sum_ns / (double)count;
}

/*
 * Some kernels slow whatever follows them, and would never be clean without a second try. If that
 * fails time and again, thousands of others must not wait, and the calibration before has to do.
 */
static struct calibration calibrate_after(struct sampler *sampler, const struct subject *subject,
                                          struct calibration before)
{
    struct calibration after = calibrator_take(sampler);

    if (subject->failures < FAILURES_TO_SUSPECT)
        return after;
    if (!contention_is_idle(&sampler->contention, after))
        after = calibrator_take(sampler);
    else if (calibrator_shows_limit(sampler, after))
        after.dense_ns = before.dense_ns;
    else
        return after;
    return sampler->bulk && subject->trip_ns == 0 && subject->failures >= 2 * FAILURES_TO_SUSPECT &&
                   before.cycle_ns > 0
               ? before
               : after;
}

static bool is_flat(const struct subject *subject)
{
    return subject->readings.count == 0 || 2 * subject->flat_visits > subject->visits;
}

bool sampler_is_finished(const struct subject *subject)
{
    return subject->judgement.settled || (subject->visits >= FLAT_VISITS && is_flat(subject));
}

/*
 * The first trip count came from a core that may have been busy or cold. And where a scheduler
 * takes a while to find its rhythm, only a longer sample gives the same cost in every run.
 */
static void resize(const struct sampler *sampler, struct subject *subject, double step_ns)
{
    bool scatters =
        !subject->judgement.plain && subject->judgement.clean_count >= 3 && subject->samples <= 1;
    double wanted_ns =
        fmax(sample_ns_of(sampler, subject), scatters ? sampler->sample_ns * LENGTHENING : 0);

    if (step_ns > 0 && !subject->control.run && subject->trip_ns == 0)
        subject->trips = (uint64_t)fmin(
            LENGTHENING * (double)subject->trips,
            fmax((double)subject->trips, wanted_ns / (step_ns * subject->kernel.steps_per_trip)));
}

static void take_reading(struct sampler *sampler, struct subject *subject,
                         const struct reading *reading)
{
    subject->visits++;
    subject->flat_visits += reading->ns == 0;

    /* A kernel that was cold when it was sized is now too short to time. */
    if (reading->ns == 0 && is_flat(subject) && subject->trip_ns == 0)
        subject->trips =
            stopwatch_trips(&sampler->stopwatch, &subject->kernel, sample_ns_of(sampler, subject));
    readings_add(&subject->readings, &sampler->contention, reading);
    if (!readings_is_clean(&subject->readings, &sampler->contention, reading))
        return;
    subject->judgement = readings_judge(&subject->readings, &sampler->contention);
    subject->varies |= !subject->judgement.plain;
    resize(sampler, subject, reading->ns);
}

/* Takes one reading of each, and returns whether they were clean. */
static bool visit(struct sampler *sampler, const struct batch *batch)
{
    const struct subject *first = batch->subjects[0];
    struct reading reading = {0};
    float step_ns[BATCH_MAX];

    warm_up(sampler, first);
    reading.before =
        sampler->last.cycle_ns > 0 ? sampler->last : calibrate_after(sampler, first, sampler->last);
    bool strayed = calibrator_has_strayed(sampler, &first->kernel);
    for (size_t i = 0; i < batch->count; i++) {
        if (i > 0)
            warm_up(sampler, batch->subjects[i]);
        step_ns[i] = (float)time_step(sampler, batch->subjects[i]);
    }
    strayed |= calibrator_has_strayed(sampler, &first->kernel);
    reading.after = calibrate_after(sampler, first, reading.before);
    if (strayed || reading_cycle_ns(&reading) == 0) {
        for (size_t i = 0; i < batch->count; i++)
            batch->subjects[i]->stray_visits++;
        sampler_move(sampler);
        return false;
    }

    calibrator_observe(sampler, &reading);
    for (size_t i = 0; i < batch->count; i++) {
        reading.ns = step_ns[i];
        calibrator_record(sampler, batch->subjects[i]->key, &reading);
        take_reading(sampler, batch->subjects[i], &reading);
    }
    return contention_is_clean(&sampler->contention, &reading) &&
           !(has_throughput(batch) && contention_is_limited(&sampler->contention, &reading));
}

/*
 * Adds a subject if there is room. A batch shrinks with each failure, so that a kernel which spoils
 * the calibrations ends up alone.
 */
static bool join(const struct sampler *sampler, struct batch *batch, struct subject *subject)
{
    const struct subject *first = batch->count > 0 ? batch->subjects[0] : subject;
    size_t halvings = size_min(size_max(first->failures, subject->failures), BATCH_MAX);
    bool brief = sampler->bulk && is_quick(first) && first->samples <= 1 && subject->samples <= 1;

    if (batch->count > 0 && (batch->count >= (brief ? BULK_BATCH : BATCH) >> halvings ||
                             subject->trip_ns + first->trip_ns > 0 ||
                             subject->wide_bytes != first->wide_bytes || subject == first))
        return false;
    batch->subjects[batch->count++] = subject;
    return true;
}

static bool has_time(const struct sampler *sampler, const struct subject *subject)
{
    return sampler->cutoff_ms == 0 ||
           sampler_now_ms(sampler) + subject->trip_ns / 1e6 < sampler->cutoff_ms;
}

/* The next subjects that are due. Each one that is looked at costs a turn. */
static struct batch gather(const struct sampler *sampler, struct run *run, size_t *turns)
{
    double now_ms = sampler_now_ms(sampler);
    struct batch batch = {0};

    for (; *turns > 0; --*turns, run->next = (run->next + 1) % run->count) {
        struct subject *subject = &run->subjects[run->next];

        if (!sampler_is_finished(subject) && subject->judgement.due_ms <= now_ms &&
            has_time(sampler, subject) && !join(sampler, &batch, subject))
            break;
    }
    return batch;
}

/* Measures until the sibling wakes or nothing is due. Returns whether it gained a clean reading. */
static bool run_stretch(struct sampler *sampler, struct run *run)
{
    double end_ms = fmin(run->deadline_ms, sampler_now_ms(sampler) + STRETCH_MAX_MS);
    size_t turns = PASSES_MAX * run->count;
    bool gained = false;

    for (struct batch batch; (batch = gather(sampler, run, &turns)).count > 0;) {
        unsigned misses = 0;

        for (; misses < MISSES_MAX && has_time(sampler, batch.subjects[0]); misses++) {
            if (has_throughput(&batch))
                calibrator_lift_limit(sampler);
            if (visit(sampler, &batch))
                break;
        }
        for (size_t i = 0; i < batch.count; i++) {
            unsigned *failures = &batch.subjects[i]->failures;

            *failures += misses > 0;
            if (misses < MISSES_MAX && *failures < FAILURES_TO_SUSPECT)
                *failures = 0;
        }
        gained |= misses < MISSES_MAX;
        if (sampler_now_ms(sampler) >= end_ms ||
            (misses == MISSES_MAX && !contention_is_idle(&sampler->contention, sampler->last)))
            break;
    }
    return gained;
}

/* Judges all afresh if it seems so, since the baseline may have moved since they were judged. */
static bool is_complete(const struct sampler *sampler, struct run *run)
{
    size_t spare = (size_t)(sampler->spare_share * (double)run->count);
    size_t left = 0;

    if (!contention_is_certain(&sampler->contention) || calibrator_is_learning(sampler))
        return false;
    for (size_t i = 0; left <= spare && i < run->count; i++)
        left += !sampler_is_finished(&run->subjects[(run->next + i) % run->count]);
    if (left > spare)
        return false;
    left = 0;
    for (struct subject *subject = run->subjects; subject < run->subjects + run->count; subject++) {
        subject->judgement = readings_judge(&subject->readings, &sampler->contention);
        left += !sampler_is_finished(subject);
    }
    return left <= spare;
}

static void wait_and_measure(struct sampler *sampler, struct run *run)
{
    const struct sampler_host *host = &sampler->host;
    double used_ns = host->cpu_ns(host->context);
    double share = fmax(sampler->waiting_share, WAITING_SHARE);
    double shortest_ns = share >= HURRIED_SHARE ? HURRIED_SLEEP_MIN_NS : SLEEP_MIN_NS;

    for (unsigned poll = 1; !is_complete(sampler, run); poll++) {
        bool idle = calibrator_find_idle(sampler);
        bool learned = idle && calibrator_learn(sampler);
        bool gained = (idle && run_stretch(sampler, run)) || learned;
        double left_ns = (run->deadline_ms - sampler_now_ms(sampler)) * 1e6;
        double before_ns = used_ns;

        used_ns = host->cpu_ns(host->context);
        double sleep_ns = fmax(shortest_ns, gained ? 0 : (used_ns - before_ns) / share);
        if (left_ns <= 0 || (gained && is_complete(sampler, run)) ||
            !host->sleep(host->context, fmin(left_ns, sleep_ns)))
            return;
        calibrator_forget_core(sampler);
        if (gained && sampler->bulk) /* this core is the likeliest to be idle again */
            poll = 0;
        else if (gained || poll % POLLS_ON_CORE == 0)
            sampler_move(sampler);
    }
}

static bool lacks_readings(const struct sampler *sampler, const struct subject *subject)
{
    bool has_one = is_quick(subject) && !is_flat(subject);

    return !has_one && subject->visits < BLIND_VISITS && subject->stray_visits < BLIND_STRAYS &&
           has_time(sampler, subject);
}

/* So that every subject has a provisional cost. */
static void measure_regardless(struct sampler *sampler, const struct run *run)
{
    for (bool any = true; any;) {
        any = false;
        for (size_t i = 0; i < run->count;) {
            struct batch batch = {0};

            while (i < run->count && (!lacks_readings(sampler, &run->subjects[i]) ||
                                      join(sampler, &batch, &run->subjects[i])))
                i++;
            if (batch.count > 0)
                visit(sampler, &batch);
            any |= batch.count > 0;
        }
    }
}

void sampler_run(struct sampler *sampler, struct subject *subjects, size_t count,
                 double max_wait_ns)
{
    struct run run = {subjects, count, 0, sampler_now_ms(sampler) + max_wait_ns / 1e6};

    if (count == 0)
        return;
    for (struct subject *subject = subjects; subject < subjects + count; subject++) {
        if (subject->trips == 0 && subject->trip_ns == 0)
            subject->trips = stopwatch_trips(&sampler->stopwatch, &subject->kernel,
                                             sample_ns_of(sampler, subject));
        subject->judgement = readings_judge(&subject->readings, &sampler->contention);
    }
    calibrator_forget_core(sampler);
    if (sampler->bulk) /* these readings may confirm the first clean ones */
        measure_regardless(sampler, &run);
    wait_and_measure(sampler, &run);
    measure_regardless(sampler, &run);
    calibrator_forget_core(sampler);
}

enum timing sampler_cost(const struct sampler *sampler, const struct subject *subject,
                         struct estimate *cycles)
{
    if (is_flat(subject))
        return subject->stray_visits > subject->visits ? TIMING_STRAYED : TIMING_FLAT;
    *cycles = readings_cost(&subject->readings, &sampler->contention);
    return TIMING_DONE;
}

void sampler_save(const struct sampler *sampler, const struct subject *subjects, size_t count,
                  FILE *out)
{
    for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
        const struct readings *readings = &subject->readings;

        if (is_flat(subject) || !readings_cost(readings, &sampler->contention).noisy)
            continue;
        for (size_t i = 0; i < readings->count; i++)
            if (readings_is_clean(readings, &sampler->contention, &readings->items[i]))
                recording_write(out, subject->key, &readings->items[i]);
    }
}

/* Readings were saved in the subjects' order, so each search starts where the last one ended. */
struct search {
    struct subject *subjects;
    size_t count, at;
    char absent[RECORDING_KEY_SIZE];
};

static struct subject *find_subject(struct search *search, const char *key)
{
    for (size_t tried = 0; tried < search->count && !text_equal(key, search->absent); tried++) {
        if (text_equal(search->subjects[search->at].key, key))
            return &search->subjects[search->at];
        search->at = (search->at + 1) % search->count;
    }
    text_copy(search->absent, sizeof search->absent, key);
    return NULL;
}

void sampler_resume(struct sampler *sampler, struct subject *subjects, size_t count,
                    const char *text)
{
    struct search search = {.subjects = subjects, .count = count};
    char key[RECORDING_KEY_SIZE];
    struct reading reading;

    /* The baseline first, or readings would be dropped. Other keys may be another core's. */
    for (const char *rest = text; recording_read(&rest, key, &reading);)
        if (find_subject(&search, key))
            contention_add(&sampler->contention, &reading);
    while (recording_read(&text, key, &reading)) {
        struct subject *subject = find_subject(&search, key);

        if (subject) {
            readings_add(&subject->readings, &sampler->contention, &reading);
            subject->visits++;
        }
    }
}
