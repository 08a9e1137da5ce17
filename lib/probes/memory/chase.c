#include "lib/probes/memory/chase.h"

enum { LOADS_PER_TRIP = 16, USUAL_LINE_BYTES = 64 };

/* The order of the lines as a formula, so that setting up does not wait on one miss at a time. */
struct order {
    size_t lines, mask, state;
    unsigned half_bits;
};

static size_t next_line(struct order *order)
{
    size_t line;

    /* A full-period generator, scrambled so that its low bits show a prefetcher no pattern. */
    do {
        order->state = (order->state * 0x2545f495 + 0x3c6ef35f) & order->mask;
        line = order->state ^ order->state >> order->half_bits;
    } while (line >= order->lines);
    return line;
}

static void follow(void *context, uint64_t trips)
{
    struct chase *chase = context;
    void **position = chase->position;

    while (trips--) {
#pragma GCC unroll 16
        for (int i = 0; i < LOADS_PER_TRIP; i++)
            position = *position;
    }
    chase->position = position;
}

static struct order first_order(size_t lines)
{
    unsigned bits = 2;

    while (((size_t)1 << bits) < lines)
        bits++;
    return (struct order){.lines = lines, .mask = ((size_t)1 << bits) - 1, .half_bits = bits / 2};
}

static void **next_link(const struct chase *chase, struct order *order)
{
    return (void **)(chase->base + next_line(order) * chase->stride);
}

void chase_warm(void *context)
{
    const struct chase chase = *(struct chase *)context;
    struct order order = first_order(chase.lines);

    ((struct chase *)context)->position = *next_link(&chase, &order);
    for (size_t i = 0; i < chase.lines; i++)
        (void)*(void *volatile *)next_link(&chase, &order);
}

struct kernel chase_prepare(struct chase *chase, char *base, size_t size_bytes, size_t line_bytes)
{
    size_t stride = size_max(line_bytes, USUAL_LINE_BYTES);
    const struct chase layout = {NULL, base, size_bytes / stride, stride};
    struct order order = first_order(layout.lines);
    void **line = next_link(&layout, &order);

    for (size_t i = 0; i < layout.lines; i++) {
        *line = next_link(&layout, &order);
        line = *line;
    }
    *chase = layout;
    chase_warm(chase); /* or the first misses would wait for dirty lines to be written back */
    return (struct kernel){follow, chase, LOADS_PER_TRIP};
}
