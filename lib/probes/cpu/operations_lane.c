/*
 * Operations that work on each lane alone. Operands are chosen so that a chain neither overflows
 * nor decays to a value that the hardware has a short cut for.
 */
#include <float.h>
#include <math.h>

#include "lib/probes/cpu/operation.h"

#define MIXED_X UINT64_C(0xb7e151638aed2a6b)
#define MIXED_A UINT64_C(0x9e3779b97f4a7c15)

/* Just above 1, with a busy mantissa. A million steps by it change a value about threefold. */
#define NEAR_ONE 1.0000010728836059

#define INTEGER(name, expression)                         \
    static uint64_t integer_##name(struct integer_step s) \
    {                                                     \
        return expression;                                \
    }
#define REAL(name, expression)                    \
    static double real_##name(struct real_step s) \
    {                                             \
        return expression;                        \
    }

static uint64_t high_product(struct integer_step s)
{
    uint64_t low = (s.x & UINT32_MAX) * (s.a & UINT32_MAX) >> 32;
    uint64_t middle = (s.x >> 32) * (s.a & UINT32_MAX) + low;
    uint64_t carry = (s.x & UINT32_MAX) * (s.a >> 32) + (middle & UINT32_MAX);

    return s.bits == 32 ? low : (s.x >> 32) * (s.a >> 32) + (middle >> 32) + (carry >> 32);
}

/* Moves bits between the low end of a word and the places that the mask `a` marks. */
static uint64_t move_bits(struct integer_step s, bool deposit)
{
    uint64_t result = 0;

    for (unsigned marked = 0, packed = 0; marked < s.bits; marked++) {
        if (s.a >> marked & 1) {
            result |= deposit ? (s.x >> packed & 1) << marked : (s.x >> marked & 1) << packed;
            packed++;
        }
    }
    return result;
}

/* Through memory, or the compiler could fuse it with the add that follows. */
static double rounded_product(struct real_step s)
{
    volatile double product = s.single ? (float)(s.x * s.a) : s.x * s.a;

    return product;
}

static double fused(struct real_step s, double x, double y, double z)
{
    return s.single ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
}

/* clang-format off */
INTEGER(same, s.x)
INTEGER(add, s.x + s.a)
INTEGER(add_thrice, s.x + 3 * s.a)
INTEGER(and, s.x & s.a)
INTEGER(or, s.x | s.a)
INTEGER(xor, s.x ^ s.a)
INTEGER(shl, s.x << 1)
INTEGER(shr, s.x >> 1)
INTEGER(sar, s.x >> 1 | (s.x & UINT64_C(1) << (s.bits - 1)))
INTEGER(rotate, s.x >> 5 | s.x << (s.bits - 5))
INTEGER(mul, s.x * s.a)
INTEGER(div, s.a / s.x)
INTEGER(popcnt, (uint64_t)__builtin_popcountll(s.x))
INTEGER(clz, s.x ? (uint64_t)__builtin_clzll(s.x) - (64 - s.bits) : s.bits)
INTEGER(select, s.a)
INTEGER(deposit, move_bits(s, true))
INTEGER(extract, move_bits(s, false))

REAL(add, s.x + s.a)
REAL(mul, s.x * s.a)
REAL(div, s.x / s.a)
REAL(fma, fused(s, s.x, s.a, s.x))
REAL(fma_acc, fused(s, s.a, s.b, s.x))
REAL(mul_add, rounded_product(s) + s.b)
REAL(sqrt, sqrt(s.x))
REAL(min, fmin(s.x, s.a))
REAL(max, fmax(s.x, s.a))
REAL(cvt_int, trunc(s.x))
REAL(cvt_narrow, (float)s.x)
/* clang-format on */

static void seed_shift_count(const struct cpu_op *op, struct op_state *state)
{
    lane_set_bits(op->lane, state->a, 0, 1);
}

/* The divisor starts near the root of the dividend, so each quotient has half its bits too. */
static void seed_divisor(const struct cpu_op *op, struct op_state *state)
{
    for (size_t chain = 0; !lane_types[op->lane].real && chain < CHAINS_MAX; chain++)
        lane_set_bits(op->lane, state->seeds[chain], 0,
                      (MIXED_X >> (64 - 4 * lane_types[op->lane].bytes)) + chain);
}

