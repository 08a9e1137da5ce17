#include "lib/run/experiments.h"

#include <stdlib.h>

#include "lib/run/blocks.h"

enum { SLOTS = 4 * CHUNK_KERNELS };

/* Each has pages and a mapping of its own, and a few hundred fill an idle moment. */
enum { BLOCKS_AT_ONCE = 512 };

/* No fit needs every loop, and one that never settles must not use up the wait. */
static const double SPARE_LOOPS = 0.02;

struct shared_kernel {
    uint64_t key; /* 0 in a free slot */
    const struct timed_kernel *kernel;
};

static struct shared_kernel *find_kernel(struct shared_kernel *slots, uint64_t key)
{
    size_t slot = key % SLOTS;

    while (slots[slot].key && slots[slot].key != key)
        slot = (slot + 1) % SLOTS;
    return &slots[slot];
}

static void observe(struct observation *observation, struct estimate cycles)
{
    observation->cycles = (float)cycles.value;
    observation->state = cycles.noisy       ? OBSERVED_NOISY
                         : cycles.value > 0 ? OBSERVED_CLEAN
                                            : OBSERVED_FAILED;
}

static const struct timed_kernel *add_kernel(struct chunk *chunk,
                                             const struct observation *observation,
                                             const struct kernel_plan *plan)
{
    struct filler filler = *plan->filler;

    filler.count = observation->filler_count;
    return plan->form ? chunk_add_mix(chunk, plan->form, &filler, plan->least_cycles)
                      : chunk_add_filler(chunk, &filler, plan->vector_bytes);
}

bool experiments_run_kernels(struct chunk *chunk, struct sampler *sampler, double max_wait_ns,
                             struct observation *observations, const struct kernel_plan *plans,
                             size_t *count, probed_error *error)
{
    struct shared_kernel *slots = calloc(SLOTS, sizeof *slots);
    bool ok = (slots || FAIL_MEMORY(error)) && chunk_begin(chunk, error);
    size_t taken = 0;

    for (size_t distinct = 0;
         ok && taken < *count && distinct < SLOTS / 2 && chunk_has_room(chunk, 1); taken++) {
        struct shared_kernel *shared = find_kernel(slots, plans[taken].key);

        if (shared->key)
            continue;
        *shared = (struct shared_kernel){plans[taken].key,
                                         add_kernel(chunk, &observations[taken], &plans[taken])};
        distinct++;
    }
    ok = ok && chunk_measure(chunk, sampler, max_wait_ns, error);
    for (size_t i = 0; ok && i < taken; i++)
        observe(&observations[i], find_kernel(slots, plans[i].key)->kernel->cycles);
    *count = taken;
    free(slots);
    return ok;
}

bool experiments_run_blocks(struct sampler *sampler, double max_wait_ns,
                            struct observation *observations, size_t count, probed_error *error)
{
    struct block_job *jobs = malloc(BLOCKS_AT_ONCE * sizeof *jobs);
    double deadline_ms = sampler_now_ms(sampler) + max_wait_ns / 1e6;
    bool are_loops = count > 0 && observations->kind == EXPERIMENT_LOOP;
    bool ok = jobs || FAIL_MEMORY(error);

    sampler->spare_share = are_loops ? SPARE_LOOPS : 0;
    for (size_t first = 0; ok && first < count && sampler_now_ms(sampler) < deadline_ms;
         first += BLOCKS_AT_ONCE) {
        struct block_batch batch = {.jobs = jobs,
                                    .count = size_min(BLOCKS_AT_ONCE, count - first),
                                    .max_wait_ns = (deadline_ms - sampler_now_ms(sampler)) * 1e6,
                                    .cases = are_loops ? 1 << CASE_TYPICAL : (1 << CASES_USUAL) - 1,
                                    .precision = are_loops ? PRECISION_QUICK : PRECISION_EXACT};

        for (size_t i = 0; i < batch.count; i++)
            jobs[i] = (struct block_job){.bytes = observations[first + i].code,
                                         .size = observations[first + i].size};
        ok = blocks_time(sampler, &batch, error);
        for (size_t i = 0; ok && i < batch.count; i++)
            observe(&observations[first + i], jobs[i].cycles);
    }
    sampler->spare_share = 0;
    free(jobs);
    return ok;
}
