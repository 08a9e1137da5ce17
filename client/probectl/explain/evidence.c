#include "client/probectl/explain/evidence.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/isa/trace.h"

/* Of histories, each twice as long as the one before. */
enum { HISTORY_MOST = 64 };

/* Of n random points in an array, the widest gap is about log2(n) times the median. */
enum { GAP_MEDIANS_MOST = 16 };

/* What most often followed the same history before. */
static bool is_predicted(const uint64_t *outcomes, size_t at, size_t history)
{
    uint64_t guess = at > 0 ? outcomes[at - 1] : 0;
    size_t lead = 0;

    for (size_t i = history; i < at; i++) {
        if (memcmp(outcomes + i - history, outcomes + at - history, history * sizeof *outcomes) !=
            0)
            continue;
        guess = lead == 0 ? outcomes[i] : guess;
        lead = guess == outcomes[i] ? lead + 1 : lead - 1;
    }
    return guess == outcomes[at];
}

/* The first half only trains it. */
double evidence_miss_rate(const uint64_t *outcomes, size_t count)
{
    size_t tested = count - count / 2;
    size_t fewest = tested;

    for (size_t history = 0; history <= HISTORY_MOST && fewest > 0;
         history = size_max(1, 2 * history)) {
        size_t misses = 0;

        for (size_t at = count / 2; at < count; at++)
            misses += !is_predicted(outcomes, at, history);
        fewest = size_min(fewest, misses);
    }
    return tested > 0 ? (double)fewest / (double)tested : 0;
}

static int ascending(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;

    return (a > b) - (a < b);
}

struct extent evidence_extent(const uint64_t *addresses, size_t count)
{
    uint64_t lines[EVIDENCE_VALUES_MAX];
    size_t gap_count = 0;

    if ((count = size_min(count, COUNT(lines))) == 0)
        return (struct extent){0};
    for (size_t i = 0; i < count; i++)
        lines[i] = addresses[i] / LINE_BYTES;
    qsort(lines, count, sizeof *lines, ascending);

    struct extent extent = {lines[0] * LINE_BYTES, (lines[count - 1] + 1) * LINE_BYTES, LINE_BYTES};
    uint64_t *gaps = lines;
    for (size_t i = 1; i < count; i++)
        if (lines[i] != lines[i - 1])
            gaps[gap_count++] = lines[i] - lines[i - 1];
    qsort(gaps, gap_count, sizeof *gaps, ascending);

    uint64_t median = gaps[gap_count / 2];

    /* Lines that came up again are all that there is, however far apart they lie. */
    if (gap_count < count / 2)
        extent.bytes += (double)gap_count * LINE_BYTES;
    else
        for (size_t i = 0; i < gap_count; i++)
            extent.bytes += fmin((double)gaps[i], (double)median * GAP_MEDIANS_MOST) * LINE_BYTES;
    return extent;
}

static int64_t usual_stride(const uint64_t *addresses, size_t count)
{
    uint64_t steps[EVIDENCE_VALUES_MAX];
    size_t same = 0;

    for (size_t i = 0; i + 1 < count; i++)
        steps[i] = addresses[i + 1] - addresses[i];
    qsort(steps, count - 1, sizeof *steps, ascending);
    for (size_t i = 0; i + 1 < count; i++)
        same += steps[i] == steps[(count - 1) / 2];
    return 4 * same >= 3 * (count - 1) ? (int64_t)steps[(count - 1) / 2] : 0;
}

struct walk evidence_walk(const uint64_t *addresses, size_t count, uint64_t span)
{
    double new_bytes = 0;

    if ((count = size_min(count, EVIDENCE_VALUES_MAX)) < 2)
        return (struct walk){0};
    for (size_t at = 1; at < count; at++) {
        uint64_t nearest = span;

        for (size_t i = 0; i < at; i++) {
            uint64_t distance = addresses[at] - addresses[i];

            distance = distance > INT64_MAX ? 0 - distance : distance;
            nearest = distance < nearest ? distance : nearest;
        }
        new_bytes += (double)nearest;
    }
    return (struct walk){new_bytes / LINE_BYTES / (double)(count - 1),
                         usual_stride(addresses, count)};
}

double evidence_column_share(const uint64_t *addresses, size_t count, int64_t stride, uint64_t span)
{
    uint64_t step = stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride;

    if (count == 0 || step <= span)
        return 1;
    for (size_t i = 1; i < count; i++)
        if (addresses[i] % step != addresses[0] % step)
            return 1;

    /* A stride with a large power of two in it reaches only some of a cache's sets. */
    return fmax((double)span, fmin((double)(step & -step), PAGE_BYTES)) / (double)step;
}
