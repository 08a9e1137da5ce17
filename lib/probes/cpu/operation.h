/*
 * Operations: what an instruction does, whatever the ISA. Each has the operands that its kernels
 * start from, and a model of one step. `x` is the chain; `a` and `b` stay the same.
 */
#pragma once

#include "lib/probes/cpu/op.h"

struct integer_step {
    uint64_t x, a;
    unsigned bits;
};

struct real_step {
    double x, a, b;
    bool single; /* f32 */
};

/* One chain's register, and all that it can reach. */
struct whole_step {
    const struct cpu_op *op;
    struct op_state *state;
    size_t chain;
    uint8_t *x;
};

struct operation {
    const char *name; /* in keys */
    enum { ONLY_NEITHER, ONLY_LATENCY, ONLY_THROUGHPUT } only;
    bool multiply_add;    /* does two operations for each lane of its inputs, so can set a peak */
    bool irregular;       /* done in microcode or by the memory system, so its cost never repeats */
    unsigned issue_slots; /* if not 0, it measures issue width, and a step takes so many slots */
    bool peak_only;       /* stands in for a missing FMA, and has no keys of its own */

    /* Models of one lane, with their operands. For 32-bit lanes, the integers' high halves. */
    uint64_t (*integer)(struct integer_step step);
    uint64_t integer_x, integer_a;
    double (*real)(struct real_step step);
    double real_x, real_a, real_b;

    /* For operations that cross lanes or touch memory. `seed` runs after the operands are set. */
    void (*whole)(struct whole_step step);
    void (*seed)(const struct cpu_op *op, struct op_state *state);
};

/* clang-format off */
extern const struct operation
    /* operations_lane.c */
    op_add, op_and, op_or, op_xor, op_shl, op_shr, op_sar, op_shl_var, op_rotate, op_mul, op_mulh,
    op_div, op_popcnt, op_clz, op_select, op_deposit, op_extract, op_fma, op_fma_acc, op_mul_add,
    op_sqrt, op_min, op_max, op_cvt_int, op_cvt_narrow, op_mul_denormal, op_nop, op_mix,
    op_spin_hint, op_indirect_call,
    /* operations_whole.c */
    op_load, op_store, op_chase_pointer, op_chase_index, op_store_forward, op_atomic_add,
    op_atomic_cas, op_gather, op_shuffle, op_permute, op_permute_bytes, op_cvt, op_dot;
/* clang-format on */

void operation_seed(const struct cpu_op *op, struct op_state *state);

/* Applies one step to state->results[chain]. */
void operation_step(const struct cpu_op *op, struct op_state *state, size_t chain);
