#include "lib/run/blocks.h"

#include <stdlib.h>

#include "lib/base/random.h"
#include "lib/host/sandbox.h"

enum { WIDE_BYTES = 32, RESTORES_IN_A_SAMPLE = 8 };

/* A difference has two samples' errors, and is only part of a run. So its samples are longer. */
static const double LENGTHENING = 1.5, LENGTHENING_MAX = 4;

/* The two runs may end so many cycles apart, and a slot takes at most so long on current cores. */
static const double EXIT_CYCLES = 4, SLOT_CYCLES = 0.25;

/* What is known of a job so far. */
struct progress {
    struct block block; /* with no instructions if it did not decode */
    struct sensitivities sensitivities;
    unsigned attempt;
    bool runs; /* with that attempt's first values */
    probed_error first_failure;
    struct estimate cases[CASE_COUNT];
};

struct timed_block {
    struct prepared_block prepared;
    struct block_run {
        struct timed_block *block;
        size_t trips;
    } runs[RUN_COUNT];
    struct batch_state *state;
    size_t job;
};

struct batch_state {
    struct sampler *sampler;
    struct block_batch *batch;
    struct rehearsal *rehearsal;
    struct timed_block *blocks;
    struct subject *subjects;
    struct progress *progress; /* for each job */
    size_t case_index;
    uint64_t random;
    double deadline_ms;
};

bool blocks_confine(probed_error *error)
{
    return guard_start(error) && os_enter_sandbox(error);
}

static void restore_memory(const struct timed_block *block)
{
    for (size_t i = 0; i < block->prepared.dirty_count; i++)
        pages_fill(&block->state->rehearsal->pages, block->prepared.dirty_lines[i], LINE_BYTES);
}

/* The calls' trips vary at random, and add up as if they did not. */
static void run_block(void *context, uint64_t calls)
{
    const struct block_run *run = context;
    struct timed_block *block = run->block;
    struct batch_state *state = block->state;
    size_t ahead = 0;

    state->batch->running = block->job;
    state->batch->steps++;
    while (calls--) {
        size_t behind = ahead;

        ahead =
            calls ? (uint32_t)random_next(&state->random) * (block->prepared.jitter + 1) >> 32 : 0;
        rehearsal_run(&block->prepared, run->trips + ahead - behind);
        if (calls == 0 || block->prepared.depends_on_memory)
            restore_memory(block);
    }
    isa_clean_up();
}

/* Restoring memory is a fixed part of each run, which must not outweigh the rest. */
static double shortest_sample_ns(const struct tick *tick, const struct timed_block *block)
{
    double restore_ns = INFINITY;

    for (int i = 0; i < 3; i++) {
        uint64_t start = tick_now(tick);

        restore_memory(block);
        restore_ns = fmin(restore_ns, tick_ns_since(tick, start));
    }
    return RESTORES_IN_A_SAMPLE * restore_ns;
}

static struct subject make_subject(const struct batch_state *state, struct timed_block *block)
{
    const struct sampler *sampler = state->sampler;
    const struct prepared_block *prepared = &block->prepared;
    double steps =
        (double)((prepared->trips[RUN_LONG] - prepared->trips[RUN_SHORT]) * prepared->copies);
    double wanted_ns = prepared->run_ns[RUN_LONG] - prepared->run_ns[RUN_SHORT];
    double lengthening = LENGTHENING * prepared->run_ns[RUN_LONG] / fmax(1, wanted_ns);
    size_t vector_bytes = isa_block_vector_bytes(prepared->call.call.registers);

    for (size_t run = 0; run < RUN_COUNT; run++)
        block->runs[run] = (struct block_run){block, prepared->trips[run]};
    return (struct subject){
        .key = "block",
        .kernel = {run_block, &block->runs[RUN_LONG], steps},
        .control = {run_block, &block->runs[RUN_SHORT], steps},
        .sample_ns = fmax(sampler->sample_ns * fmin(LENGTHENING_MAX, lengthening),
                          shortest_sample_ns(sampler->stopwatch.tick, block)),
        .wide_bytes = vector_bytes >= WIDE_BYTES ? vector_bytes : 0,
        .readings = {.exposure = EXPOSURE_THROUGHPUT, .precision = state->batch->precision}};
}

/* Until a job has run once, a failure leads to its next attempt. The first is the one to report. */
static bool prepare(struct batch_state *state, size_t index, struct timed_block *timed)
{
    struct progress *progress = &state->progress[index];
    struct setup setup = case_setup(state->case_index, progress->attempt);
    probed_error failure;

    state->batch->running = timed->job = index;
    state->batch->steps++;
    timed->state = state;
    if (rehearsal_prepare(state->rehearsal, &progress->block, &setup, &timed->prepared, &failure))
        return progress->runs = true;
    rehearsal_release(state->rehearsal, &timed->prepared);
    if (progress->runs)
        return false;
    if (progress->attempt++ == 0)
        progress->first_failure = failure;
    if (progress->attempt == CASE_ATTEMPTS || failure.code == PROBED_ERROR_TIMEOUT)
        state->batch->jobs[index].failure = progress->first_failure;
    return false;
}

