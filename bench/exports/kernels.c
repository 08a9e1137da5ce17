/* Ten ordinary loops. */
#include "kernels.h"

void squares(struct operands *restrict o, size_t n)
{
    float sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += o->x[i] * o->x[i];
    o->sums[0] = sum;
}

/* The first again, for a build that includes the exported header. */
#ifdef PROBED_REDUCE_F32
void squares_with_pragma(struct operands *restrict o, size_t n)
{
    float sum = 0;

    PROBED_REDUCE_F32
    for (size_t i = 0; i < n; i++)
        sum += o->x[i] * o->x[i];
    o->sums[0] = sum;
}
#endif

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
        o->out[i] = o->x[o->index[i]];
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
