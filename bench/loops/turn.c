/* Times one short turn of a kernel, for turns.py to call through ctypes. */
#include <string.h>

#include "kernels.h"
#include "lib/base/clock.h"
#include "lib/base/random.h"

struct operands *prepare(void);
double turn_s(kernel_fn *kernel, size_t n, size_t calls);
double checksum(kernel_fn *kernel, size_t n);

static struct operands operands;

/* Each starts 16 bytes into a line, or 32 or 48, as those from malloc() may. */
static struct {
    _Alignas(64) char start[16];
    float floats[3][4 * PADDED + 4];
    double doubles[3][4 * PADDED + 2];
    int32_t integers[3][4 * PADDED + 4];
    int16_t halves[3][4 * PADDED + 8];
    uint8_t octets[3][4 * PADDED + 16];
} arrays;

static void prepare_arrays(uint64_t *seed)
{
    operands.rows = 4;
    for (size_t k = 0; k < 3; k++) {
        operands.floats[k] = arrays.floats[k];
        operands.doubles[k] = arrays.doubles[k];
        operands.integers[k] = arrays.integers[k];
        operands.halves[k] = arrays.halves[k];
        operands.octets[k] = arrays.octets[k];
        for (size_t i = 0; i < 4 * PADDED; i++) {
            uint64_t bits = random_next(seed);

            arrays.floats[k][i] = (float)(arrays.doubles[k][i] = random_unit(seed));
            arrays.integers[k][i] = arrays.halves[k][i] = (int16_t)(bits % 512);
            arrays.octets[k][i] = (uint8_t)(bits >> 32);
        }
    }
}

struct operands *prepare(void)
{
    uint64_t seed = 1;

    memset(&operands, 0, sizeof operands);
    for (size_t i = 0; i < PADDED; i++) {
        operands.x[i] = (float)random_unit(&seed);
        operands.y[i] = (float)random_unit(&seed);
        operands.index[i] = (int32_t)(random_next(&seed) % ELEMENTS_MAX);
        operands.bytes[i] = (uint8_t)random_next(&seed);
        operands.wide[i] = random_unit(&seed);
        operands.shorts[i] = operands.shorts[PADDED + i] = (int16_t)(random_next(&seed) % 512);
    }
    prepare_arrays(&seed);
    return &operands;
}

double turn_s(kernel_fn *kernel, size_t n, size_t calls)
{
    kernel(&operands, n);

    double start = clock_monotonic();
    for (size_t i = 0; i < calls; i++)
        kernel(&operands, n);
    return (clock_monotonic() - start) / (double)calls;
}

/* Of all that one call writes. */
double checksum(kernel_fn *kernel, size_t n)
{
    double sum = 0;

    prepare();
    kernel(&operands, n);
    for (size_t i = 0; i < PADDED; i++)
        sum += ((double)operands.out[i] + operands.words[i] + operands.text[i]) * operands.y[i];
    for (size_t i = 0; i < 4 * PADDED; i++)
        sum += (arrays.floats[0][i] + arrays.doubles[0][i] + arrays.integers[0][i] +
                arrays.halves[0][i] + arrays.octets[0][i]) *
               arrays.doubles[1][i];
    for (size_t i = 0; i < BINS; i++)
        sum += operands.bins[i] * (double)i;
    for (size_t i = 0; i < COUNT(operands.sums); i++)
        sum += operands.sums[i];
    return sum + operands.word;
}
