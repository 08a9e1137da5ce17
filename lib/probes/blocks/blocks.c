#include "lib/probes/blocks/blocks.h"

#include <stdlib.h>

#include "lib/host/sandbox.h"
#include "lib/probes/blocks/rehearsal.h"

enum {
    WIDE_BYTES = 32,
    FEW_LINES = 16, /* so many are restored after every trip, and more only after every run */
};

/* A difference has two samples' errors, and is only part of a run. So its samples are longer. */
static const double LENGTHENING = 2, LENGTHENING_MAX = 6;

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

static struct subject make_subject(const struct sampler *sampler, struct timed_block *block)
{
    struct prepared_block *prepared = &block->prepared;
    double steps = (double)(prepared->copies[RUN_LONG] - prepared->copies[RUN_SHORT]);
    double wanted_ns = prepared->run_ns[RUN_LONG] - prepared->run_ns[RUN_SHORT];
    size_t vector_bytes = isa_block_vector_bytes(prepared->calls[RUN_LONG].call.registers);

    for (size_t run = 0; run < RUN_COUNT; run++)
        block->runs[run] = (struct block_run){block, &prepared->calls[run]};
    return (struct subject){
        .key = "block",
        .kernel = {run_block, &block->runs[RUN_LONG], steps},
        .control = {run_block, &block->runs[RUN_SHORT], steps},
        .sample_ns =
            sampler->sample_ns *
            fmin(LENGTHENING_MAX, LENGTHENING * prepared->run_ns[RUN_LONG] / fmax(1, wanted_ns)),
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

static void finish(const struct sampler *sampler, const struct subject *subject)
{
    const struct timed_block *block = ((const struct block_run *)subject->kernel.context)->block;
    struct block_job *job = &block->batch->jobs[block->job];
    int signal = block->prepared.calls[RUN_LONG].signal;

    if (signal || (signal = block->prepared.calls[RUN_SHORT].signal))
        error_set(&job->failure, PROBED_ERROR_BAD_PARAMS, "%s, after it had run well at first",
                  guard_describe(signal));
    else if (sampler_cost(sampler, subject, &job->cycles) != TIMING_DONE)
        error_set(&job->failure, PROBED_ERROR_BAD_PARAMS,
                  "its time did not grow with its repetitions");
    else /* either run may end a cycle sooner or later */
        job->cycles.error += 2 / subject->kernel.steps_per_trip;
}

/* Wide units take long to wake, so the blocks that use them stay together. */
static int by_width(const void *a, const void *b)
{
    size_t first = ((const struct subject *)a)->wide_bytes;
    size_t second = ((const struct subject *)b)->wide_bytes;

    return (first > second) - (first < second);
}

static void time_all(struct sampler *sampler, struct block_batch *batch,
                     struct rehearsal *rehearsal, struct timed_block *blocks,
                     struct subject *subjects)
{
    size_t count = 0;

    for (size_t i = 0; i < batch->count; i++) {
        struct timed_block *block = &blocks[count];

        batch->running = block->job = i;
        batch->steps++;
        block->batch = batch;
        block->pages = &rehearsal->pages;
        if (!batch->jobs[i].failure.code && prepare(rehearsal, &batch->jobs[i], block))
            subjects[count++] = make_subject(sampler, block);
    }
    pages_open_all(&rehearsal->pages);
    qsort(subjects, count, sizeof *subjects, by_width);
    sampler_run(sampler, subjects, count, batch->patience_ns);
    for (size_t i = 0; i < count; i++) {
        finish(sampler, &subjects[i]);
        readings_free(&subjects[i].readings);
    }
    for (size_t i = 0; i < count; i++)
        rehearsal_release(rehearsal, &blocks[i].prepared);
}

bool blocks_time(struct sampler *sampler, struct block_batch *batch, probed_error *error)
{
    struct rehearsal *rehearsal = aligned_alloc(_Alignof(struct rehearsal), sizeof *rehearsal);
    struct timed_block *blocks = calloc(batch->count + 1, sizeof *blocks);
    struct subject *subjects = calloc(batch->count + 1, sizeof *subjects);
    bool ok = ((rehearsal && blocks && subjects) || FAIL_MEMORY(error)) &&
              pages_start(&rehearsal->pages, error);

    if (ok) {
        rehearsal->tick = sampler->stopwatch.tick;
        time_all(sampler, batch, rehearsal, blocks, subjects);
        pages_stop(&rehearsal->pages);
    }
    free(rehearsal);
    free(blocks);
    free(subjects);
    return ok;
}
