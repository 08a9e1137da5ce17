/* Loops over arrays from malloc(), as a library gets them. Some do not say that those are apart. */
#include "kernels.h"

/* A function of its own, so that `restrict` holds for its parameters. */
#define KERNEL(name, ...)                             \
    void name(struct operands *restrict o, size_t n); \
    void name(struct operands *restrict o, size_t n)  \
    {                                                 \
        name##_loop(__VA_ARGS__);                     \
    }

/* Element by element */

static void add_loop(float *to, const float *a, const float *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i] + b[i];
}
KERNEL(add, o->floats[0], o->floats[1], o->floats[2], n)

static void scale_doubles_loop(double *restrict to, const double *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i] * 1.5;
}
KERNEL(scale_doubles, o->doubles[0], o->doubles[1], n)

static void accumulate_loop(float *to, const float *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] += 0.5F * a[i];
}
KERNEL(accumulate, o->floats[0], o->floats[1], n)

static void update_doubles_loop(double *restrict to, const double *a, const double *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] -= a[i] * b[i];
}
KERNEL(update_doubles, o->doubles[0], o->doubles[1], o->doubles[2], n)

static void divide_loop(float *restrict to, const float *a, const float *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i] / (b[i] + 1);
}
KERNEL(divide, o->floats[0], o->floats[1], o->floats[2], n)

static void leaky_relu_loop(float *to, const float *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i] > 0.5F ? a[i] : 0.01F * a[i];
}
KERNEL(leaky_relu, o->floats[0], o->floats[1], n)

static void widen_loop(double *restrict to, const float *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i];
}
KERNEL(widen, o->doubles[0], o->floats[1], n)

static void to_samples_loop(int16_t *restrict to, const float *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = (int16_t)(a[i] * 32000);
}
KERNEL(to_samples, o->halves[0], o->floats[1], n)

static void from_samples_loop(float *to, const int16_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = (float)a[i] / 32768;
}
KERNEL(from_samples, o->floats[0], o->halves[1], n)

static void reverse_loop(int32_t *restrict to, const int32_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[n - 1 - i];
}
KERNEL(reverse, o->integers[0], o->integers[1], n)

static void ramp_loop(int32_t *to, const int32_t *a, size_t n)
{
    for (int i = 0; i < (int)n; i++)
        to[i] = a[i] + 3 * i;
}
KERNEL(ramp, o->integers[0], o->integers[1], n)

static void tenths_loop(uint32_t *restrict to, const uint32_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i] / 10;
}
KERNEL(tenths, o->integers[0], o->integers[1], n)

static void mix_keys_loop(uint64_t *restrict to, const uint64_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = (a[i] ^ a[i] >> 31) * 0x9e3779b97f4a7c15;
}
KERNEL(mix_keys, o->integers[0], o->integers[1], n)

static void differences_loop(int32_t *to, const int32_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i + 1] - a[i];
}
KERNEL(differences, o->integers[0], o->integers[1], n)

/* Reductions */

static void dot_loop(float *to, const float *a, const float *b, size_t n)
{
    float sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    *to = sum;
}
KERNEL(dot, o->floats[0], o->floats[1], o->floats[2], n)

static void distance_loop(double *to, const double *a, const double *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    *to = sum;
}
KERNEL(distance, o->doubles[0], o->doubles[1], o->doubles[2], n)

static void bounds_loop(int32_t *to, const int32_t *a, size_t n)
{
    int32_t least = INT32_MAX;
    int32_t most = 0;
    for (size_t i = 0; i < n; i++) {
        least = a[i] < least ? a[i] : least;
        most = a[i] > most ? a[i] : most;
    }
    *to = most - least;
}
KERNEL(bounds, o->integers[0], o->integers[1], n)

static void parity_loop(uint64_t *to, const uint64_t *a, size_t n)
{
    uint64_t all = 0;
    for (size_t i = 0; i < n; i++)
        all ^= a[i];
    *to = all;
}
KERNEL(parity, o->integers[0], o->integers[1], n)

