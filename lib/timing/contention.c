#include "lib/timing/contention.h"

#include <string.h>

#include "lib/timing/estimate.h"

/* Samples are long enough that the counter and a missed loop exit each move them by 0.3%. */
static const double CLOCK_TOLERANCE = 0.008;
static const double NOP_TOLERANCE = 0.012, NOP_SLOWER_TOLERANCE = 0.02;
static const double PROMISING_TOLERANCE = 0.08; /* for a shorter sample, just after a sleep */

/* That kernel's own scatter reaches 15%. Half a window costs it 37% and more. */
static const double WINDOW_TOLERANCE = 0.2;

/* That kernel is about as dense as any that is measured, so a limit slows none by much more. */
static const double DENSE_TOLERANCE = 0.06;

/* A limit can resist priming for some tenths of a second. One that lasts is the core's own pace. */
static const double LIMIT_MAX_MS = 2000;

/* Both histograms are of the logarithm of a cost in cycles. */
static const double LOWEST_CYCLES = 1.0 / 64;
static const double NOP_BIN_WIDTH = 0.005, WINDOW_BIN_WIDTH = 0.02;

/*
 * A sibling can hold a steady pace for a tenth of a second and more. Most cores issue a whole
 * number of no-ops a cycle, less the loop's branch, so another rate is watched for longer.
 */
static const double WATCH_MS = 400, WATCH_FRACTIONAL_MS = 3000;
static const double LOOP_LOSS = 0.035;

/* A known rate was rounded, by up to this factor. */
static const double KNOWN_RATE_SPREAD = 1.25;

/* A core that holds back adds runs them at a quarter of their rate, for some milliseconds. */
static const double THROTTLED_SLOWDOWN = 2, THROTTLE_MAX_MS = 2000;

enum {
    PEAK_BINS = 3,
    WIDE_PEAK_BINS = 6, /* for a front end that does not keep quite one pace, even when alone */
    PEAK_MIN = 16,      /* readings */
    NEAR_BINS = 20,     /* slowed adds put strays up to 10% below the peak */
    WINDOW_FLUKES = 3,
    UPDATE_EVERY = 16,
};

static size_t bin_of(double cycles, double width, size_t bins)
{
    return (size_t)fmin(fmax(0, log(cycles / LOWEST_CYCLES) / width), (double)bins - 1);
}

static uint32_t sum_bins(const uint32_t *bins, size_t width)
{
    uint32_t sum = 0;

    for (size_t i = 0; i < width; i++)
        sum += bins[i];
    return sum;
}

static double peak_center(const uint32_t *bins, size_t first, size_t width)
{
    double position = 0;

    for (size_t i = first; i < first + width; i++)
        position += ((double)i + 0.5) * bins[i];
    return LOWEST_CYCLES * exp(position / sum_bins(bins + first, width) * NOP_BIN_WIDTH);
}

/* The cost of no-ops at the first peak of so many bins, or 0. */
static double find_peak(const uint32_t *bins, size_t width)
{
    uint32_t below = 0;
    uint32_t far_below = 0;

    for (size_t first = 0; first + 2 * width < CONTENTION_NOP_BINS; first++) {
        uint32_t peak = sum_bins(bins + first, width);

        /*
         * A sibling that is flat out makes a peak too. Any pause of its own leaves readings far
         * below that peak, and gives it away.
         */
        if (peak >= PEAK_MIN * width / PEAK_BINS && peak >= sum_bins(bins + first + 1, width) &&
            below <= peak / 4 && far_below <= 1 + peak / 256 &&
            peak > 2 * sum_bins(bins + first + width, width))
            return peak_center(bins, first, width);
        below += bins[first];
        far_below += first >= NEAR_BINS ? bins[first - NEAR_BINS] : 0;
    }
    return 0;
}

/* The cost of the reading with this rank, or 0 if there are too few. */
static double cycles_at_rank(const uint32_t *bins, size_t bin_count, double width, size_t rank)
{
    size_t seen = 0;

    for (size_t i = 0; i < bin_count; i++)
        if ((seen += bins[i]) > rank)
            return LOWEST_CYCLES * exp(((double)i + 0.5) * width);
    return 0;
}

