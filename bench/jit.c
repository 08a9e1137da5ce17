/* Times every variant of the example JIT's kernels, for jit.py. Usage: jit ROUNDS */
#include <stdlib.h>

#include "examples/jit/check.h"
#include "examples/jit/jit.h"
#include "lib/base/base.h"
#include "lib/base/clock.h"

/* The arrays fit the first cache, and leave no remainder at any width up to 16 lanes. */
enum { SUM_MAX = 4096, ARRAY_LENGTH = 16 * 20 * INTERLEAVE, CHAIN_LENGTH = 256 };
static _Alignas(4096) float input[SUM_MAX], output[ARRAY_LENGTH];

/* Short enough that most samples see no interrupt. */
enum { SAMPLE_NS = 50000, VARIANTS_MAX = 64, NAME_SIZE = 32 };

static const unsigned sum_lengths[] = {100, 256, 1000, 4096};
static const unsigned degrees[] = {2, 3, 5, 7, 11, 15, 23, 31};

enum kernel { SUM, CHAIN, ARRAY };
static const char *const kernel_names[] = {"sum", "chain", "array"};

/* The first is the advised one. */
struct sweep {
    struct variant {
        struct jit jit;
        char name[NAME_SIZE];
    } variants[VARIANTS_MAX];
    size_t count;
};

static char *add(struct sweep *sweep, const struct plan *plan, unsigned degree)
{
    struct polynomial polynomial = check_polynomial(degree);
    struct variant *variant = &sweep->variants[sweep->count++];

    if (!jit_load(&variant->jit, jit_compile(plan, &polynomial, NULL)) ||
        !check_kernels(&variant->jit.kernels, &polynomial))
        exit(EXIT_FAILURE);
    return variant->name;
}

static void clear(struct sweep *sweep)
{
    while (sweep->count > 0)
        jit_unload(&sweep->variants[--sweep->count].jit);
}

static double time_ns(const struct kernels *kernels, enum kernel kernel, unsigned length,
                      unsigned calls)
{
    double start_s = clock_monotonic();
    float x = 1;

    for (unsigned i = 0; i < calls; i++) {
        if (kernel == SUM)
            kernels->sum_squares(input, length);
        else if (kernel == CHAIN)
            x = kernels->chain(x, CHAIN_LENGTH);
        else
            kernels->array(output, input, ARRAY_LENGTH);
    }
    return (clock_monotonic() - start_s) * 1e9 / calls;
}

/* Prints a line for each sample: kernel, size, variant's index, its name, nanoseconds a call. */
static void race(const struct sweep *sweep, enum kernel kernel, unsigned size, unsigned rounds)
{
    unsigned calls = 1 + SAMPLE_NS / time_ns(&sweep->variants[0].jit.kernels, kernel, size, 100);

    for (unsigned round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < sweep->count; turn++) {
            size_t i = (turn + round) % sweep->count;
            const struct kernels *kernels = &sweep->variants[i].jit.kernels;

            time_ns(kernels, kernel, size, 1 + calls / 4);
            printf("%s %u %zu %s %.3f\n", kernel_names[kernel], size, i, sweep->variants[i].name,
                   time_ns(kernels, kernel, size, calls));
        }
    }
}

static void sweep_sums(const probed_profile *profile, unsigned rounds)
{
    static struct sweep sweep;
    struct plan plan = plan_make(profile, 1);

    snprintf(add(&sweep, &plan, 1), NAME_SIZE, "%ux%u,from-%u", plan.accumulators, plan.lanes * 32,
             plan.min_trips);
    plan.min_trips = 0;
    for (plan.lanes = 4; plan.lanes <= 16; plan.lanes *= 2) {
        char key[64];

        /* LLVM would split a wider vector, which only repeats a narrower case. */
        snprintf(key, sizeof key, "cpu.add.f32x%u.latency", plan.lanes);
        if (plan.lanes > 4 && probed_value(profile, key, 0) == 0)
            continue;
        for (plan.accumulators = 1; plan.accumulators <= ACCUMULATORS_MAX; plan.accumulators++)
            snprintf(add(&sweep, &plan, 1), NAME_SIZE, "%ux%u", plan.accumulators, plan.lanes * 32);
    }
    for (size_t i = 0; i < COUNT(sum_lengths); i++)
        race(&sweep, SUM, sum_lengths[i], rounds);
    clear(&sweep);
}

static void sweep_schemes(const probed_profile *profile, enum kernel kernel, unsigned degree,
                          unsigned rounds)
{
    static struct sweep sweep;
    struct plan plan = plan_make(profile, degree);
    enum scheme *scheme = kernel == CHAIN ? &plan.chain.scheme : &plan.array.scheme;

    for (int i = 0; i < 2; i++) {
        snprintf(add(&sweep, &plan, degree), NAME_SIZE, "%s", scheme_name(*scheme));
        *scheme = *scheme == HORNER ? ESTRIN : HORNER;
    }
    race(&sweep, kernel, degree, rounds);
    clear(&sweep);
}

int main(int argc, char **argv)
{
    unsigned rounds = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    probed_error error = {.message = "usage: jit ROUNDS"};
    probed_profile *profile = rounds ? probed_open(NULL, &error) : NULL;

    if (!profile) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < SUM_MAX; i++)
        input[i] = 0.5F + (float)i / (2 * SUM_MAX);
    sweep_sums(profile, rounds);
    for (enum kernel kernel = CHAIN; kernel <= ARRAY; kernel++)
        for (size_t i = 0; i < COUNT(degrees); i++)
            sweep_schemes(profile, kernel, degrees[i], rounds);
    probed_close(profile);
    return EXIT_SUCCESS;
}
