/*
 * A matrix unit: Apple's AMX, Intel's AMX or Arm's SME. Each lists its modes, and makes a kernel
 * that runs one of them over some accumulators. The kernel multiplies twos by threes into zeroed
 * accumulators and stores them, so one rule checks every mode of every unit.
 *
 * This file, units/ and sweep.h need only libc, so they cross-build alone.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/probes/cpu/lane.h"
#include "lib/timing/stopwatch.h"

enum {
    MODES_MAX = 100,
    ACCUMULATORS_MAX = 16,
    MATRIX_STEPS = 16, /* of each accumulator in one trip; the sums stay exact even in bf16 */
    INPUT_BYTES = 1024,
};

/* Which accumulators are used, of those that there are. Only Apple's unit tells the two apart. */
enum spacing { SPACING_NEAR, SPACING_FAR, SPACING_COUNT };

struct mode {
    char name[40];
    enum lane input, sum;
    unsigned ops;          /* of one instruction */
    unsigned cells;        /* that it writes */
    unsigned expected;     /* in each of them after one trip */
    unsigned accumulators; /* that are independent */
    unsigned accumulator_bytes;
    bool multiply_add;

    /* The unit's own. */
    unsigned instruction, row_mask;
    uint64_t operand;
};

/* One thread's memory. */
struct workspace {
    _Alignas(256) uint8_t x[INPUT_BYTES];
    uint8_t y[INPUT_BYTES];
    uint64_t control[ACCUMULATORS_MAX * MATRIX_STEPS]; /* the unit's own */
    uint8_t z[64 * KIB];                               /* SME's largest */
    unsigned accumulators;
};

struct unit {
    const char *name;   /* in keys */
    const char *title;  /* for people */
    const char *family; /* for --sweep */
    unsigned spacings;

    /* Its generation, or 1; 0 if it is absent, with the reason. */
    unsigned (*detect)(probed_error *why);

    /* Those that it may have. Whether it does is for mode_check() to say. */
    size_t (*list_modes)(struct mode modes[MODES_MAX]);

    /* Fills in the workspace's control words, and returns the kernel that takes it. */
    kernel_fn *(*prepare)(const struct mode *mode, enum spacing spacing,
                          struct workspace *workspace);
};

/* Those that this architecture can have, ending with NULL. */
extern const struct unit *const matrix_units[];

/* How many of its accumulators a kernel can use. */
unsigned mode_most_accumulators(const struct mode *mode);

/* A step of the kernel is one instruction. */
struct kernel mode_kernel(const struct unit *unit, const struct mode *mode, unsigned accumulators,
                          enum spacing spacing, struct workspace *workspace);

/* Whether one trip leaves the right value in as many cells as the mode claims, and nothing else. */
bool mode_check(const struct unit *unit, const struct mode *mode, unsigned accumulators,
                enum spacing spacing, struct workspace *workspace);

/* Release the result with free(). */
struct workspace *workspaces_new(size_t count, probed_error *error);