static void update_baselines(struct contention *contention)
{
    double found = find_peak(contention->nop_bins, PEAK_BINS);

    if (found == 0)
        found = find_peak(contention->nop_bins, WIDE_PEAK_BINS);
    if (found * contention->known_nop_rate > 1 + NOP_TOLERANCE)
        found = 0;
    if (fabs(found - contention->idle_nop_cycles) > NOP_TOLERANCE * found) {
        memset(contention->window_bins, 0, sizeof contention->window_bins);
        contention->window_count = contention->primed_count = 0;
        contention->primed_dense_cycles = contention->limited_since_ms = 0;
    }
    contention->idle_nop_cycles = found;

    /* Percentiles, which a few lucky readings cannot hold down. */
    contention->low_nop_cycles = cycles_at_rank(contention->nop_bins, CONTENTION_NOP_BINS,
                                                NOP_BIN_WIDTH, PEAK_MIN + contention->count / 100);
    contention->idle_window_cycles =
        cycles_at_rank(contention->window_bins, CONTENTION_WINDOW_BINS, WINDOW_BIN_WIDTH,
                       size_max(WINDOW_FLUKES, contention->window_count / 20));
}

static bool has_all_slots(const struct contention *contention, double nop_cycles)
{
    return nop_cycles >= contention->idle_nop_cycles * (1 - NOP_TOLERANCE) &&
           nop_cycles <= contention->idle_nop_cycles * (1 + NOP_SLOWER_TOLERANCE);
}

void contention_restart(struct contention *contention)
{
    bool no_sibling = contention->no_sibling;
    double known_nop_rate = contention->known_nop_rate;

    memset(contention, 0, sizeof *contention);
    contention->no_sibling = no_sibling;
    contention->known_nop_rate = known_nop_rate;
}

/* Returns false if the adds were held back. A clock that stays low for longer is really so. */
static bool follow_clock(struct contention *contention, const struct reading *reading)
{
    double cycle_ns = reading_cycle_ns(reading);

    if (contention->fastest_ns == 0 || cycle_ns * THROTTLED_SLOWDOWN < contention->fastest_ns) {
        contention_restart(contention);
        contention->fastest_ns = contention->recent_ns = cycle_ns;
    }
    contention->fastest_ns = fmin(contention->fastest_ns, cycle_ns);
    if (cycle_ns > contention->recent_ns * THROTTLED_SLOWDOWN &&
        reading->at_ms < contention->recent_ms + THROTTLE_MAX_MS)
        return false;
    contention->recent_ns = cycle_ns;
    contention->recent_ms = reading->at_ms;
    return true;
}

void contention_add(struct contention *contention, const struct reading *reading)
{
    if (!contention_is_steady(reading) || !follow_clock(contention, reading))
        return;

    double nop_cycles = reading_nop_cycles(reading);
    contention->nop_bins[bin_of(nop_cycles, NOP_BIN_WIDTH, CONTENTION_NOP_BINS)]++;
    if (has_all_slots(contention, nop_cycles)) {
        contention->window_bins[bin_of(reading_window_cycles(reading), WINDOW_BIN_WIDTH,
                                       CONTENTION_WINDOW_BINS)]++;
        contention->window_count++;
    }
    if (!contention_is_limited(contention, reading))
        contention->limited_since_ms = 0;
    if (contention->count == 0 || reading->at_ms < contention->first_ms)
        contention->first_ms = reading->at_ms;
    contention->last_ms = fmax(contention->last_ms, reading->at_ms);

    /* A search takes as long as a reading, so a baseline with much support is checked less. */
    if (++contention->count % (UPDATE_EVERY << size_min(contention->window_count / 256, 3)) == 0)
        update_baselines(contention);
}

