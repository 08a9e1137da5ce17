/* The memory curve: latency above bandwidth, over the caches' usable and reported sizes. */
#include <math.h>

#include "client/probectl/curve.h"
#include "client/probectl/report/plot.h"
#include "client/probectl/report/sections.h"

enum { HEIGHT = 340, TOP = 20, BOTTOM = HEIGHT - 42, GAP = 20, RIGHT = PLOT_WIDTH - 26 };
enum { NAME_WIDTH = 30 }; /* a narrower band goes without its name */

static const char *const caches[][2] = {{"l1d", "L1d"}, {"l2", "L2"}, {"l3", "L3"}};

static const struct panel {
    const char *ending, *title;
    enum scale scale;
} panels[] = {
    {"latency_ns", "Latency (ns)", SCALE_DECADES},
    {"bandwidth", "Read (GB/s)", SCALE_LINEAR},
};

struct curve {
    struct page *page;
    const char *device;
    struct curve_point points[CURVE_POINTS_MAX];
    size_t count;
    struct axis sizes;
};

static probed_record cache_figure(const struct curve *curve, size_t level, const char *ending)
{
    return page_find(curve->page, "%s.%s.%s", curve->device, caches[level][0], ending);
}

static probed_record reading(const struct curve *curve, const struct panel *panel, size_t index)
{
    return page_find(curve->page, "%s.curve.%.0f.%s", curve->device, curve->points[index].bytes,
                     panel->ending);
}

static void add_legend(const struct curve *curve)
{
    page_add(curve->page, "<ul class=\"legend\">");
    for (size_t level = 0; level < COUNT(caches); level++) {
        probed_record usable = cache_figure(curve, level, "usable");
        probed_record reported = cache_figure(curve, level, "size");

        if (!usable.key && !reported.key)
            continue;
        page_add(curve->page, "<li class=\"%s\"><b>%s</b> ", caches[level][0], caches[level][1]);
        page_figure(curve->page, usable, true);
        page_add(curve->page, " of ");
        page_figure(curve->page, reported, true);
        page_add(curve->page, "</li>");
    }
    page_add(curve->page, "</ul>\n");
}

static void draw_caches(const struct curve *curve)
{
    double left = curve->sizes.from;

    for (size_t level = 0; level < COUNT(caches); level++) {
        double usable = cache_figure(curve, level, "usable").value;
        double reported = cache_figure(curve, level, "size").value;
        double right = plot_can_show(usable) ? fmax(left, axis_place(&curve->sizes, usable)) : left;

        page_add(curve->page,
                 "<rect class=\"%s\" x=\"%.1f\" y=\"0\" width=\"%.1f\" height=\"%.1f\"/>\n",
                 caches[level][0], left, right - left, (double)BOTTOM);
        if (right - left >= NAME_WIDTH)
            plot_text(curve->page, format("middle name %s", caches[level][0]).chars,
                      (left + right) / 2, TOP / 2.0, caches[level][1]);
        if (plot_can_show(reported)) {
            double x = axis_place(&curve->sizes, reported);

            plot_line(curve->page, format("dashed %s", caches[level][0]).chars, x, TOP, x, BOTTOM);
        }
        left = right;
    }
}

static void draw_panel(const struct curve *curve, size_t number)
{
    const struct panel *panel = &panels[number];
    double height = (BOTTOM - TOP - GAP) / 2.0;
    double top = TOP + (double)number * (height + GAP);
    struct plot plot = {
        curve->page, curve->sizes, {.scale = panel->scale, .from = top + height, .to = top}};

    for (size_t i = 0; i < curve->count; i++)
        if (plot_can_show(reading(curve, panel, i).value))
            axis_include(&plot.y, reading(curve, panel, i).value);
    if (plot.y.high == 0)
        axis_include(&plot.y, 1);
    axis_round(&plot.y);
    plot_x_axis(&plot, number + 1 == COUNT(panels) ? "Working set" : NULL);
    plot_y_axis(&plot, panel->title);

    page_add(plot.page, "<polyline class=\"peak\" points=\"");
    for (size_t i = 0; i < curve->count; i++)
        if (plot_can_show(reading(curve, panel, i).value))
            page_add(plot.page, "%.1f,%.1f ", axis_place(&plot.x, curve->points[i].bytes),
                     axis_place(&plot.y, reading(curve, panel, i).value));
    page_add(plot.page, "\"/>\n");
    for (size_t i = 0; i < curve->count; i++) {
        probed_record record = reading(curve, panel, i);
        double bytes = curve->points[i].bytes;

        if (plot_can_show(record.value))
            plot_point(
                &plot, "peak", bytes, record.value, record.noisy,
                format("%s: %s", format_bytes(bytes).chars, page_amount(record, record.unit).chars)
                    .chars);
    }
}

void report_memory_curve(struct page *page, const char *device)
{
    struct curve curve = {.page = page,
                          .device = device,
                          .sizes = {.scale = SCALE_BYTES, .from = PLOT_LEFT, .to = RIGHT}};

    curve.count = curve_collect(page->profile, device, curve.points);
    if (curve.count == 0)
        return;
    for (size_t i = 0; i < curve.count; i++)
        axis_include(&curve.sizes, curve.points[i].bytes);
    for (size_t level = 0; level < COUNT(caches); level++)
        if (plot_can_show(cache_figure(&curve, level, "size").value))
            axis_include(&curve.sizes, cache_figure(&curve, level, "size").value);
    axis_round(&curve.sizes);

    page_open_card(page, "curve", "Memory curve", device);
    add_legend(&curve);
    plot_open(page, HEIGHT, "Latency and read bandwidth, by the size of the working set");
    draw_caches(&curve);
    for (size_t i = 0; i < COUNT(panels); i++)
        draw_panel(&curve, i);
    plot_close(page);
    page_add(page, "<p>Shaded: the size that is usable. Dashed: the size that is reported.</p>\n");
    page_close_card(page);
}
