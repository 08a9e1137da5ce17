#include "client/probectl/report/plot.h"

#include <math.h>

enum { TICKS_MAX = 6 }; /* intervals whose labels fit side by side */

bool plot_can_show(double value)
{
    return value >= 1e-9 && value <= 1e15;
}

void axis_include(struct axis *axis, double value)
{
    if (axis->scale != SCALE_LINEAR)
        axis->low = axis->high > 0 ? fmin(axis->low, value) : value;
    axis->high = fmax(axis->high, value);
}

/* Where a value lies on a ruler whose whole numbers may be ticks. */
static double to_ruler(const struct axis *axis, double value)
{
    if (axis->scale == SCALE_LINEAR)
        return value;
    return axis->scale == SCALE_BYTES ? log2(value) : log10(value);
}

static double from_ruler(const struct axis *axis, double mark)
{
    return axis->scale == SCALE_LINEAR ? mark : pow(axis->scale == SCALE_BYTES ? 2 : 10, mark);
}

static double tick_step(const struct axis *axis)
{
    double span = to_ruler(axis, axis->high) - to_ruler(axis, axis->low);

    if (axis->scale != SCALE_LINEAR)
        return fmax(1, ceil(span / TICKS_MAX - 1e-9));

    double decade = pow(10, floor(log10(span)));
    return span > 5 * decade ? 2 * decade : span > 2 * decade ? decade : decade / 2;
}

void axis_round(struct axis *axis)
{
    double step = axis->scale == SCALE_LINEAR ? tick_step(axis) : 1;
    double low = floor(to_ruler(axis, axis->low) / step) * step;
    double high = ceil(to_ruler(axis, axis->high) / step) * step;

    axis->low = from_ruler(axis, low);
    axis->high = from_ruler(axis, fmax(high, low + step));
}

double axis_place(const struct axis *axis, double value)
{
    double low = to_ruler(axis, axis->low);
    double share = (to_ruler(axis, value) - low) / (to_ruler(axis, axis->high) - low);

    return axis->from + fmin(fmax(share, 0), 1) * (axis->to - axis->from);
}

/* False past the last tick. */
static bool axis_tick(const struct axis *axis, int index, double *value)
{
    const double slack = 1e-6; /* for logarithms that miss a whole number */
    double step = tick_step(axis);
    double tick = ceil(to_ruler(axis, axis->low) / step - slack) + index;

    *value = from_ruler(axis, tick * step);
    return index <= TICKS_MAX && tick <= to_ruler(axis, axis->high) / step + slack;
}

static struct text tick_label(const struct axis *axis, double value)
{
    if (axis->scale == SCALE_BYTES)
        return format_bytes(value);
    if (value >= 1e4 && value < 1e9)
        return value < 1e6 ? format("%gk", value / 1e3) : format("%gM", value / 1e6);
    return format("%g", value);
}

void plot_open(struct page *page, double height, const char *description)
{
    page_add(page, "<svg viewBox=\"0 0 %.1f %.1f\" role=\"img\" aria-label=\"%s\">\n",
             (double)PLOT_WIDTH, height, description);
}

void plot_close(struct page *page)
{
    page_add(page, "</svg>\n");
}

void plot_line(struct page *page, const char *classes, double x1, double y1, double x2, double y2)
{
    page_add(page, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n",
             classes, x1, y1, x2, y2);
}

void plot_text(struct page *page, const char *classes, double x, double y, const char *text)
{
    page_add(page, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">%s</text>\n", classes, x, y, text);
}

void plot_x_axis(const struct plot *plot, const char *title)
{
    double value;

    for (int i = 0; axis_tick(&plot->x, i, &value); i++) {
        double x = axis_place(&plot->x, value);

        plot_line(plot->page, "grid", x, plot->y.from, x, plot->y.to);
        if (title)
            plot_text(plot->page, "middle", x, plot->y.from + 14,
                      tick_label(&plot->x, value).chars);
    }
    if (title)
        plot_text(plot->page, "middle title", (plot->x.from + plot->x.to) / 2, plot->y.from + 32,
                  title);
}

void plot_y_axis(const struct plot *plot, const char *title)
{
    double value;

    for (int i = 0; axis_tick(&plot->y, i, &value); i++) {
        double y = axis_place(&plot->y, value);

        plot_line(plot->page, "grid", plot->x.from, y, plot->x.to, y);
        plot_text(plot->page, "end", plot->x.from - 7, y, tick_label(&plot->y, value).chars);
    }
    plot_line(plot->page, "base", plot->x.from, plot->y.from, plot->x.to, plot->y.from);
    page_add(plot->page,
             "<text class=\"middle title\" transform=\"translate(8 %.1f) rotate(-90)\">%s</text>\n",
             (plot->y.from + plot->y.to) / 2, title);
}

void plot_point(const struct plot *plot, const char *classes, double x, double y, bool noisy,
                const char *tooltip)
{
    page_add(
        plot->page,
        "<circle class=\"%s%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"2.4\"><title>%s</title></circle>\n",
        classes, noisy ? " hollow" : "", axis_place(&plot->x, x), axis_place(&plot->y, y), tooltip);
}
