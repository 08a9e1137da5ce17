/* Ordinary loops, one to a function. */
#include "kernels.h"

#include <stdlib.h>

void squares(struct operands *restrict o, size_t n)
{
    float sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += o->x[i] * o->x[i];
    o->sums[0] = sum;
}

void moments(struct operands *restrict o, size_t n)
{
    float x = 0;
    float y = 0;
    float xx = 0;
    float xy = 0;

    for (size_t i = 0; i < n; i++) {
        x += o->x[i];
        y += o->y[i];
        xx += o->x[i] * o->x[i];
        xy += o->x[i] * o->y[i];
    }
    o->sums[0] = x;
    o->sums[1] = y;
    o->sums[2] = xx;
    o->sums[3] = xy;
}

void axpy(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->out[i] = 3 * o->x[i] + o->y[i];
}

void stencil(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->out[i] = o->x[i] - 2 * o->x[i + 1] + o->x[i + 2];
}

void lookup(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->words[i] = (uint32_t)(int32_t)(1000 * o->x[o->index[i]]);
}

void sparse_dot(struct operands *restrict o, size_t n)
{
    float sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += o->y[i] * o->x[o->index[i]];
    o->sums[0] = sum;
}

void clamp(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->out[i] = o->x[i] > o->y[i] ? o->y[i] : o->x[i];
}

void maximum(struct operands *restrict o, size_t n)
{
    int32_t most = 0;

    for (size_t i = 0; i < n; i++)
        most = o->index[i] > most ? o->index[i] : most;
    o->word = (uint32_t)most;
}

void histogram(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->bins[o->bytes[i]]++;
}

void hash(struct operands *restrict o, size_t n)
{
    uint32_t word = 1;

    for (size_t i = 0; i < n; i++)
        word = word * 31 + o->bytes[i];
    o->word = word;
}

void dot_double(struct operands *restrict o, size_t n)
{
    double sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += o->wide[i] * o->wide[i + 8];
    o->sums[0] = (float)sum;
}

void sum_integers(struct operands *restrict o, size_t n)
{
    uint32_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += (uint32_t)o->index[i];
    o->word = sum;
}

void dot_shorts(struct operands *restrict o, size_t n)
{
    int32_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += o->shorts[i] * o->shorts[i + 32];
    o->word = (uint32_t)sum;
}

void byte_distance(struct operands *restrict o, size_t n)
{
    int sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += abs(o->bytes[i] - o->bytes[i + 16]);
    o->word = (uint32_t)sum;
}

void count_newlines(struct operands *restrict o, size_t n)
{
    uint32_t count = 0;

    for (size_t i = 0; i < n; i++)
        count += o->bytes[i] == '\n';
    o->word = count;
}

void sum_if_greater(struct operands *restrict o, size_t n)
{
    float sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += o->x[i] > o->y[i] ? o->x[i] : 0;
    o->sums[0] = sum;
}

void smooth(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->out[i] =
            (o->x[i] + o->x[i + 4] + 4 * (o->x[i + 1] + o->x[i + 3]) + 6 * o->x[i + 2]) / 16;
}

void polynomial(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->out[i] = 1 + o->x[i] * (2 + o->x[i] * (3 + o->x[i] * (4 + o->x[i] * (5 + o->x[i] * 6))));
}

void upper_case(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->text[i] = o->bytes[i] >= 'a' && o->bytes[i] <= 'z' ? o->bytes[i] - 32 : o->bytes[i];
}

void blend_bytes(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->text[i] = (uint8_t)((77 * o->bytes[i] + 179 * o->bytes[i + 1]) >> 8);
}

void mix_words(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->words[i] = ((uint32_t)o->index[i] ^ (uint32_t)o->index[i] >> 5) * 0x9e3779b1;
}

void quantise(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->text[i] = (uint8_t)(int32_t)(o->x[i] * 255);
}

void store_if_greater(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (o->x[i] > o->y[i])
            o->out[i] = o->x[i];
}

void add_pairs(struct operands *restrict o, size_t n)
{
    for (size_t i = 0; i < n; i++)
        o->words[i] = (uint32_t)(o->shorts[2 * i] + o->shorts[2 * i + 1]);
}