static void take_cost(const struct batch_state *state, const struct subject *subject)
{
    const struct timed_block *block = ((const struct block_run *)subject->kernel.context)->block;
    const struct prepared_block *prepared = &block->prepared;
    struct progress *progress = &state->progress[block->job];
    struct estimate *cycles = &progress->cases[state->case_index];

    if (prepared->call.signal) {
        error_set(&progress->first_failure, PROBED_ERROR_BAD_PARAMS,
                  "%s, after it had run well at first", guard_describe(prepared->call.signal));
    } else if (sampler_cost(state->sampler, subject, cycles) == TIMING_DONE) {
        cycles->error += EXIT_CYCLES / subject->kernel.steps_per_trip +
                         SLOT_CYCLES * prepared->added_slots / (double)prepared->copies;
    } else {
        /* The difference was lost in noise, so all that is known is the whole run's time. */
        double most = fmax(1, prepared->run_ns[RUN_LONG] / sampler_cycle_ns(state->sampler)) /
                      (double)(prepared->trips[RUN_LONG] * prepared->copies);

        *cycles = (struct estimate){most / 2, most / 2, true};
    }
}

/* Wide units take long to wake, so the blocks that use them stay together. */
static int by_width(const void *a, const void *b)
{
    size_t first = ((const struct subject *)a)->wide_bytes;
    size_t second = ((const struct subject *)b)->wide_bytes;

    return (first > second) - (first < second);
}

static void time_prepared(const struct batch_state *state, size_t count)
{
    double max_wait_ns = fmax(0, state->deadline_ms - sampler_now_ms(state->sampler)) * 1e6;

    pages_open_all(&state->rehearsal->pages);
    for (size_t i = 0; i < count; i++)
        state->subjects[i] = make_subject(state, &state->blocks[i]);
    qsort(state->subjects, count, sizeof *state->subjects, by_width);
    sampler_run(state->sampler, state->subjects, count, max_wait_ns);
    for (size_t i = 0; i < count; i++) {
        take_cost(state, &state->subjects[i]);
        readings_free(&state->subjects[i].readings);
    }
    for (size_t i = 0; i < count; i++)
        rehearsal_release(state->rehearsal, &state->blocks[i].prepared);
}

static bool wants(const struct batch_state *state, size_t index, enum fill fill)
{
    const struct progress *progress = &state->progress[index];

    return !state->batch->jobs[index].failure.code &&
           progress->sensitivities.cases >> state->case_index & 1 &&
           case_fill(state->case_index, progress->attempt, progress->sensitivities) == fill;
}

/* Blocks share their pages, so those that want the same in them go together. */
static void time_case(struct batch_state *state)
{
    for (enum fill fill = 0; fill < FILL_COUNT; fill++) {
        size_t count = 0;

        pages_choose_fill(&state->rehearsal->pages, fill);
        for (size_t i = 0; i < state->batch->count; i++) {
            for (bool again = true; again && wants(state, i, fill);) {
                count += prepare(state, i, &state->blocks[count]);
                again = !state->progress[i].runs;
            }
        }
        time_prepared(state, count);
    }
}

/* The median of the usual cases, with an error that reaches all. A clean one beats a noisy one. */
static void conclude(const struct progress *progress, struct block_job *job)
{
    double usual[2][CASES_USUAL];
    size_t counts[2] = {0};

    for (const struct estimate *each = progress->cases; each < progress->cases + CASES_USUAL;
         each++)
        if (each->value > 0)
            usual[each->noisy][counts[each->noisy]++] = each->value;

    bool noisy = counts[false] == 0;
    if (counts[noisy] == 0) {
        job->failure = progress->first_failure;
        return;
    }
    estimate_sort(usual[noisy], counts[noisy]);
    job->cycles = (struct estimate){usual[noisy][(counts[noisy] - 1) / 2], 0, noisy};
    for (size_t i = 0; i < CASE_COUNT; i++) {
        const struct estimate *each = &progress->cases[i];

        job->cases[i] = each->value;
        if (each->value > 0)
            job->cycles.error =
                fmax(job->cycles.error, fabs(each->value - job->cycles.value) + each->error);
        job->cycles.noisy |= each->noisy && 2 * counts[false] <= counts[false] + counts[true];
    }
}

static void time_all(struct batch_state *state)
{
    struct block_batch *batch = state->batch;

    for (size_t i = 0; i < batch->count; i++) {
        struct block_job *job = &batch->jobs[i];
        struct progress *progress = &state->progress[i];
        const struct decoder *decoder =
            job->failure.code ? NULL : block_decoder(PROBED_ARCH, &job->failure);

        if (decoder &&
            block_decode(&progress->block, decoder, job->bytes, job->size, &job->failure))
            progress->sensitivities = case_survey(&progress->block, state->rehearsal->traced);
    }
    for (state->case_index = 0; state->case_index < CASE_COUNT; state->case_index++)
        if (batch->cases >> state->case_index & 1)
            time_case(state);
    for (size_t i = 0; i < batch->count; i++) {
        if (!batch->jobs[i].failure.code)
            conclude(&state->progress[i], &batch->jobs[i]);
        block_free(&state->progress[i].block);
    }
    pages_stop(&state->rehearsal->pages);
}

bool blocks_time(struct sampler *sampler, struct block_batch *batch, probed_error *error)
{
    struct batch_state state = {
        .sampler = sampler,
        .batch = batch,
        .rehearsal = aligned_alloc(_Alignof(struct rehearsal), sizeof *state.rehearsal),
        .blocks = calloc(batch->count + 1, sizeof *state.blocks),
        .subjects = calloc(batch->count + 1, sizeof *state.subjects),
        .progress = calloc(batch->count + 1, sizeof *state.progress),
        .deadline_ms = sampler_now_ms(sampler) + batch->max_wait_ns / 1e6};
    bool ok = ((state.rehearsal && state.blocks && state.subjects && state.progress) ||
               FAIL_MEMORY(error)) &&
              pages_start(&state.rehearsal->pages, error);

    if (ok) {
        state.rehearsal->tick = sampler->stopwatch.tick;
        time_all(&state);
    }
    free(state.rehearsal);
    free(state.blocks);
    free(state.subjects);
    free(state.progress);
    return ok;
}
