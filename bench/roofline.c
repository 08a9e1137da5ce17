/* libprobed's roofline against four ordinary loops, from L1 to DRAM. Needs a running daemon. */
#include <math.h>
#include <probed.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/base/base.h"
#include "lib/base/clock.h"

typedef float vector __attribute__((vector_size(32), aligned(4)));

enum { LANES = 8, CHAINS = 8, DEGREE = 32, TRIALS = 9 };

#define AT(array, i) (*(vector *)((array) + (i)))

static volatile float sink;

static void dot(float *a, float *b, float *c, size_t n)
{
    vector sums[CHAINS] = {0};

    (void)c;
    for (size_t i = 0; i < n; i += LANES * CHAINS)
        for (size_t k = 0; k < CHAINS; k++)
            sums[k] += AT(a, i + k * LANES) * AT(b, i + k * LANES);
    for (size_t k = 1; k < CHAINS; k++)
        sums[0] += sums[k];
    for (size_t lane = 1; lane < LANES; lane++)
        sums[0][0] += sums[0][lane];
    sink = sums[0][0];
}

static void triad(float *a, float *b, float *c, size_t n)
{
    for (size_t i = 0; i < n; i += LANES)
        AT(c, i) = AT(a, i) + 0.5F * AT(b, i);
}

static void stencil(float *a, float *b, float *c, size_t n)
{
    (void)c;
    for (size_t i = LANES; i + LANES < n; i += LANES)
        AT(b, i) = 0.5F * AT(a, i) + 0.25F * (AT(a, i - 1) + AT(a, i + 1));
}

static void polynomial(float *a, float *b, float *c, size_t n)
{
    (void)c;
    for (size_t i = 0; i < n; i += LANES * CHAINS) {
        vector sums[CHAINS];

        for (size_t k = 0; k < CHAINS; k++)
            sums[k] = AT(a, i + k * LANES);
        for (int power = 0; power < DEGREE; power++)
            for (size_t k = 0; k < CHAINS; k++)
                sums[k] = sums[k] * AT(a, i + k * LANES) + 0.3F;
        for (size_t k = 0; k < CHAINS; k++)
            AT(b, i + k * LANES) = sums[k];
    }
}

/* Bytes are counted as a user would: each array once, with no write-allocate traffic. */
static const struct kernel {
    const char *name;
    void (*run)(float *a, float *b, float *c, size_t n);
    double flops;
    size_t arrays;
} kernels[] = {{"dot", dot, 2, 2},
               {"triad", triad, 2, 3},
               {"stencil", stencil, 4, 2},
               {"polynomial", polynomial, 2 * DEGREE, 2}};

static const size_t sets[] = {16 * KIB, 192 * KIB, 2 * MIB, 256 * MIB};

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double time_kernel(const struct kernel *kernel, float *memory, size_t n)
{
    size_t repeats = 1 + 32 * MIB / n;
    double seconds[TRIALS];

    for (size_t i = 0; i < kernel->arrays * n; i++)
        memory[i] = 0.5F;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double start = clock_monotonic();

        for (size_t i = 0; i < repeats; i++) {
            kernel->run(memory, memory + n, memory + 2 * n, n);
            __asm__ volatile("" : : : "memory");
        }
        seconds[trial] = (clock_monotonic() - start) / (double)repeats;
    }
    return median(seconds, TRIALS);
}

static bool compare_with_prediction(const probed_profile *profile, const struct kernel *kernel,
                                    float *memory, size_t set, double *miss, probed_error *error)
{
    size_t n = set / kernel->arrays / sizeof(float) / (LANES * CHAINS) * (LANES * CHAINS);
    probed_work work = {.size = sizeof work,
                        .flops = kernel->flops * (double)n,
                        .bytes = (double)(kernel->arrays * n * sizeof(float))};
    probed_prediction prediction;

    if (!probed_roofline(profile, &work, &prediction, sizeof prediction, error))
        return false;
    double seconds = time_kernel(kernel, memory, n);
    *miss = fabs(prediction.seconds / seconds - 1);
    printf("%-10s %6zu KiB  %-7s  predicted / timed %.2f\n", kernel->name, set / KIB,
           prediction.bound, prediction.seconds / seconds);
    return true;
}

int main(void)
{
    size_t largest = sets[COUNT(sets) - 1];
    double misses[COUNT(kernels) * COUNT(sets)];
    probed_error error = {.message = "out of memory"};
    float *memory = aligned_alloc(2 * MIB, largest);
    probed_profile *profile = memory ? probed_open(NULL, &error) : NULL;
    bool ok = profile != NULL;

    if (ok)
        madvise(memory, largest, MADV_HUGEPAGE);
    for (size_t i = 0; ok && i < COUNT(misses); i++)
        ok = compare_with_prediction(profile, &kernels[i / COUNT(sets)], memory,
                                     sets[i % COUNT(sets)], &misses[i], &error);
    if (ok)
        printf("median error %.3f\n", median(misses, COUNT(misses)));
    else
        fprintf(stderr, "roofline: %s\n", error.message);
    probed_close(profile);
    free(memory);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
