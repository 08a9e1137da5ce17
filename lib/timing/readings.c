#include "lib/timing/readings.h"

#include <stdlib.h>

/* What no number of readings removes: the loop's own branch, and the counter's step. */
static const double SYSTEMATIC_ERROR = 0.006;

/* Readings this near each other are of one speed. */
static const double SAME_SPEED = 0.015;

/* Where steps of rounding are narrow beside that, a share of a step does instead. */
static const double MARGIN_CYCLES = 0.1;

/* What a loop's branch and an imperfect scheduler add to a whole cost. */
static const double LOOP_OVERHEAD = 0.04;

/* What takes nearly twice as long is no speed of the kernel's own, but a unit that was waking. */
static const double SLOWEST_SPEED = 1.9;

/* For the quartile's interval. Hundreds of costs must all come out right, hence 99% and not 95%. */
static const double DEVIATIONS = 2.6;

/* A plain cost needs few readings, this far apart. Any other is watched for longer. */
static const double SPACING_MS = 3, WATCH_MS = 300;
enum { WATCH_READINGS = 32 };

/* The share of a provisional cost that may be due to the sibling, and to too few readings. */
static const double CONTENDED_ERROR[] = {[EXPOSURE_LATENCY] = 0.3, [EXPOSURE_THROUGHPUT] = 0.6};
static const double PROVISIONAL_ERROR = 0.06;

/* For PRECISION_QUICK: the clean readings for a cost that is not whole, and for any at all. */
enum { QUICK_AGREEING = 3, QUICK_MOST = 8 };
static const double QUICK_AGREEMENT = 0.025;

/* The same for PRECISION_EXACT, whose readings are closer together. */
enum { EXACT_AGREEING = 8, EXACT_MOST = 20 };
static const double EXACT_SPACING_MS = 0.5;

enum { CONTENDED_KEPT = 9 };

/* The costs of the clean readings, sorted. */
struct clean {
    double cycles[READINGS_MOST];
    size_t count;
    double first_ms, last_ms;
};

void readings_free(struct readings *readings)
{
    free(readings->items);
    readings->items = NULL;
    readings->count = readings->capacity = 0;
}

bool readings_is_clean(const struct readings *readings, const struct contention *contention,
                       const struct reading *reading)
{
    return contention_is_clean(contention, reading) &&
           (readings->exposure == EXPOSURE_LATENCY || !contention_is_limited(contention, reading));
}

static double disturbance(const struct reading *reading)
{
    return contention_is_steady(reading) ? reading_nop_cycles(reading) : INFINITY;
}

static void drop_worst_contended(struct readings *readings, const struct contention *contention)
{
    struct reading *worst = NULL;
    size_t contended = 0;

    for (struct reading *item = readings->items; item < readings->items + readings->count; item++) {
        if (readings_is_clean(readings, contention, item))
            continue;
        contended++;
        if (!worst || disturbance(item) > disturbance(worst))
            worst = item;
    }
    if (contended > CONTENDED_KEPT)
        *worst = readings->items[--readings->count];
}

void readings_add(struct readings *readings, const struct contention *contention,
                  const struct reading *reading)
{
    if (!(reading->ns > 0 && reading_cycle_ns(reading) > 0))
        return;
    if (readings->count == readings->capacity) {
        size_t capacity = size_max(READINGS_FEWEST + 2, 2 * readings->capacity);
        struct reading *items = realloc(readings->items, capacity * sizeof *items);

        if (!items)
            return;
        readings->items = items;
        readings->capacity = capacity;
    }
    readings->items[readings->count++] = *reading;
    if (!readings_is_clean(readings, contention, reading))
        drop_worst_contended(readings, contention);
}

static void select_clean(const struct readings *readings, const struct contention *contention,
                         struct clean *clean)
{
    clean->count = 0;
    clean->first_ms = INFINITY;
    clean->last_ms = -INFINITY;
    for (size_t i = 0; i < readings->count && clean->count < READINGS_MOST; i++) {
        const struct reading *reading = &readings->items[i];

        if (readings_is_clean(readings, contention, reading)) {
            clean->cycles[clean->count++] = reading_cycles(reading);
            clean->first_ms = fmin(clean->first_ms, reading->at_ms);
            clean->last_ms = fmax(clean->last_ms, reading->at_ms);
        }
    }
    estimate_sort(clean->cycles, clean->count);
}

