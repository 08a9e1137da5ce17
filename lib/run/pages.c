#include "lib/run/pages.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/random.h"

/* A register times nine is then still a positive 32-bit number. */
#define LOWEST_BASE (UINT64_C(1) << 26)

/* The fixed flag would replace whatever is there, so the address is only a hint. */
static uint8_t *map_at(uintptr_t address, size_t size)
{
    void *wanted = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    void *got = mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (got != MAP_FAILED && got != wanted)
        munmap(got, size);
    return got == wanted ? got : NULL;
}

bool pages_start(struct pages *pages, probed_error *error)
{
    uint8_t *trial = NULL;

    pages->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    pages->count = 0;

    /* macOS allows nothing in the lowest 4 GiB, nor in some ranges above them. */
    for (pages->base = LOWEST_BASE; pages->base; pages->base *= 16)
        if ((trial = map_at(pages->base, pages->page_bytes)))
            break;
    if (!trial)
        return FAIL(error, PROBED_ERROR_SYSTEM, "found no free addresses for a block's memory");
    munmap(trial, pages->page_bytes);
    return true;
}

void pages_stop(struct pages *pages)
{
    while (pages->count > 0)
        munmap(pages->mapped[--pages->count], pages->page_bytes);
}

static uint64_t fill_word(const struct pages *pages, enum fill fill, size_t index, uint64_t random)
{
    switch (fill) {
    case FILL_NUMBERS:
        return 0x3ff000003f800000 | (random & 0x000fffff007fffff);
    case FILL_BYTES:
        for (unsigned shift = 0; shift < 64; shift += 8)
            random |= (uint64_t)((random >> shift & 0xff) == 0) << shift;
        return random;
    case FILL_SHORTS:
        return random & 0x00ff00ff00ff00ff;
    case FILL_INTS:
        return random & 0x000000ff000000ff;
    case FILL_POINTERS: /* neighbours differ, so that pointers from two of them do not alias */
        return pages->base + index * 5 % 61 * LINE_BYTES;
    default:
        return 0x0000000100000001;
    }
}

void pages_choose_fill(struct pages *pages, enum fill fill)
{
    uint64_t state = 0;

    pages_stop(pages);
    for (size_t at = 0; at < sizeof pages->pattern; at += sizeof(uint64_t)) {
        uint64_t word = fill_word(pages, fill, at / sizeof word, random_next(&state));

        memcpy(pages->pattern + at, &word, sizeof word);
    }
}

uint8_t *pages_open(struct pages *pages, uintptr_t address)
{
    uintptr_t start = address & ~(pages->page_bytes - 1);

    for (uint8_t **page = pages->mapped; page < pages->mapped + pages->count; page++)
        if ((uintptr_t)*page == start)
            return mprotect(*page, pages->page_bytes, PROT_READ | PROT_WRITE) == 0 ? *page : NULL;

    uint8_t *page = start && pages->count < PAGES_MAX ? map_at(start, pages->page_bytes) : NULL;
    if (page) {
        pages_fill(pages, page, pages->page_bytes);
        pages->mapped[pages->count++] = page;
    }
    return page;
}

void pages_close(const struct pages *pages, uint8_t *page)
{
    mprotect(page, pages->page_bytes, PROT_NONE);
}

void pages_open_all(const struct pages *pages)
{
    for (size_t i = 0; i < pages->count; i++)
        mprotect(pages->mapped[i], pages->page_bytes, PROT_READ | PROT_WRITE);
}

static const uint8_t *pattern_for(const struct pages *pages, const uint8_t *line)
{
    return pages->pattern + (uintptr_t)line % PAGES_PATTERN_BYTES;
}

void pages_fill(const struct pages *pages, uint8_t *start, size_t size)
{
    for (uint8_t *line = start; line < start + size; line += LINE_BYTES)
        memcpy(line, pattern_for(pages, line), LINE_BYTES);
}

bool pages_line_is_dirty(const struct pages *pages, const uint8_t *line)
{
    return memcmp(line, pattern_for(pages, line), LINE_BYTES) != 0;
}
