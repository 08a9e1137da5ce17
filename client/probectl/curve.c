#include "client/probectl/curve.h"

#include <math.h>
#include <unistd.h>

#include "client/probectl/grid.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"

enum { BAR_WIDTH_MIN = 4, BAR_WIDTH_MAX = 20 };
enum { FIGURES_WIDTH = 36 }; /* of a row without its two bars */

static int by_size(const void *a, const void *b)
{
    double x = ((const struct curve_point *)a)->bytes;
    double y = ((const struct curve_point *)b)->bytes;

    return (x > y) - (x < y);
}

size_t curve_collect(const struct profile *profile, const char *device,
                     struct curve_point points[CURVE_POINTS_MAX])
{
    struct text prefix = format("%s.curve.", device);
    size_t count = 0;

    for (size_t i = 0; i < profile_count(profile) && count < CURVE_POINTS_MAX; i++) {
        probed_record record = profile_record(profile, i);
        char sibling[KEY_SIZE];

        if (!text_starts(record.key, prefix.chars) || !(record.value > 0) ||
            !key_swap_ending(sibling, record.key, ".latency_ns", ".bandwidth"))
            continue;
        points[count] = (struct curve_point){
            .bytes = (double)strtoull(record.key + strlen(prefix.chars), NULL, 10),
            .latency_ns = record.value,
            .bandwidth = profile_value(profile, sibling, 0)};
        count += points[count].bytes > 0;
    }
    qsort(points, count, sizeof *points, by_size);
    return count;
}

static struct text bar(double fraction)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    double room = floor(((double)terminal_width(STDOUT_FILENO) - FIGURES_WIDTH) / 2);
    double width = fmax(BAR_WIDTH_MIN, fmin(room, BAR_WIDTH_MAX));
    size_t length = fraction > 0 ? (size_t)ceil(8 * width * fmin(fraction, 1)) : 0;
    struct text text = {""};

    for (size_t i = 0; i < length / 8; i++)
        text_append(text.chars, sizeof text.chars, "█");
    return paint(STYLE_CHART, format("%s%s", text.chars, eighths[length % 8]));
}

static const char *level_that_ends_at(const struct profile *profile, const char *device,
                                      double bytes)
{
    static const char *const levels[][2] = {{"l1d", "L1d"}, {"l2", "L2"}, {"l3", "L3"}};

    for (size_t i = 0; i < COUNT(levels); i++)
        if (profile_value(profile, format("%s.%s.usable", device, levels[i][0]).chars, 0) == bytes)
            return levels[i][1];
    return "";
}

bool curve_print(const struct profile *profile, const char *device, probed_error *error)
{
    struct curve_point points[CURVE_POINTS_MAX];
    size_t count = curve_collect(profile, device, points);
    struct grid grid = {.alignment = "lrrlrl"};
    double quickest_ns = INFINITY, slowest_ns = 0, widest = 0;

    if (count == 0)
        return true;
    for (size_t i = 0; i < count; i++) {
        quickest_ns = fmin(quickest_ns, points[i].latency_ns);
        slowest_ns = fmax(slowest_ns, points[i].latency_ns);
        widest = fmax(widest, points[i].bandwidth);
    }
    putchar('\n');
    grid_add_heading(&grid,
                     format("%s\tworking set\tns\tlatency, log scale\tGB/s\tread", device).chars);
    for (const struct curve_point *point = points; point < points + count; point++) {
        grid_add(&grid, format("%s", level_that_ends_at(profile, device, point->bytes)));
        grid_add(&grid, format_bytes(point->bytes));
        grid_add(&grid, format("%g", point->latency_ns));
        grid_add(&grid,
                 bar(log(2 * point->latency_ns / quickest_ns) / log(2 * slowest_ns / quickest_ns)));
        grid_add(&grid, point->bandwidth > 0 ? format("%g", point->bandwidth) : format("-"));
        grid_add(&grid, bar(point->bandwidth / widest));
    }
    return grid_print(&grid, error);
}