static void energy_loop(uint64_t *to, const int16_t *a, size_t n)
{
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (int64_t)a[i] * a[i];
    *to = (uint64_t)sum;
}
KERNEL(energy, o->integers[0], o->halves[1], n)

static void count_above_loop(int32_t *to, const float *a, size_t n)
{
    int count = 0;
    for (size_t i = 0; i < n; i++)
        count += a[i] > 0.7F;
    *to = count;
}
KERNEL(count_above, o->integers[0], o->floats[1], n)

/* Bytes */

static void byte_dot_loop(int32_t *to, const uint8_t *a, const int8_t *b, size_t n)
{
    int32_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    *to = sum;
}
KERNEL(byte_dot, o->integers[0], o->octets[1], o->octets[2], n)

static void squared_error_loop(int32_t *to, const uint8_t *a, const uint8_t *b, size_t n)
{
    int32_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    *to = sum;
}
KERNEL(squared_error, o->integers[0], o->octets[1], o->octets[2], n)

static void saturate_loop(uint8_t *to, const uint8_t *a, const uint8_t *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[i] + b[i] > 255 ? 255 : a[i] + b[i];
}
KERNEL(saturate, o->octets[0], o->octets[1], o->octets[2], n)

static void average_loop(uint8_t *restrict to, const uint8_t *a, const uint8_t *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = (uint8_t)((a[i] + b[i] + 1) >> 1);
}
KERNEL(average, o->octets[0], o->octets[1], o->octets[2], n)

static void encrypt_loop(uint8_t *to, const uint8_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] ^= a[i];
}
KERNEL(encrypt, o->octets[0], o->octets[1], n)

static void count_characters_loop(uint64_t *to, const uint8_t *a, size_t n)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        count += (a[i] & 0xc0) != 0x80;
    *to = count;
}
KERNEL(count_characters, o->integers[0], o->octets[1], n)

static void brightest_loop(uint8_t *to, const uint8_t *a, size_t n)
{
    uint8_t most = 0;
    for (size_t i = 0; i < n; i++)
        most = a[i] > most ? a[i] : most;
    *to = most;
}
KERNEL(brightest, o->octets[0], o->octets[1], n)

/* Conditional stores */

static void keep_positive_loop(int32_t *to, const int32_t *a, const int32_t *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (a[i] & 1)
            to[i] = b[i];
}
KERNEL(keep_positive, o->integers[0], o->integers[1], o->integers[2], n)

static void rare_update_loop(double *restrict to, const double *a, const double *b, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (a[i] > 0.98)
            to[i] = a[i] * b[i];
}
KERNEL(rare_update, o->doubles[0], o->doubles[1], o->doubles[2], n)

static void colour_key_loop(uint8_t *restrict to, const uint8_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (a[i] != 0)
            to[i] = a[i];
}
KERNEL(colour_key, o->octets[0], o->octets[1], n)

static void either_way_loop(float *restrict to, const float *a, const float *b, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        if (a[i] < b[i])
            to[i] = a[i] * 2;
        else
            to[i + PADDED] = b[i] + 1;
    }
}
KERNEL(either_way, o->floats[0], o->floats[1], o->floats[2], n)

/* Strides */

static void to_grey_loop(uint8_t *restrict to, const uint8_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = (uint8_t)((77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2]) >> 8);
}
KERNEL(to_grey, o->octets[0], o->octets[1], n)

static void complex_product_loop(float *restrict to, const float *a, const float *b, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        to[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
        to[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    }
}
KERNEL(complex_product, o->floats[0], o->floats[1], o->floats[2], n)

static void left_channel_loop(int16_t *to, const int16_t *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[2 * i];
}
KERNEL(left_channel, o->halves[0], o->halves[1], n)

static void interleave_loop(float *restrict to, const float *a, const float *b, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        to[2 * i] = a[i];
        to[2 * i + 1] = b[i];
    }
}
KERNEL(interleave, o->floats[0], o->floats[1], o->floats[2], n)

