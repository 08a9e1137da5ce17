#include "lib/run/blocks.h"

#include <stdlib.h>

#include "lib/host/sandbox.h"
#include "lib/run/rehearsal.h"

enum {
    WIDE_BYTES = 32,
    FEW_LINES = 16, /* so many are restored after every trip, and more only after every run */
    RESTORES_IN_A_SAMPLE = 16,
};

/* A difference has two samples' errors, and is only part of a run. So its samples are longer. */
static const double LENGTHENING = 2, LENGTHENING_MAX = 6;

/*
 * A block's cost can rest on where its code lies and on a spell of the host's. So it is laid out
 * and timed in rounds, until two agree.
 */
enum { ROUNDS_MAX = 5 };
static const double AGREEMENT = 0.008;

struct rounds {
    struct estimate cycles[ROUNDS_MAX]; /* clean ones, in rising order */
    size_t count;
    bool done;
};

struct timed_block {
    struct prepared_block prepared;
    struct block_run {
        struct timed_block *block;
        struct guarded_kernel *call;
    } runs[RUN_COUNT];
    struct block_batch *batch;
    const struct pages *pages;
    size_t job;
};

struct work {
    struct sampler *sampler;
    struct block_batch *batch;
    struct rehearsal *rehearsal;
    struct timed_block *blocks;
    struct subject *subjects;
    struct rounds *rounds; /* for each job */
    double deadline_ms;
};

bool blocks_confine(probed_error *error)
{
    return guard_start(error) && os_enter_sandbox(error);
}

static void restore_memory(const struct timed_block *block)
{
    for (size_t i = 0; i < block->prepared.dirty_count; i++)
        pages_fill(block->pages, block->prepared.dirty_lines[i], PAGES_LINE_BYTES);
}

static void run_block(void *context, uint64_t trips)
{
    const struct block_run *run = context;
    const struct timed_block *block = run->block;

    block->batch->running = block->job;
    block->batch->steps++;
    while (trips--) {
        guard_run(run->call, 1);
        if (trips == 0 || block->prepared.dirty_count <= FEW_LINES)
            restore_memory(block);
    }
    isa_clean_up();
}

/* Restoring memory is a fixed part of each run, which must not outweigh the rest. */
static double shortest_sample_ns(const struct tick *tick, const struct timed_block *block)
{
    double restore_ns = INFINITY;

    if (block->prepared.dirty_count <= FEW_LINES)
        return 0;
    for (int i = 0; i < 3; i++) {
        uint64_t start = tick_now(tick);

        restore_memory(block);
        restore_ns = fmin(restore_ns, tick_ns_since(tick, start));
    }
    return RESTORES_IN_A_SAMPLE * restore_ns;
}

static struct subject make_subject(const struct sampler *sampler, struct timed_block *block)
{
    struct prepared_block *prepared = &block->prepared;
    double steps = (double)(prepared->copies[RUN_LONG] - prepared->copies[RUN_SHORT]);
    double wanted_ns = prepared->run_ns[RUN_LONG] - prepared->run_ns[RUN_SHORT];
    double lengthening = LENGTHENING * prepared->run_ns[RUN_LONG] / fmax(1, wanted_ns);
    size_t vector_bytes = isa_block_vector_bytes(prepared->calls[RUN_LONG].call.registers);

    for (size_t run = 0; run < RUN_COUNT; run++)
        block->runs[run] = (struct block_run){block, &prepared->calls[run]};
    return (struct subject){
        .key = "block",
        .kernel = {run_block, &block->runs[RUN_LONG], steps},
        .control = {run_block, &block->runs[RUN_SHORT], steps},
        .sample_ns = fmax(sampler->sample_ns * fmin(LENGTHENING_MAX, lengthening),
                          shortest_sample_ns(sampler->stopwatch.tick, block)),
        .wide_bytes = vector_bytes >= WIDE_BYTES ? vector_bytes : 0,
        .readings = {.exposure = EXPOSURE_THROUGHPUT, .precision = PRECISION_EXACT}};
}

static bool prepare(struct rehearsal *rehearsal, struct block_job *job, struct timed_block *timed)
{
    const struct decoder *decoder = block_decoder(PROBED_ARCH, &job->failure);
    struct block block;

    if (!decoder || !block_decode(&block, decoder, job->bytes, job->size, &job->failure))
        return false;

    probed_error failure;
    bool ok = rehearsal_prepare(rehearsal, &block, &timed->prepared, &failure);
    if (!ok) {
        job->failure = failure;
        rehearsal_release(rehearsal, &timed->prepared);
    }
    block_free(&block);
    return ok;
}

/* Returns the median, whose error reaches the other rounds. */
static struct estimate add_round(struct rounds *rounds, struct estimate cycles)
{
    struct estimate *all = rounds->cycles;
    size_t at = rounds->count++;

