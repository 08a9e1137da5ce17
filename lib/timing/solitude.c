#include "lib/timing/solitude.h"

#include <math.h>
#include <string.h>

static const double LOWEST_CYCLES = 1.0 / 32;
static const double BIN_WIDTH = 0.005;

/* Readings on an idle core spread by 0.5%. A sibling that only spins adds 1 to 2%. */
static const double ALONE_TOLERANCE = 0.01;

/* Half a window costs at least 1.4 times as much. */
static const double WINDOW_TOLERANCE = 1.2;

static const double WIDTH_TOLERANCE = 0.012;

enum {
    PEAK_BINS = 3,
    PEAK_MIN = 16,  /* readings */
    NEAR_BINS = 20, /* a disturbed calibration puts strays up to 10% below the peak */
    UPDATE_EVERY = 32,
};

static uint32_t sum_bins(const struct solitude *solitude, size_t first, size_t count)
{
    uint32_t sum = 0;

    for (size_t i = first; i < first + count; i++)
        sum += solitude->bins[i];
    return sum;
}

static double peak_center(const struct solitude *solitude, size_t first, uint32_t readings)
{
    double position = 0;

    for (size_t i = first; i < first + PEAK_BINS; i++)
        position += ((double)i + 0.5) * solitude->bins[i] / readings;
    return LOWEST_CYCLES * exp(position * BIN_WIDTH);
}

static double find_floor(const struct solitude *solitude)
{
    uint32_t below = 0;
    uint32_t far_below = 0;

    for (size_t first = 0; first + 2 * (size_t)PEAK_BINS <= SOLITUDE_BINS; first++) {
        uint32_t peak = sum_bins(solitude, first, PEAK_BINS);

        /*
         * A neighbour that is flat out makes a peak too, at twice the floor. Any pause of its own
         * leaves readings far below that peak, and gives it away.
         */
        if (peak >= PEAK_MIN && below <= peak / 4 && far_below <= 1 + peak / 256 &&
            peak > sum_bins(solitude, first + PEAK_BINS, PEAK_BINS))
            return peak_center(solitude, first, peak);
        below += solitude->bins[first];
        far_below += first >= NEAR_BINS ? solitude->bins[first - NEAR_BINS] : 0;
    }
    return 0;
}

/* A sibling that spins on a lock takes a small, steady share, and so makes a peak of its own. */
static bool is_credible(const struct solitude *solitude, double floor_cycles)
{
    double known = solitude->known_floor;
    double width = 1 / floor_cycles;

    if (known > 0 && floor_cycles > known * (1 - WIDTH_TOLERANCE))
        return floor_cycles <= known * (1 + WIDTH_TOLERANCE);
    return solitude->any_width || fabs(width - round(width)) <= WIDTH_TOLERANCE * width;
}

static double best_window(const struct solitude *solitude)
{
    return solitude->best_windows[SOLITUDE_WINDOWS - 1];
}

static void add_window(struct solitude *solitude, double window)
{
    double *best = solitude->best_windows;
    size_t at = size_min(solitude->count, SOLITUDE_WINDOWS - 1);

    if (solitude->count >= SOLITUDE_WINDOWS && window >= best[at])
        return;
    for (; at > 0 && best[at - 1] > window; at--)
        best[at] = best[at - 1];
    best[at] = window;

    /* A wider window than any before shows that all readings so far had company. */
    if (solitude->binned_window == 0 ||
        best_window(solitude) * WINDOW_TOLERANCE < solitude->binned_window) {
        memset(solitude->bins, 0, sizeof solitude->bins);
        solitude->binned_window = best_window(solitude);
        solitude->floor = 0;
        solitude->epoch++;
    }
}

static bool has_whole_window(const struct solitude *solitude, struct company company)
{
    return company.window <= best_window(solitude) * WINDOW_TOLERANCE;
}

void solitude_add(struct solitude *solitude, struct company company)
{
    double bin = log(company.canary / LOWEST_CYCLES) / BIN_WIDTH;

    add_window(solitude, company.window);
    if (bin >= 0 && bin < SOLITUDE_BINS && has_whole_window(solitude, company))
        solitude->bins[(size_t)bin]++;
    if (++solitude->count % UPDATE_EVERY != 0)
        return;

    double found = find_floor(solitude);
    if (found > 0 && !is_credible(solitude, found))
        found = 0;
    solitude->epoch += fabs(found - solitude->floor) > ALONE_TOLERANCE * found;
    solitude->floor = found;
}

bool solitude_is_alone(const struct solitude *solitude, struct company company)
{
    return fabs(company.canary - solitude->floor) <= ALONE_TOLERANCE * solitude->floor &&
           has_whole_window(solitude, company);
}
