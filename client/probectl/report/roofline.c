/* Rooflines: a level line for each arithmetic peak, and a slope for each bandwidth. */
#include <math.h>

#include "client/probectl/report/plot.h"
#include "client/probectl/report/sections.h"

enum { HEIGHT = 340, TOP = 10, BOTTOM = HEIGHT - 42, ROOFS_MAX = 11, LABEL_MAX = 28 };

/* A generous width for a character of a label, since the reader's font is unknown. */
static const double CHARACTER_WIDTH = 7.2;

static const char *const simd_types[] = {"f64", "f32", "f16", "bf16", "i8", "i32"};
static const char *const matrix_types[] = {"f64_f64", "f32_f32", "f16_f32", "bf16_f32", "i8_i32"};
static const char *const caches[][2] = {{"l1d", "L1d"}, {"l2", "L2"}, {"l3", "L3"}};

struct roof {
    const char *name, *classes;
    probed_record rate;
};

struct segment {
    double x1, y1, x2, y2;
};

/* Highest first. */
struct roofs {
    struct roof items[ROOFS_MAX];
    size_t count;
};

static void add_roof(struct roofs *roofs, const char *name, const char *classes, probed_record rate)
{
    size_t at = roofs->count;

    if (!plot_can_show(rate.value) || at == ROOFS_MAX)
        return;
    for (; at > 0 && roofs->items[at - 1].rate.value < rate.value; at--)
        roofs->items[at] = roofs->items[at - 1];
    roofs->items[at] = (struct roof){name, classes, rate};
    roofs->count++;
}

static double highest(const struct roofs *roofs)
{
    return roofs->items[0].rate.value;
}

static double lowest(const struct roofs *roofs)
{
    return roofs->items[roofs->count - 1].rate.value;
}

static struct text label_of(const struct roof *peak)
{
    return format("%s %s", peak->name, page_amount(peak->rate, "").chars);
}

/* Every corner shows, with room for the slopes to its left and the level lines to its right. */
static struct plot frame(struct page *page, const struct roofs *peaks, const struct roofs *slopes)
{
    struct plot plot = {page,
                        {.scale = SCALE_DECADES, .from = PLOT_LEFT},
                        {.scale = SCALE_DECADES, .from = BOTTOM, .to = TOP}};
    size_t longest = 0;

    for (size_t i = 0; i < peaks->count; i++)
        longest = size_max(longest, strlen(label_of(&peaks->items[i]).chars));
    plot.x.to = PLOT_WIDTH - 12 - CHARACTER_WIDTH * (double)size_min(longest, LABEL_MAX);
    axis_include(&plot.x, lowest(peaks) / highest(slopes) / 3);
    axis_include(&plot.x, highest(peaks) / lowest(slopes) * 3);
    axis_round(&plot.x);
    axis_include(&plot.y, fmax(plot.x.low * lowest(slopes), lowest(peaks) / 100));
    axis_include(&plot.y, highest(peaks));
    axis_round(&plot.y);
    plot.y.high = highest(peaks) * 2;
    return plot;
}

/* From where a bandwidth enters the frame to where it meets the peak. */
static struct segment trace(const struct plot *plot, double bandwidth, double peak)
{
    double start = fmax(plot->x.low, plot->y.low / bandwidth);

    return (struct segment){axis_place(&plot->x, start), axis_place(&plot->y, start * bandwidth),
                            axis_place(&plot->x, peak / bandwidth), axis_place(&plot->y, peak)};
}

/* Each is shaded down to the next, and the last to the right edge. */
static void draw_slopes(const struct plot *plot, const struct roofs *slopes, double peak)
{
    for (size_t i = 0; i < slopes->count; i++) {
        const struct roof *slope = &slopes->items[i];
        struct segment line = trace(plot, slope->rate.value, peak);
        struct segment next = i + 1 < slopes->count
                                  ? trace(plot, slope[1].rate.value, peak)
                                  : (struct segment){plot->x.to, BOTTOM, plot->x.to, line.y2};

        page_add(plot->page,
                 "<polygon class=\"%s\" points=\"%.1f,%.1f %.1f,%.1f %.1f,%.1f %.1f,%.1f "
                 "%.1f,%.1f\"/>\n",
                 slope->classes, line.x1, line.y1, line.x2, line.y2, next.x2, next.y2, next.x1,
                 next.y1, line.x1, next.y1);
        plot_line(plot->page, format("series %s", slope->classes).chars, line.x1, line.y1, line.x2,
                  line.y2);
    }
}

