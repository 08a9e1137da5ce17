/*
 * A form is one instruction at one type and width: a row in an ISA's table (isa/). Each row yields
 * two kernels, which run the instruction in one dependent chain and in many independent ones. They
 * load their registers from a form_state and store them back, so that the result can be checked
 * against the operation's model in C (operation.h).
 *
 * Calls go one way: check.h and lookup.h, operation.h, this file, lane.h. With isa/, they need only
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

/* Offsets into form_state, as the assembler needs them. */
#define STATE_A 0
#define STATE_B 256
#define STATE_SPARE 512
#define STATE_MEMORY 1024
#define STATE_SEEDS 8192
#define STATE_RESULTS 14336
#define REGISTER_BYTES 256 /* the widest SVE vector; each register has a slot of this size */

enum { CHAINS_MAX = 24, FORM_NAME_SIZE = 40 };

struct form_state {
    _Alignas(REGISTER_BYTES) uint8_t a[REGISTER_BYTES]; /* operands that stay the same */
    uint8_t b[REGISTER_BYTES];
    uint8_t spare[STATE_MEMORY - STATE_SPARE]; /* the kernel's own */
    uint8_t memory[STATE_SEEDS - STATE_MEMORY];
    uint8_t seeds[CHAINS_MAX][REGISTER_BYTES];
    uint8_t results[CHAINS_MAX][REGISTER_BYTES];
};

_Static_assert(offsetof(struct form_state, results) == STATE_RESULTS, "the offsets match");

enum { WIDTH_SCALAR = 0, WIDTH_SCALABLE = -1 };

struct form {
    const struct operation *operation;
    enum lane lane;
    int width_bytes;
    unsigned chains;  /* in the throughput kernel */
    unsigned feature; /* that it needs: an index into isa.features */
    void (*kernels[SHAPE_COUNT])(void *state, uint64_t trips); /* at least one trip */
    const char *symbol; /* of the kernels, less "_latency" or "_throughput" */
    const char *text;   /* of one step; NULL for kernels written in C */
};

struct isa {
    const char *name;
    const char *const *features; /* the first is the baseline, and has no name */
    size_t feature_count;
    uint64_t (*detect)(void);       /* a bit for each feature that both CPU and OS enable */
    size_t (*scalable_bytes)(void); /* called only if a scalable form is usable */
    bool (*hides_siblings)(void);   /* whether a core may have threads that the OS omits; or NULL */
    void (*dense)(void *unused, uint64_t trips); /* for struct calibration; or NULL */
    const struct form *forms; /* of two usable rows with one name, the first is measured */
    size_t form_count;
};

/* The one that this build is for. */
extern const struct isa isa;

bool isa_has(unsigned feature);

/* Whether the CPU has a feature, by the name that it has in keys. */
bool isa_has_named(const char *feature);

size_t form_bytes(const struct form *form);
size_t form_lanes(const struct form *form);

/* Uninitialised. Release the result with free(). */
struct form_state *form_states_new(size_t count);