/* From the first clean reading to the one with this index. */
static double spread_ms(size_t index)
{
    double quick = 2 * READINGS_FEWEST;
    double share = fmin(1, ((double)index + 1 - quick) / (WATCH_READINGS - quick));

    return SPACING_MS * (double)index + fmax(0, share) * (WATCH_MS - SPACING_MS * WATCH_READINGS);
}

static bool is_spread_like(const struct clean *clean, size_t count)
{
    return clean->count >= count && clean->last_ms - clean->first_ms >= spread_ms(count - 1);
}

/*
 * All but the slowest quarter agree, well inside one step of rounding. A throughput must also be n
 * or 1/n cycles, since any other may come from a power limit that lifts later.
 */
static bool is_plain(const struct clean *clean, const struct readings *readings)
{
    double low = clean->cycles[clean->count / (2 * READINGS_FEWEST)];
    double high = clean->cycles[clean->count - 1 - clean->count / 4];
    double whole = cycles_nearest_whole(low);
    double margin = fmin(SAME_SPEED * low, MARGIN_CYCLES);

    if (readings->precision >= PRECISION_QUICK)
        return high <= low * (1 + QUICK_AGREEMENT);
    if (readings->exposure == EXPOSURE_THROUGHPUT && readings->precision == PRECISION_FINE &&
        (low < whole * (1 - SAME_SPEED) || high > whole * (1 + LOOP_OVERHEAD)))
        return false;
    return high <= low * (1 + LOOP_OVERHEAD) && cycles_round(low - margin, readings->precision) ==
                                                    cycles_round(high, readings->precision);
}

/* How many readings lie below the true quartile is binomial. */
static bool quartile_is_decided(const struct clean *clean, enum precision precision)
{
    double rank = (double)clean->count / 4;
    double reach = DEVIATIONS * sqrt(rank * 3 / 4);

    return cycles_round(clean->cycles[(size_t)fmax(0, rank - reach)], precision) ==
           cycles_round(clean->cycles[(size_t)(rank + reach)], precision);
}

static bool fastest_agree(const struct clean *clean, size_t count)
{
    return clean->count >= count &&
           clean->cycles[count - 1] <= clean->cycles[0] * (1 + QUICK_AGREEMENT);
}

/*
 * Idle moments are scarce, so a whole cost needs only one of them, and a second reading of any
 * quality. Two disturbances would hardly add up to the same whole latency. But a sibling that woke
 * between the calibrations halves a throughput just as a busy one does, so there both must be
 * clean.
 */
static bool is_confirmed_whole(const struct clean *clean, const struct readings *readings)
{
    double fastest = clean->cycles[0];
    size_t agreeing = 0;

    for (size_t i = 0; i < readings->count; i++)
        agreeing += fabs(reading_cycles(&readings->items[i]) / fastest - 1) <= QUICK_AGREEMENT;
    if (readings->exposure == EXPOSURE_THROUGHPUT && !fastest_agree(clean, 2))
        return false;
    return agreeing >= 2 && fabs(fastest / cycles_nearest_whole(fastest) - 1) <= LOOP_OVERHEAD;
}

static bool is_quickly_settled(const struct clean *clean, const struct readings *readings)
{
    return clean->count > 0 &&
           (is_confirmed_whole(clean, readings) ||
            is_spread_like(clean,
                           fastest_agree(clean, QUICK_AGREEING) ? QUICK_AGREEING : QUICK_MOST));
}

/* A disturbance only slows a kernel, so one reading at its least possible cost is proof enough. */
static bool is_roughly_settled(const struct clean *clean, const struct readings *readings)
{
    return clean->count >= QUICK_AGREEING || fastest_agree(clean, 2) ||
           (clean->count == 1 && fabs(clean->cycles[0] - readings->least_cycles) <=
                                     QUICK_AGREEMENT * readings->least_cycles);
}

static bool is_exactly_settled(const struct clean *clean)
{
    size_t low = clean->count / 5;

    return clean->count >= EXACT_MOST ||
           (clean->count >= low + EXACT_AGREEING &&
            clean->cycles[low + EXACT_AGREEING - 1] <= clean->cycles[low] * (1 + SAME_SPEED));
}

