/* Usage: copy BYTES. Prints memcpy's best seconds: into touched memory, fresh, and then read. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/base.h"
#include "lib/base/clock.h"

enum use { TOUCHED, FRESH, THEN_READ, USE_COUNT };

/* Page faults make fresh memory far slower. */
static const int turns[USE_COUNT] = {[TOUCHED] = 12, [FRESH] = 2, [THEN_READ] = 5};

static uint64_t *map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED) {
        perror("copy: mmap");
        exit(EXIT_FAILURE);
    }
    return memory;
}

static uint64_t sum(const uint64_t *words, size_t bytes)
{
    uint64_t total = 0;

    for (size_t i = 0; i < bytes / sizeof *words; i++)
        total += words[i];
    return total;
}

static double best_s(enum use use, const uint64_t *from, uint64_t *touched, size_t bytes)
{
    /* So that the compiler calls glibc's, and assumes nothing of the result. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    uint64_t expected = sum(from, bytes);
    double best = INFINITY;

    for (int turn = 0; turn < turns[use]; turn++) {
        uint64_t *to = use == FRESH ? map(bytes) : touched;
        double start = clock_monotonic();

        copy(to, from, bytes);
        volatile uint64_t total = use == THEN_READ ? sum(to, bytes) : expected;
        best = fmin(best, clock_monotonic() - start);
        if (total != expected || (use == FRESH && munmap(to, bytes) != 0)) {
            fputs("copy: the copy went wrong\n", stderr);
            exit(EXIT_FAILURE);
        }
    }
    return best;
}

int main(int argc, char **argv)
{
    size_t bytes = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    uint64_t *from = map(bytes);
    uint64_t *touched = memset(map(bytes), 0, bytes);

    for (size_t i = 0; i < bytes / sizeof *from; i++)
        from[i] = i;
    for (enum use use = 0; use < USE_COUNT; use++)
        printf("%.9f\n", best_s(use, from, touched, bytes));
    return EXIT_SUCCESS;
}
