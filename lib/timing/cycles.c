#include "lib/timing/cycles.h"

#include <math.h>

/* With powers of two, the first list gives n and 1/n for every n up to 8, and for 10, 12 and 16. */
static const double MANTISSAS[][7] = {
    [PRECISION_FINE] = {7.0 / 4, 8.0 / 5, 3.0 / 2, 4.0 / 3, 5.0 / 4, 8.0 / 7, 1},
    [PRECISION_COARSE] = {3.0 / 2, 4.0 / 3, 1},
};

/*
 * A kernel can miss its unit's true rate, and cannot beat it. So a cost is rounded down, unless it
 * is this little below a step, and within this share of the way to the step before.
 */
static const double ALLOWANCE = 0.03, ALLOWANCE_OF_STEP = 0.4;

/* A kernel can miss its unit's true rate by more than the clock can flatter it. */
static const double BELOW_WHOLE = 0.02, ABOVE_WHOLE = 0.045;

static double round_to_mantissa(double cycles, const double *mantissa)
{
    double lenient = cycles / (1 - ALLOWANCE);
    double power = exp2(floor(log2(lenient)));

    while (*mantissa > 1 && *mantissa * power > lenient)
        mantissa++;
    return *mantissa * power;
}

static double round_to_step(double cycles, double step, double allowance)
{
    return floor((cycles + allowance) / step) * step;
}

double cycles_round(double cycles, enum precision precision)
{
    double power = exp2(floor(log2(cycles)));

    if (!(cycles > 0))
        return 0;
    if (precision >= PRECISION_QUICK)
        return cycles;
    if (cycles < 4)
        return round_to_mantissa(cycles, MANTISSAS[precision]);
    if (precision == PRECISION_COARSE)
        return round_to_step(cycles, power / 4, ALLOWANCE_OF_STEP * power / 4);
    if (cycles >= 32) /* the edge is clear of both whole and half cycles */
        return round_to_step(cycles, power / 8, power / 32 + 0.3);

    double step = cycles < 16 ? 0.5 : 1;
    return round_to_step(cycles, step, fmin(ALLOWANCE * cycles, ALLOWANCE_OF_STEP * step));
}

double cycles_nearest_whole(double cycles)
{
    return cycles >= 0.75 ? round(cycles) : 1 / round(1 / cycles);
}

static double two_digits(double value)
{
    double unit = pow(10, floor(log10(value)) - 1);

    return round(value / unit) * unit;
}

bool cycles_round_throughput(double cycles, double *rounded)
{
    /* n or 1/n cycles; then what several operations on two, three or four units give. */
    const double regular[] = {cycles_nearest_whole(cycles), round(cycles * 2) / 2,
                              round(cycles * 3) / 3, round(cycles * 4) / 4};

    for (size_t i = 0; i < (cycles < 8 ? COUNT(regular) : 1); i++) {
        *rounded = regular[i];
        if (cycles >= regular[i] * (1 - BELOW_WHOLE) && cycles <= regular[i] * (1 + ABOVE_WHOLE))
            return true;
    }
    *rounded = two_digits(cycles);
    return false;
}

bool cycles_round_latency(double cycles, double timed, double *rounded)
{
    double halves = round(2 * cycles) / 2;
    bool regular = fabs(cycles - halves) <= 0.05 + BELOW_WHOLE * timed;

    *rounded = fabs(cycles - round(cycles)) <= fmin(0.3, 0.05 + ABOVE_WHOLE * timed) ? round(cycles)
               : regular                                                             ? halves
                         : two_digits(cycles);
    return regular;
}

double cycles_tidy(double cycles)
{
    double whole = cycles >= 0.75 || cycles <= 0 ? round(2 * cycles) / 2 : 1 / round(1 / cycles);

    return fabs(cycles - whole) <= ABOVE_WHOLE * whole ? whole : cycles;
}
