#include "plan.h"

#include <math.h>
#include <stdio.h>

/* Evaluations that overlap in an array, roughly: out-of-order execution adds to the interleave. */
enum { ARRAY_IN_FLIGHT = INTERLEAVE + 2 };

/* In cycles. */
struct cost {
    double latency, rthroughput;
};

static double figure(const probed_profile *profile, const char *op, unsigned lanes,
                     const char *metric, double fallback)
{
    char key[64];

    if (lanes > 1)
        snprintf(key, sizeof key, "cpu.%s.f32x%u.%s", op, lanes, metric);
    else
        snprintf(key, sizeof key, "cpu.%s.f32.%s", op, metric);
    return probed_value(profile, key, fallback);
}

static struct cost cost_of(const probed_profile *profile, const char *op, unsigned lanes,
                           struct cost fallback)
{
    return (struct cost){figure(profile, op, lanes, "latency", fallback.latency),
                         figure(profile, op, lanes, "rthroughput", fallback.rthroughput)};
}

/* An evaluation is bound by the units, or by its longest path, which those in flight share. */
static struct choice choose_scheme(const probed_profile *profile, unsigned degree, unsigned lanes,
                                   unsigned in_flight)
{
    struct cost mul = cost_of(profile, "mul", lanes, (struct cost){4, 0.5});
    struct cost add = cost_of(profile, "add", lanes, (struct cost){0, 0});
    struct cost unfused = {mul.latency + add.latency, fmax(mul.rthroughput, add.rthroughput)};
    struct cost fma = cost_of(profile, "fma", lanes, unfused);

    /* Each level of Estrin's tree but the first needs the next of x^2, x^4... */
    double squarings = floor(log2(fmax(degree, 1)));
    double horner_issue = degree * fma.rthroughput;
    double estrin_issue = horner_issue + squarings * mul.rthroughput;
    double horner_path = degree * fma.latency;
    double estrin_path = squarings * fmax(fma.latency, mul.latency) + fma.latency;

    double horner = fmax(horner_issue, horner_path / in_flight);
    double estrin = fmax(estrin_issue, estrin_path / in_flight);
    return (struct choice){estrin < horner ? ESTRIN : HORNER, {horner, estrin}};
}

/* A pinned profile may come from any machine, so its figures are held to what emit.c can do. */
static unsigned clamp(double value, unsigned low, unsigned high)
{
    return (unsigned)fmin(fmax(value, low), high);
}

struct plan plan_make(const probed_profile *profile, unsigned degree)
{
    double bits = probed_value(profile, "advice.vector.bits", 128);
    double accumulators = probed_value(profile, "advice.reduction.f32.accumulators", 4);
    double min_trips = probed_value(profile, "advice.reduction.f32.min_trips", 0);
    unsigned lanes = 1U << ilogb(clamp(bits / 32, 1, LANES_MAX));

    return (struct plan){
        .lanes = lanes,
        .accumulators = clamp(accumulators, 1, ACCUMULATORS_MAX),
        .min_trips = clamp(min_trips, 0, UINT32_MAX),
        .chain = choose_scheme(profile, degree, 1, 1),
        .array = choose_scheme(profile, degree, lanes, ARRAY_IN_FLIGHT),
    };
}

const char *scheme_name(enum scheme scheme)
{
    return scheme == HORNER ? "Horner" : "Estrin";
}