static size_t fewest_if_plain(const struct clean *clean, const struct readings *readings)
{
    /* It falls into one of its rhythms by chance, and a few readings may all be of the slower. */
    if (readings->is_sequence)
        return WATCH_READINGS;

    /* A slower reading is an interruption or a second speed, and a few more will tell which. */
    bool any_slower = clean->count > 0 &&
                      clean->cycles[clean->count - 1] > clean->cycles[0] * (1 + LOOP_OVERHEAD);
    return any_slower ? READINGS_FEWEST * 3 / 2 : READINGS_FEWEST;
}

static bool is_settled(const struct clean *clean, const struct readings *readings)
{
    if (readings->precision == PRECISION_ROUGH)
        return is_roughly_settled(clean, readings);
    if (readings->precision == PRECISION_EXACT)
        return is_exactly_settled(clean);
    if (readings->precision == PRECISION_QUICK)
        return is_quickly_settled(clean, readings);
    return (is_spread_like(clean, fewest_if_plain(clean, readings)) && is_plain(clean, readings)) ||
           (is_spread_like(clean, WATCH_READINGS) &&
            (clean->count == READINGS_MOST || quartile_is_decided(clean, readings->precision)));
}

struct judgement readings_judge(const struct readings *readings,
                                const struct contention *contention)
{
    struct clean clean;

    select_clean(readings, contention, &clean);

    double due_ms = readings->precision > PRECISION_QUICK ? clean.last_ms + EXACT_SPACING_MS
                                                          : clean.first_ms + spread_ms(clean.count);
    return (struct judgement){.settled = is_settled(&clean, readings),
                              .plain = clean.count > 0 && is_plain(&clean, readings),
                              .clean_count = clean.count,
                              .due_ms = clean.count ? due_ms : 0};
}

/* The error reaches every speed that several readings share. A lone reading is an interruption. */
static struct estimate settled_cost(const struct clean *clean, enum precision precision)
{
    const double *cycles = clean->cycles;
    size_t others = 1 + clean->count / 24;
    size_t low = 0;
    size_t high = clean->count - 1;
    double value = cycles_round(cycles[clean->count / 4], precision);

    while (high > clean->count / 4 && cycles[high] > SLOWEST_SPEED * value)
        high--;
    while (low < clean->count / 4 && cycles[low + others] > cycles[low] * (1 + SAME_SPEED))
        low++;
    while (high > clean->count - 1 - clean->count / 4 &&
           cycles[high - others] < cycles[high] * (1 - SAME_SPEED))
        high--;
    return (struct estimate){.value = value,
                             .error = fmax(value - cycles[low], cycles[high] - value) +
                                      SYSTEMATIC_ERROR * value};
}

/* The median. Near a whole cost it is that, so that settling seldom changes it. */
static struct estimate provisional_cost(double *cycles, size_t count, double relative_error)
{
    double median = estimate_median(cycles, count).value;
    double whole = cycles_nearest_whole(median);
    double value = fabs(whole - median) <= PROVISIONAL_ERROR * median ? whole : median;

    return (struct estimate){value, fabs(value - median) + relative_error * median, true};
}

static struct estimate contended_cost(const struct readings *readings)
{
    double cycles[2 * CONTENDED_KEPT];
    double limits[COUNT(cycles)];
    size_t count = size_min(readings->count, COUNT(cycles));
    size_t chosen = 0;

    for (size_t i = 0; i < count; i++)
        limits[i] = disturbance(&readings->items[i]);
    estimate_sort(limits, count);
    for (size_t i = 0; i < count; i++)
        if (disturbance(&readings->items[i]) <= limits[count / 2])
            cycles[chosen++] = reading_cycles(&readings->items[i]);
    return provisional_cost(cycles, chosen, CONTENDED_ERROR[readings->exposure]);
}

struct estimate readings_cost(const struct readings *readings, const struct contention *contention)
{
    bool certain = contention_is_certain(contention);
    struct clean clean;

    select_clean(readings, contention, &clean);
    if (certain && is_settled(&clean, readings))
        return settled_cost(&clean, readings->precision);
    if (clean.count < 3)
        return contended_cost(readings);

    double scatter = 1 - clean.cycles[clean.count / 4] / clean.cycles[3 * clean.count / 4];
    return provisional_cost(
        clean.cycles, clean.count,
        fmin(0.9, certain ? PROVISIONAL_ERROR + scatter : CONTENDED_ERROR[readings->exposure]));
}
