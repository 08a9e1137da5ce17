/* The memory that blocks run in. A page is mapped and filled when a block first touches it. */
#pragma once

#include "lib/isa/trace.h"

enum { PAGES_MAX = 16384, PAGES_PATTERN_BYTES = 4096 };

enum fill {
    FILL_NUMBERS, /* between 1 and 2, whether they are read as floats or as doubles */
    FILL_BYTES,   /* random, and never 0 */
    FILL_SHORTS,  /* these two are small enough to index a table that stays in L1 */
    FILL_INTS,
    FILL_POINTERS, /* so that any pointer which a block loads can be followed */
    FILL_ONES,     /* the 32-bit number 1 */
    FILL_COUNT,
};

struct pages {
    _Alignas(LINE_BYTES) uint8_t pattern[PAGES_PATTERN_BYTES];
    size_t page_bytes;
    uint64_t base; /* of a range in which nothing else is mapped */
    uint8_t *mapped[PAGES_MAX];
    size_t count;
};

bool pages_start(struct pages *pages, probed_error *error);
void pages_stop(struct pages *pages);

/* Unmaps all pages, and chooses what later ones hold. */
void pages_choose_fill(struct pages *pages, enum fill fill);

/* Makes the page with that address usable, and returns it. NULL if there can be none. */
uint8_t *pages_open(struct pages *pages, uintptr_t address);

/* So that the next block to touch it faults. */
void pages_close(const struct pages *pages, uint8_t *page);

void pages_open_all(const struct pages *pages);

/* Gives memory its first contents again. Both numbers are multiples of a line. */
void pages_fill(const struct pages *pages, uint8_t *start, size_t size);

bool pages_line_is_dirty(const struct pages *pages, const uint8_t *line);
