/* Times one short turn of a kernel, for turns.py to call through ctypes. */
#include <string.h>

#include "kernels.h"
#include "lib/base/clock.h"
#include "lib/base/random.h"

struct operands *prepare(void);
double turn_s(kernel_fn *kernel, size_t n, size_t calls);
double checksum(kernel_fn *kernel, size_t n);

static struct operands operands;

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
    for (size_t i = 0; i < BINS; i++)
        sum += operands.bins[i] * (double)i;
    for (size_t i = 0; i < COUNT(operands.sums); i++)
        sum += operands.sums[i];
    return sum + operands.word;
}