static void lengths_loop(float *restrict to, const float *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[i] = a[3 * i] * a[3 * i] + a[3 * i + 1] * a[3 * i + 1] + a[3 * i + 2] * a[3 * i + 2];
}
KERNEL(lengths, o->floats[0], o->floats[1], n)

static void every_fourth_loop(double *restrict to, const double *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        to[4 * i] = a[i] + 1;
}
KERNEL(every_fourth, o->doubles[0], o->doubles[1], n)

/* Unrolled by hand */

static void axpy_by_four_loop(float *restrict to, const float *a, const float *b, size_t n)
{
    for (size_t i = 0; i + 3 < n; i += 4) {
        to[i] = b[i] + 3 * a[i];
        to[i + 1] = b[i + 1] + 3 * a[i + 1];
        to[i + 2] = b[i + 2] + 3 * a[i + 2];
        to[i + 3] = b[i + 3] + 3 * a[i + 3];
    }
}
KERNEL(axpy_by_four, o->floats[0], o->floats[1], o->floats[2], n)

static void axpy_by_five_loop(float *restrict to, const float *a, size_t n)
{
    for (size_t i = 0; i + 4 < n; i += 5) {
        to[i] += 3 * a[i];
        to[i + 1] += 3 * a[i + 1];
        to[i + 2] += 3 * a[i + 2];
        to[i + 3] += 3 * a[i + 3];
        to[i + 4] += 3 * a[i + 4];
    }
}
KERNEL(axpy_by_five, o->floats[0], o->floats[1], n)

static void sum_by_four_loop(uint32_t *to, const uint32_t *a, size_t n)
{
    uint32_t sums[4] = {0};
    for (size_t i = 0; i + 3 < n; i += 4) {
        sums[0] += a[i];
        sums[1] += a[i + 1];
        sums[2] += a[i + 2];
        sums[3] += a[i + 3];
    }
    *to = sums[0] + sums[1] + sums[2] + sums[3];
}
KERNEL(sum_by_four, o->integers[0], o->integers[1], n)

static void dot_by_two_loop(double *to, const double *a, const double *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i + 1 < n; i += 2)
        sum += a[i] * b[i] + a[i + 1] * b[i + 1];
    *to = sum;
}
KERNEL(dot_by_two, o->doubles[0], o->doubles[1], o->doubles[2], n)

/* Nested */

static void matrix_vector_loop(float *restrict to, const float *a, const float *b, size_t rows,
                               size_t n)
{
    for (size_t row = 0; row < rows; row++) {
        float sum = 0;
        for (size_t i = 0; i < n; i++)
            sum += a[row * n + i] * b[i];
        to[row] = sum;
    }
}
KERNEL(matrix_vector, o->floats[0], o->floats[1], o->floats[2], o->rows, n)

static void outer_product_loop(float *to, const float *a, const float *b, size_t rows, size_t n)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < n; i++)
            to[row * n + i] = a[row] * b[i];
}
KERNEL(outer_product, o->floats[0], o->floats[1], o->floats[2], o->rows, n)

static void blur_rows_loop(uint8_t *restrict to, const uint8_t *a, size_t rows, size_t n)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < n; i++)
            to[row * n + i] =
                (uint8_t)((a[row * n + i] + 2 * a[row * n + i + 1] + a[row * n + i + 2]) >> 2);
}
KERNEL(blur_rows, o->octets[0], o->octets[1], o->rows, n)

static void column_sums_loop(int32_t *restrict to, const int16_t *a, size_t rows, size_t n)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < n; i++)
            to[i] += a[row * n + i];
}
KERNEL(column_sums, o->integers[0], o->halves[1], o->rows, n)
