/*
 * For an architecture with no table: add, mul and shl in C. The empty assembly after each step
 * hides the value from the compiler, which would otherwise merge steps or turn a multiply into
 * shifts and adds.
 */
#include <string.h>

#include "lib/probes/cpu/operation.h"

enum { CHAINS = 6 }; /* few enough to stay in registers anywhere */

#define STEP(x, expression) \
    (x) = (expression);     \
    __asm__ volatile("" : "+r"(x));

/* clang-format off */
#define FIVE_TIMES(code) code code code code code
#define LATENCY_BODY(step) FIVE_TIMES(FIVE_TIMES(step(x[0])))
#define ROUND(step) step(x[0]) step(x[1]) step(x[2]) step(x[3]) step(x[4]) step(x[5])
#define THROUGHPUT_BODY(step) FIVE_TIMES(ROUND(step) ROUND(step) ROUND(step) ROUND(step)) ROUND(step)

_Static_assert(LATENCY_STEPS == 25 && THROUGHPUT_STEPS == 21, "the bodies above spell these out");

#define KERNEL(symbol, body) \
    static void symbol(void *context, uint64_t trips) \
    { \
        struct op_state *state = context; \
        uint64_t a = lane_get_bits(LANE_i64, state->a, 0); \
        uint64_t x[CHAINS]; \
        \
        (void)a; \
        _Pragma("GCC unroll 6") for (size_t i = 0; i < CHAINS; i++) \
            memcpy(&x[i], __builtin_assume_aligned(state->seeds[i], 8), sizeof x[i]); \
        while (trips--) { \
            body \
        } \
        _Pragma("GCC unroll 6") for (size_t i = 0; i < CHAINS; i++) \
            memcpy(__builtin_assume_aligned(state->results[i], 8), &x[i], sizeof x[i]); \
    }

#define ADD(x) STEP(x, (x) + a)
#define MUL(x) STEP(x, (x) * a)
#define SHL(x) STEP(x, (x) << 1)
#define OPS(X) X(add, ADD) X(mul, MUL) X(shl, SHL)

#define OP_KERNELS(operation, step) \
    KERNEL(op_##operation##_latency, LATENCY_BODY(step)) \
    KERNEL(op_##operation##_throughput, THROUGHPUT_BODY(step))
#define OP_ROW(operation, step) \
    {&op_##operation, LANE_i64, WIDTH_SCALAR, CHAINS, 0, \
     {op_##operation##_latency, op_##operation##_throughput}, "op_" #operation, NULL},

OPS(OP_KERNELS)

static const struct cpu_op ops[] = {OPS(OP_ROW)};
/* clang-format on */

static uint64_t detect(void)
{
    return 1;
}

const struct op_set op_set = {
    .name = "portable", .feature_count = 1, .detect = detect, .ops = ops, .op_count = COUNT(ops)};
