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

struct kernel chase_prepare(struct chase *chase, char *base, size_t size_bytes, size_t line_bytes)
{
    size_t stride = size_max(line_bytes, USUAL_LINE_BYTES);
    struct order order = {.lines = size_bytes / stride};
    unsigned bits = 2;

    while (((size_t)1 << bits) < order.lines)
        bits++;
    order.mask = ((size_t)1 << bits) - 1;
    order.half_bits = bits / 2;

    void **line = chase->position = (void **)(base + next_line(&order) * stride);
    for (size_t i = 0; i < order.lines; i++) {
        *line = base + next_line(&order) * stride;
        line = *line;
    }
    /* Once more, reading, or the first misses would wait for dirty lines to be written back. */
    for (size_t i = 1; i < order.lines; i++)
        (void)*(void *volatile *)(base + next_line(&order) * stride);
    return (struct kernel){follow, chase, LOADS_PER_TRIP};
}