    for (; at > 0 && all[at - 1].value > cycles.value; at--)
        all[at] = all[at - 1];
    all[at] = cycles;

    size_t middle = (rounds->count - 1) / 2;
    struct estimate median = all[middle];
    for (size_t i = 0; i < rounds->count; i++) {
        double distance = fabs(all[i].value - median.value);

        rounds->done |= i != middle && distance <= AGREEMENT * median.value;
        median.error = fmax(median.error, distance);
    }
    return median;
}

static void finish(const struct work *work, const struct subject *subject)
{
    const struct timed_block *block = ((const struct block_run *)subject->kernel.context)->block;
    struct block_job *job = &work->batch->jobs[block->job];
    struct rounds *rounds = &work->rounds[block->job];
    int signal = block->prepared.calls[RUN_LONG].signal;
    struct estimate cycles;

    if (signal || (signal = block->prepared.calls[RUN_SHORT].signal)) {
        error_set(&job->failure, PROBED_ERROR_BAD_PARAMS, "%s, after it had run well at first",
                  guard_describe(signal));
    } else if (sampler_cost(work->sampler, subject, &cycles) == TIMING_DONE) {
        cycles.error += 2 / subject->kernel.steps_per_trip; /* either run may end a cycle off */
        if (!cycles.noisy || rounds->count == 0)
            job->cycles = cycles.noisy ? cycles : add_round(rounds, cycles);
    } else if (job->cycles.value == 0) {
        /* The difference was lost in noise, so all that is known is the whole run's time. */
        double most = fmax(1, block->prepared.run_ns[RUN_LONG] / sampler_cycle_ns(work->sampler)) /
                      (double)block->prepared.copies[RUN_LONG];

        job->cycles = (struct estimate){most / 2, most / 2, true};
    }
}

/* Wide units take long to wake, so the blocks that use them stay together. */
static int by_width(const void *a, const void *b)
{
    size_t first = ((const struct subject *)a)->wide_bytes;
    size_t second = ((const struct subject *)b)->wide_bytes;

    return (first > second) - (first < second);
}

static double max_wait_ns(const struct work *work)
{
    return fmax(0, work->deadline_ms - sampler_now_ms(work->sampler)) * 1e6;
}

/* Every other round goes backwards, which puts each block's code elsewhere. */
static void run_round(const struct work *work, bool backwards)
{
    struct block_batch *batch = work->batch;
    size_t count = 0;

    for (size_t i = 0; i < batch->count; i++) {
        struct timed_block *block = &work->blocks[count];
        size_t job = backwards ? batch->count - 1 - i : i;

        batch->running = block->job = job;
        batch->steps++;
        block->batch = batch;
        block->pages = &work->rehearsal->pages;
        if (!batch->jobs[job].failure.code && !work->rounds[job].done &&
            prepare(work->rehearsal, &batch->jobs[job], block))
            count++;
    }
    if (count == 0)
        return;
    pages_open_all(&work->rehearsal->pages);
    for (size_t i = 0; i < count; i++)
        work->subjects[i] = make_subject(work->sampler, &work->blocks[i]);
    qsort(work->subjects, count, sizeof *work->subjects, by_width);
    sampler_run(work->sampler, work->subjects, count, max_wait_ns(work));
    for (size_t i = 0; i < count; i++) {
        finish(work, &work->subjects[i]);
        readings_free(&work->subjects[i].readings);
    }
    for (size_t i = 0; i < count; i++)
        rehearsal_release(work->rehearsal, &work->blocks[i].prepared);
}

bool blocks_time(struct sampler *sampler, struct block_batch *batch, probed_error *error)
{
    struct work work = {.sampler = sampler,
                        .batch = batch,
                        .rehearsal =
                            aligned_alloc(_Alignof(struct rehearsal), sizeof *work.rehearsal),
                        .blocks = calloc(batch->count + 1, sizeof *work.blocks),
                        .subjects = calloc(batch->count + 1, sizeof *work.subjects),
                        .rounds = calloc(batch->count + 1, sizeof *work.rounds),
                        .deadline_ms = sampler_now_ms(sampler) + batch->max_wait_ns / 1e6};
    bool ok =
        ((work.rehearsal && work.blocks && work.subjects && work.rounds) || FAIL_MEMORY(error)) &&
        pages_start(&work.rehearsal->pages, error);

    if (ok) {
        work.rehearsal->tick = sampler->stopwatch.tick;
        for (int round = 0; round == 0 || (round < ROUNDS_MAX && max_wait_ns(&work) > 0); round++) {
            run_round(&work, round % 2);
            pages_stop(&work.rehearsal->pages);
        }
    }
    free(work.rehearsal);
    free(work.blocks);
    free(work.subjects);
    free(work.rounds);
    return ok;
}