static void draw_peaks(const struct plot *plot, const struct roofs *peaks, double bandwidth)
{
    double label_y = TOP - PLOT_LINE_HEIGHT;

    for (size_t i = 0; i < peaks->count; i++) {
        const struct roof *peak = &peaks->items[i];
        double y = axis_place(&plot->y, peak->rate.value);
        double last_y = BOTTOM - PLOT_LINE_HEIGHT * (double)(peaks->count - 1 - i);

        /* Close peaks push their labels apart. */
        label_y = fmin(fmax(y, label_y + PLOT_LINE_HEIGHT), last_y);
        plot_line(plot->page, format("series %s", peak->classes).chars,
                  axis_place(&plot->x, peak->rate.value / bandwidth), y, plot->x.to, y);
        plot_line(plot->page, "base", plot->x.to, y, plot->x.to + 7, label_y);
        plot_text(plot->page, "title", plot->x.to + 10, label_y, label_of(peak).chars);
    }
}

static void draw(struct page *page, const char *title, const char *device,
                 const struct roofs *peaks, const struct roofs *slopes)
{
    if (peaks->count == 0 || slopes->count == 0)
        return;

    struct plot plot = frame(page, peaks, slopes);
    page_open_card(page, "roofline", title, device);
    page_add(page, "<ul class=\"legend\">");
    for (const struct roof *slope = slopes->items; slope < slopes->items + slopes->count; slope++) {
        page_add(page, "<li class=\"%s\"><b>%s</b> ", slope->classes, slope->name);
        page_figure(page, slope->rate, true);
        page_add(page, "</li>");
    }
    page_add(page, "</ul>\n");
    plot_open(page, HEIGHT, "The highest rate of arithmetic, by operations per byte read");
    plot_x_axis(&plot, "Intensity (operations per byte read)");
    plot_y_axis(&plot, "GFLOPS (GOPS for integers)");
    draw_slopes(&plot, slopes, highest(peaks));
    draw_peaks(&plot, peaks, highest(slopes));
    plot_close(page);
    page_add(page, "<p>A loop is bound by the slope of its data and the peak of its type.");
    for (size_t i = 0; i < peaks->count; i++) {
        if (strchr(peaks->items[i].name, '_')) {
            page_add(page, " Dashed peaks need the matrix unit.");
            break;
        }
    }
    page_add(page, "</p>\n");
    page_close_card(page);
}

static struct roofs find_peaks(const struct page *page, const char *device, const char *simd,
                               const char *ending)
{
    struct roofs peaks = {0};

    for (size_t i = 0; i < COUNT(simd_types); i++)
        add_roof(&peaks, simd_types[i], "peak",
                 page_find(page, "%s%s.%s.%s", device, simd, simd_types[i], ending));
    for (size_t i = 0; i < COUNT(matrix_types); i++)
        add_roof(&peaks, matrix_types[i], "peak dashed",
                 page_find(page, "%s.matrix.%s.%s", device, matrix_types[i], ending));
    return peaks;
}

static struct roofs find_caches(const struct page *page, const char *device, const char *ending)
{
    struct roofs slopes = {0};

    for (size_t i = 0; i < COUNT(caches); i++)
        add_roof(&slopes, caches[i][1], caches[i][0],
                 page_find(page, "%s.%s.read.%s", device, caches[i][0], ending));
    return slopes;
}

static probed_record all_nodes_bandwidth(const struct page *page)
{
    probed_record sum = page_find(page, "mem.read.bandwidth_all");

    for (size_t node = 1; sum.key && node < DEVICES_MAX; node++) {
        probed_record part = page_find(page, "mem:%zu.read.bandwidth_all", node);

        sum.value += part.value;
        sum.error += part.error;
        sum.noisy |= part.noisy;
    }
    return sum;
}

void report_core_roofline(struct page *page, const char *device)
{
    struct roofs peaks = find_peaks(page, device, ".simd", "peak");
    struct roofs slopes = find_caches(page, device, "bandwidth");

    add_roof(&slopes, "Memory", "mem", page_find(page, "mem.read.bandwidth"));
    draw(page, "Roofline, one core", device, &peaks, &slopes);
}

void report_all_cores_roofline(struct page *page, const char *device)
{
    struct roofs peaks = find_peaks(page, device, ".simd", "peak_all");
    struct roofs slopes = find_caches(page, device, "bandwidth_all");

    add_roof(&slopes, "Memory", "mem", all_nodes_bandwidth(page));
    draw(page, "Roofline, all cores", device, &peaks, &slopes);
}

void report_gpu_roofline(struct page *page, const char *device)
{
    struct roofs peaks = find_peaks(page, device, "", "peak");
    struct roofs slopes = {0};

    add_roof(&slopes, "Device memory", "mem", page_find(page, "%s.read.bandwidth", device));
    add_roof(&slopes, "From the host", "l2",
             page_find(page, "%s.host_to_device.bandwidth", device));
    draw(page, "GPU roofline", device, &peaks, &slopes);
}
