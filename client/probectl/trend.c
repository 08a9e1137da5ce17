#include "client/probectl/trend.h"

#include <math.h>

#include "client/probectl/grid.h"
#include "lib/base/words.h"

enum { SPARKLINE_MAX = 72 };

struct range {
    double low, high, sum;
    size_t count;
};

static double field_of(const msgpack_object *runs, size_t index, const char *name)
{
    return value_number(value_field(value_field(value_item(runs, index), "record"), name));
}

static void extend(struct range *range, double value)
{
    range->low = range->count ? fmin(range->low, value) : value;
    range->high = range->count ? fmax(range->high, value) : value;
    range->sum += value;
    range->count++;
}

static void print_sparkline(const msgpack_object *runs)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = size_min(value_count(runs), SPARKLINE_MAX);
    size_t top = COUNT(bars) - 1;
    struct range values = {0};
    struct range errors = {0};

    for (size_t i = 0; i < count; i++) {
        extend(&values, field_of(runs, i, "value"));
        extend(&errors, field_of(runs, i, "error"));
    }
    /* A step is never finer than the error, or noise would look like a trend. */
    double step = fmax((values.high - values.low) / (double)top, errors.low);
    fputs("\noldest ", stdout);
    for (size_t i = count; i-- > 0;) {
        double height = step > 0 ? round((field_of(runs, i, "value") - values.low) / step) : 0;

        fputs(bars[height > 0 ? size_min((size_t)height, top) : 0], stdout);
    }
    puts(" newest\n");
}

bool trend_print(const msgpack_object *runs, probed_error *error)
{
    struct range ranges[THERMAL_COUNT] = {0};
    struct grid grid = {.alignment = "lrrrr"};

    print_sparkline(runs);
    for (size_t i = 0; i < value_count(runs); i++)
        extend(&ranges[thermal_parse(format_field(value_item(runs, i), "thermal_state").chars)],
               field_of(runs, i, "value"));

    grid_add_heading(&grid, "thermal\truns\tlowest\tmean\thighest");
    for (enum thermal_state state = 0; state < THERMAL_COUNT; state++) {
        const struct range *range = &ranges[state];

        if (range->count == 0)
            continue;
        double mean = range->sum / (double)range->count;
        grid_add_row(&grid,
                     format(mean < 1000 ? "%s\t%zu\t%s\t%.3g\t%s" : "%s\t%zu\t%s\t%.0f\t%s",
                            thermal_names[state], range->count, format_number(range->low).chars,
                            mean, format_number(range->high).chars)
                         .chars);
    }
    return grid_print(&grid, error);
}
