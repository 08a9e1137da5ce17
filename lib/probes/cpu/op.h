/*
 * An op is one instruction at one type and width: a row in an ISA's table (ops/). Each row yields
 * two kernels, which run the instruction in one dependent chain and in many independent ones. They
 * load their registers from a op_state and store them back, so that the result can be checked
 * against the operation's model in C (operation.h).
 *
 * Calls go one way: check.h and lookup.h, operation.h, this file, lane.h. With ops/, they need only
 * libc, so they cross-build alone.
 */
#pragma once

#include "lib/probes/cpu/lane.h"

enum shape { SHAPE_LATENCY, SHAPE_THROUGHPUT, SHAPE_COUNT };

/*
 * Steps of each chain in one trip. Odd, so that an operation that undoes itself leaves a trace;
 * under 32, so that a shift does. The wide kernels then hide their loop branch and still fit a
 * micro-op cache.
 */
#define LATENCY_STEPS 25
#define THROUGHPUT_STEPS 21

/*
 * With its branch, the loop of no-ops divides evenly among 3 to 6, 8, 10 or 12 issue slots. A loop
 * twice as long runs at an unsteady rate on an idle Ice Lake.
 */
#define NOP_STEPS 119

/* Offsets into op_state, as the assembler needs them. */
#define STATE_A 0
#define STATE_B 256
#define STATE_SPARE 512
#define STATE_MEMORY 1024
#define STATE_SEEDS 8192
#define STATE_RESULTS 14336
#define REGISTER_BYTES 256 /* the widest SVE vector; each register has a slot of this size */

enum { CHAINS_MAX = 24, OP_NAME_SIZE = 40 };

struct op_state {
    _Alignas(REGISTER_BYTES) uint8_t a[REGISTER_BYTES]; /* operands that stay the same */
    uint8_t b[REGISTER_BYTES];
    uint8_t spare[STATE_MEMORY - STATE_SPARE]; /* the kernel's own */
    uint8_t memory[STATE_SEEDS - STATE_MEMORY];
    uint8_t seeds[CHAINS_MAX][REGISTER_BYTES];
    uint8_t results[CHAINS_MAX][REGISTER_BYTES];
};

_Static_assert(offsetof(struct op_state, results) == STATE_RESULTS, "the offsets match");

enum { WIDTH_SCALAR = 0, WIDTH_SCALABLE = -1 };

struct cpu_op {
    const struct operation *operation;
    enum lane lane;
    int width_bytes;
    unsigned chains;  /* in the throughput kernel */
    unsigned feature; /* that it needs: an index into op_set.features */
    void (*kernels[SHAPE_COUNT])(void *state, uint64_t trips); /* at least one trip */
    const char *symbol; /* of the kernels, less "_latency" or "_throughput" */
    const char *text;   /* of one step; NULL for kernels written in C */
};

struct op_set {
    const char *name;
    const char *const *features; /* the first is the baseline, and has no name */
    size_t feature_count;
    uint64_t (*detect)(void);       /* a bit for each feature that both CPU and OS enable */
    size_t (*scalable_bytes)(void); /* called only if a scalable op is usable */
    bool (*hides_siblings)(void);   /* whether a core may have threads that the OS omits; or NULL */
    void (*dense)(void *unused, uint64_t trips); /* for struct calibration; or NULL */
    const struct cpu_op *ops; /* of two usable rows with one name, the first is measured */
    size_t op_count;
};

/* The one that this build is for. */
extern const struct op_set op_set;

bool cpu_has(unsigned feature);

/* Whether the CPU has a feature, by the name that it has in keys. */
bool cpu_has_named(const char *feature);

size_t op_bytes(const struct cpu_op *op);
size_t op_lanes(const struct cpu_op *op);

/* Uninitialised. Release the result with free(). */
struct op_state *op_states_new(size_t count);
