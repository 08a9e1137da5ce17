#include "check.h"

#include <math.h>
#include <stdio.h>

/* Every length up to this is tried, which covers each remainder and both sides of min_trips. */
enum { SUM_MAX = 4096 };
enum { ARRAY_MAX = 2 * INTERLEAVE * LANES_MAX, CHAIN_MAX = 8 };

/* The schemes round differently. */
static const double TOLERANCE = 1e-5;

struct polynomial check_polynomial(unsigned degree)
{
    struct polynomial p = {.degree = degree};

    for (unsigned i = 0; i <= degree; i++)
        p.coefficients[i] = (i % 2 ? -1.0F : 1.0F) / (float)(i + 1);
    return p;
}

static double evaluate(const struct polynomial *p, double x)
{
    double sum = 0;

    for (unsigned i = p->degree + 1; i-- > 0;)
        sum = sum * x + p->coefficients[i];
    return sum;
}

static bool agrees(const char *kernel, unsigned count, double got, double want, double tolerance)
{
    if (fabs(got - want) <= tolerance)
        return true;
    fprintf(stderr, "%s of %u gives %.9g, but C gives %.9g\n", kernel, count, got, want);
    return false;
}

/* Small whole numbers sum exactly, in any order. */
static bool check_sum_squares(const struct kernels *kernels)
{
    float x[SUM_MAX], sum = 0;

    for (unsigned i = 0; i < SUM_MAX; i++)
        x[i] = (float)(1 + i % 37);
    for (unsigned count = 0; count < SUM_MAX; count++) {
        if (!agrees("sum_squares", count, kernels->sum_squares(x, count), sum, 0))
            return false;
        sum += x[count] * x[count];
    }
    return true;
}

static bool check_chain(const struct kernels *kernels, const struct polynomial *p)
{
    double x = 1;

    for (unsigned count = 0; count < CHAIN_MAX; count++) {
        if (!agrees("chain", count, kernels->chain(1, count), x, TOLERANCE))
            return false;
        x = evaluate(p, x);
    }
    return true;
}

static bool check_array(const struct kernels *kernels, const struct polynomial *p)
{
    float x[ARRAY_MAX], want[ARRAY_MAX];

    for (unsigned i = 0; i < ARRAY_MAX; i++) {
        x[i] = 1 - (float)i / ARRAY_MAX;
        want[i] = (float)evaluate(p, x[i]);
    }
    for (unsigned count = 0; count < ARRAY_MAX; count++) {
        float out[ARRAY_MAX] = {0};

        kernels->array(out, x, count);
        for (unsigned i = 0; i < ARRAY_MAX; i++)
            if (!agrees("array", count, out[i], i < count ? want[i] : 0, TOLERANCE))
                return false;
    }
    return true;
}

bool check_kernels(const struct kernels *kernels, const struct polynomial *polynomial)
{
    return check_sum_squares(kernels) && check_chain(kernels, polynomial) &&
           check_array(kernels, polynomial);
}