/* The median, so that priming can reach the baseline even where the kernel has several speeds. */
bool contention_add_primed(struct contention *contention, struct calibration calibration,
                           double at_ms)
{
    double cycles[CONTENTION_PRIMED];

    if (!contention_is_idle(contention, calibration) || calibration.dense_ns == 0)
        return false;

    double latest = calibration.dense_ns / calibration.cycle_ns;
    contention->primed_history[contention->primed_count++ % CONTENTION_PRIMED] = latest;
    memcpy(cycles, contention->primed_history, sizeof cycles);

    double median =
        estimate_median(cycles, size_min(contention->primed_count, CONTENTION_PRIMED)).value;
    double baseline = contention->primed_dense_cycles;
    bool in_reach = fmin(median, latest) <= baseline * (1 + DENSE_TOLERANCE);
    bool learning = contention->primed_count <= CONTENTION_PRIMED_ENOUGH;

    if (in_reach || learning)
        contention->limited_since_ms = 0;
    else if (contention->limited_since_ms == 0)
        contention->limited_since_ms = at_ms;

    bool may_rise = learning || (!in_reach && at_ms - contention->limited_since_ms > LIMIT_MAX_MS);
    contention->primed_dense_cycles = may_rise ? median : fmin(baseline, median);
    return true;
}

bool contention_is_limited(const struct contention *contention, const struct reading *reading)
{
    return contention->primed_dense_cycles > 0 &&
           reading_dense_cycles(reading) > contention->primed_dense_cycles * (1 + DENSE_TOLERANCE);
}

bool contention_is_steady(const struct reading *reading)
{
    double cycle_ns = reading_cycle_ns(reading);

    return cycle_ns > 0 &&
           fabsf(reading->before.cycle_ns - reading->after.cycle_ns) <= CLOCK_TOLERANCE * cycle_ns;
}

bool contention_is_clean(const struct contention *contention, const struct reading *reading)
{
    double window_limit = contention->idle_window_cycles * (1 + WINDOW_TOLERANCE);

    return contention_is_steady(reading) &&
           (contention->no_sibling ||
            (has_all_slots(contention, reading_nop_cycles(reading)) &&
             (window_limit == 0 || reading_window_cycles(reading) <= window_limit)));
}

bool contention_is_idle(const struct contention *contention, struct calibration calibration)
{
    return contention_is_clean(contention,
                               &(struct reading){.before = calibration, .after = calibration});
}

bool contention_is_promising(const struct contention *contention, double nop_cycles)
{
    double best =
        contention->idle_nop_cycles > 0 ? contention->idle_nop_cycles : contention->low_nop_cycles;

    return contention->no_sibling ||
           ((best == 0 || nop_cycles <= best * (1 + PROMISING_TOLERANCE)) &&
            nop_cycles * contention->known_nop_rate <= 1 + PROMISING_TOLERANCE);
}

bool contention_may_be_narrower(const struct contention *contention, double nop_cycles)
{
    return contention->known_nop_rate > 0 && !contention_is_promising(contention, nop_cycles) &&
           nop_cycles > 0 && nop_cycles * contention->known_nop_rate <= 1 + PROMISING_TOLERANCE &&
           contention->low_nop_cycles * contention->known_nop_rate < 1 - PROMISING_TOLERANCE;
}

bool contention_polls_agree(double nop_cycles, double other_nop_cycles)
{
    return fabs(nop_cycles - other_nop_cycles) <= PROMISING_TOLERANCE * other_nop_cycles;
}

bool contention_is_informative(const struct contention *contention, const struct reading *reading)
{
    return contention->idle_nop_cycles == 0 || contention->idle_window_cycles == 0 ||
           reading_nop_cycles(reading) < contention->idle_nop_cycles * (1 - NOP_TOLERANCE) ||
           reading_window_cycles(reading) < contention->idle_window_cycles * (1 - WINDOW_TOLERANCE);
}

bool contention_is_certain(const struct contention *contention)
{
    if (contention->no_sibling)
        return true;
    if (contention->idle_nop_cycles == 0)
        return false;

    double rate = 1 / contention->idle_nop_cycles;
    bool whole = rate >= ceil(rate * (1 - NOP_TOLERANCE)) * (1 - LOOP_LOSS);
    return rate <= contention->known_nop_rate * KNOWN_RATE_SPREAD ||
           contention->last_ms - contention->first_ms >= (whole ? WATCH_MS : WATCH_FRACTIONAL_MS);
}
