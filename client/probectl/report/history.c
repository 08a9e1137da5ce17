/* How the figures that heat moves have read over the daemon's runs, by thermal state. */
#include <math.h>

#include "client/probectl/report/plot.h"
#include "client/probectl/report/sections.h"

enum { RUNS_MAX = 100 }; /* more points would merge */
enum { HEIGHT = 170, TOP = 10, BOTTOM = HEIGHT - 42, RIGHT = PLOT_WIDTH - 10 };

static const struct trend {
    const char *device, *rest, *title;
} trends[] = {
    {"cpu", "clock.current", "History: clock"},
    {"cpu", "simd.f32.peak", "History: f32 peak, one core"},
    {"mem", "read.bandwidth", "History: memory read, one core"},
    {"gpu", "f32.peak", "History: f32 peak"},
};

/* Oldest first. */
struct readings {
    struct reading {
        double value, started_at;
        enum thermal_state state;
        bool noisy;
    } items[RUNS_MAX];
    size_t count;
};

static bool fetch(struct source *source, const char *key, struct readings *readings,
                  probed_error *error)
{
    struct writer params = {0};

    write_array(&params, 1);
    write_map(&params, 2);
    write_text_field(&params, "key", key);
    write_uint_field(&params, "limit", RUNS_MAX);

    const msgpack_object *runs = source_call(source, "history", &params, SOURCE_TIMEOUT_S, error);
    for (size_t i = size_min(value_count(runs), RUNS_MAX); i-- > 0;) {
        const msgpack_object *run = value_item(runs, i);
        const msgpack_object *record = value_field(run, "record");
        struct reading reading = {.value = value_number(value_field(record, "value")),
                                  .started_at = value_number(value_field(run, "started_at")),
                                  .state = thermal_parse(format_field(run, "thermal_state").chars),
                                  .noisy = value_true(value_field(record, "noisy"))};

        if (plot_can_show(reading.value))
            readings->items[readings->count++] = reading;
    }
    return runs != NULL;
}

static void draw(struct page *page, const struct readings *readings, const char *unit)
{
    struct plot plot = {page,
                        {.high = (double)readings->count, .from = PLOT_LEFT, .to = RIGHT},
                        {.from = BOTTOM, .to = TOP}};
    const struct reading *items = readings->items;

    for (size_t i = 0; i < readings->count; i++)
        axis_include(&plot.y, items[i].value);
    axis_round(&plot.y);
    plot_open(page, HEIGHT, "Each run's reading, coloured by thermal state");
    plot_y_axis(&plot, unit);
    plot_text(page, "", PLOT_LEFT, BOTTOM + 14, format_local_time(items[0].started_at).chars);
    plot_text(page, "end", RIGHT, BOTTOM + 14,
              format_local_time(items[readings->count - 1].started_at).chars);
    plot_text(page, "middle title", (PLOT_LEFT + RIGHT) / 2.0, BOTTOM + 32, "Runs, oldest first");
    for (size_t i = 0; i < readings->count; i++)
        plot_point(&plot, thermal_names[items[i].state], (double)i + 0.5, items[i].value,
                   items[i].noisy,
                   format("%s: %s, %s", format_local_time(items[i].started_at).chars,
                          format_amount(items[i].value, unit).chars, thermal_names[items[i].state])
                       .chars);
    plot_close(page);
}

static void add_state(struct page *page, const struct readings *readings, enum thermal_state state)
{
    double low = INFINITY, high = 0, sum = 0;
    size_t count = 0, noisy = 0;

    for (const struct reading *at = readings->items; at < readings->items + readings->count; at++) {
        if (at->state != state)
            continue;
        low = fmin(low, at->value);
        high = fmax(high, at->value);
        sum += at->value;
        noisy += at->noisy;
        count++;
    }
    if (count == 0)
        return;

    double mean = sum / (double)count;
    page_add(page,
             "<tr><th scope=\"row\" class=\"swatch %s\"><b>%s</b></th><td>%zu</td><td>%zu</td>"
             "<td>%s</td><td>%s</td><td>%s</td></tr>\n",
             thermal_names[state], thermal_names[state], count, noisy, format_number(low).chars,
             format(mean < 100 ? "%.3g" : "%.0f", mean).chars, format_number(high).chars);
}

static void add_trend(struct page *page, const struct trend *trend, const char *unit,
                      const struct readings *readings)
{
    page_open_card(page, "history", trend->title,
                   key_in_class(trend->device, "mem") ? NULL : trend->device);
    draw(page, readings, unit);
    page_open_table(page, "", "State\tRuns\tNoisy\tLowest\tMean\tHighest");
    for (enum thermal_state state = 0; state < THERMAL_COUNT; state++)
        add_state(page, readings, state);
    page_close_table(page);
    page_close_card(page);
}

static void add_absence(struct page *page, const char *reason)
{
    page_open_card(page, "wide history", "History by thermal state", NULL);
    page_add(page, "<p>%s</p>", reason);
    page_close_card(page);
}

void report_history(struct page *page, struct source *source)
{
    bool any = false;
    probed_error error;

    if (source->saved) {
        add_absence(page, "A saved profile has no history. A report from the daemon has.");
        return;
    }
    for (const struct trend *trend = trends; trend < trends + COUNT(trends); trend++) {
        probed_record record = page_find(page, "%s.%s", trend->device, trend->rest);
        struct readings readings = {0};

        /* The rest of the page is worth having without a database. */
        if (record.key && !fetch(source, record.key, &readings, &error)) {
            add_absence(page, format("The history cannot be read: %s", error.message).chars);
            return;
        }
        if (readings.count > 0)
            add_trend(page, trend, record.unit, &readings);
        any |= readings.count > 0;
    }
    if (!any)
        add_absence(page, "No stored run has measured the clock, a peak or the memory.");
}