static void seed_denormal(const struct cpu_op *op, struct op_state *state)
{
    for (size_t chain = 0; chain < CHAINS_MAX; chain++)
        lane_set_real(op->lane, state->seeds[chain], 0,
                      (op->lane == LANE_f32 ? FLT_MIN : DBL_MIN) / 5);
}

#define MIXED(model) .integer = (model), .integer_x = MIXED_X, .integer_a = MIXED_A
#define REALS(model, x, a, b) .real = (model), .real_x = (x), .real_a = (a), .real_b = (b)

/* Nearly all ones: the chain then shrinks slowly, and a mask has much to do. */
#define DENSE(model) \
    .integer = (model), .integer_x = MIXED_X, .integer_a = UINT64_C(0xfffffffefffffffe)

/* clang-format off */
const struct operation
    op_add = {.name = "add", MIXED(integer_add), REALS(real_add, 1, 0.37, 0)},
    op_and = {.name = "and", MIXED(integer_and)},
    op_or = {.name = "or", MIXED(integer_or)},
    op_xor = {.name = "xor", MIXED(integer_xor)},
    op_shl = {.name = "shl", MIXED(integer_shl)},
    op_shr = {.name = "shr", MIXED(integer_shr)},
    op_sar = {.name = "sar", MIXED(integer_sar)},
    op_shl_var = {.name = "shl_var", MIXED(integer_shl), .seed = seed_shift_count},
    op_rotate = {.name = "rotate", MIXED(integer_rotate)},
    op_mul = {.name = "mul", MIXED(integer_mul), REALS(real_mul, 1.3, NEAR_ONE, 0)},
    op_mulh = {.name = "mulh", DENSE(high_product)},
    op_div = {.name = "div", MIXED(integer_div), REALS(real_div, 1.3, NEAR_ONE, 0), .seed = seed_divisor},
    op_popcnt = {.name = "popcnt", MIXED(integer_popcnt)},
    op_clz = {.name = "clz", MIXED(integer_clz)},
    op_select = {.name = "select", MIXED(integer_select)},
    op_deposit = {.name = "deposit", DENSE(integer_deposit)},
    op_extract = {.name = "extract", DENSE(integer_extract)},

    /* x += x * a, so that the chain runs through a factor; fma_acc's runs through the addend. */
    op_fma = {.name = "fma", REALS(real_fma, 1.3, NEAR_ONE - 1, 0), .multiply_add = true},
    op_fma_acc = {.name = "fma_acc", REALS(real_fma_acc, 32, 2, 0.5), .multiply_add = true},
    op_mul_add = {.name = "mul_add", REALS(real_mul_add, 1.3, 0.999, 0.37), .multiply_add = true, .peak_only = true},

    /* From below, roots stop one step short of 1, where the mantissa is all ones. */
    op_sqrt = {.name = "sqrt", REALS(real_sqrt, 0.3, 0, 0)},
    op_min = {.name = "min", REALS(real_min, 1.3, 0.7, 0)},
    op_max = {.name = "max", REALS(real_max, 1.3, 7.7, 0)},
    op_cvt_int = {.name = "cvt_int", REALS(real_cvt_int, 1234.7, 0, 0)},
    op_cvt_narrow = {.name = "cvt_narrow", REALS(real_cvt_narrow, 1.3, 0, 0)},
    op_mul_denormal = {.name = "mul_denormal", .irregular = true, .only = ONLY_THROUGHPUT, REALS(real_mul, 1, 1, 0), .seed = seed_denormal},

    op_nop = {.name = "nop", .only = ONLY_THROUGHPUT, .issue_slots = 1, MIXED(integer_same)},

    /* Three adds, two loads and two vector operations: no kind of unit runs out before the slots. */
    op_mix = {.name = "mix", .only = ONLY_THROUGHPUT, .issue_slots = 7, MIXED(integer_add_thrice)},
    op_spin_hint = {.name = "spin_hint", .irregular = true, .only = ONLY_LATENCY, MIXED(integer_same)},
    op_indirect_call = {.name = "indirect_call", .only = ONLY_LATENCY, MIXED(integer_add)};
/* clang-format on */
