#include "lib/learn/vocabulary.h"

const uint32_t pointer_registers = 0xffff,
               value_registers = 0x1ff80000; /* x0 to x15, and x19 to x28 */
const uint32_t mask_registers = 0xff;

/* Loads and stores have an offset here. The emitter gives them an index where a loop wants one. */
/* clang-format off */
static const struct words integer[] = {
    {20, "add x, x, x|add w, w, w|sub x, x, x|sub w, w, w"},
    {8, "add x, x, #|sub w, w, #|and w, w, #"},
    {12, "and w, w, w|orr w, w, w|eor x, x, x|eor w, w, w"},
    {10, "lsl w, w|lsr w, w|lsr x, x|asr w, w|ubfx |ror x"},
    {8, "mul w, w|mul x, x|madd x|madd w|smull x|umulh "},
    {6, "cmp w, |cmp x, |tst w|subs x, x, x"},
    {5, "csel |csinc |cset "},
    {3, "sxtw |sxth |rev x|clz x|mov w, #|movk "},
    {0, NULL}};
static const struct words integer_loads[] = {
    {8, "ldr x, [x, #imm]|ldr w, [x, #imm]"}, {4, "ldrb w, [x, #imm]|ldrh w, [x, #imm]"},
    {2, "ldp x, x, [x, #imm]"}, {0, NULL}};
static const struct words integer_stores[] = {
    {8, "str x, [x, #imm]|str w, [x, #imm]"}, {4, "strb w, [x, #imm]|strh w, [x, #imm]"},
    {2, "stp x, x, [x, #imm]"}, {0, NULL}};
static const struct words integer_copies[] = {{1, "mov x, x|mov w, w"}, {0, NULL}};

const struct words loop_compares[] = {{1, "cmp x, x"}, {0, NULL}};
const struct words loop_advances[] = {{1, "add x, x, x"}, {0, NULL}};

const struct words straight_operations[] = {
    {6, "mov x, x|mov w, w"}, {3, "mov w, #"}, {4, "add x, x, #|cmp w, |cmp x, "}, {0, NULL}};

static const struct words packed[] = {
    {20, "add v|sub v"}, {8, "and v|orr v|eor v|bsl v"},
    {8, "smin v|umax v|abs v|uabd v|sqadd v|urhadd v|cmeq v"},
    {12, "mul v|mla v|smull v|umlal v|sqrdmulh v|udot v"},
    {10, "shl v|sshr v|ushr v|srshr v|sqshrn v"},
    {14, "zip1 v|uzp2 v|trn1 v|ext v|uxtl v|xtn v|sqxtun v"},
    {3, "addp v|uadalp v|addv |dup v|fmov x, d"},
    {0, NULL}};
static const struct words floats[] = {
    {16, "fadd v|fsub v"}, {14, "fmul v"}, {18, "fmla v|fmls v"}, {8, "zip1 v|uzp2 v|ext v|dup v"},
    {5, "fmax v|fcmgt v|fabs v|bsl v"}, {4, "scvtf v|fcvtzs v|fcvtl v"}, {2, "fdiv v|fsqrt v|faddp v"},
    {0, NULL}};
static const struct words vector_loads[] = {
    {8, "ldr q, [x, #imm]|ldur q"}, {4, "ldp q, q, [x, #imm]"}, {2, "ldr d, [x, #imm]"}, {0, NULL}};
static const struct words vector_stores[] = {
    {8, "str q, [x, #imm]|stur q"}, {4, "stp q, q, [x, #imm]"}, {2, "str d, [x, #imm]"}, {0, NULL}};

static const struct words scalars[] = {
    {16, "fadd s|fadd d|fsub d"}, {14, "fmul s|fmul d"}, {14, "fmadd s|fmadd d"},
    {4, "fmax s|fabs d|fcmp d|fcsel d|scvtf d|fcvt d"}, {2, "fdiv d|fsqrt s"}, {0, NULL}};
static const struct words scalar_loads[] = {{1, "ldr s, [x, #imm]|ldr d, [x, #imm]"}, {0, NULL}};
static const struct words scalar_stores[] = {{1, "str s, [x, #imm]|str d, [x, #imm]"}, {0, NULL}};
static const struct words copies[] = {{1, "mov v.16b, v.16b"}, {0, NULL}};

const struct style styles[] = {
    {35, 0, 1, "", integer, integer_loads, integer_stores, integer_copies},
    {30, 16, 2, "", packed, vector_loads, vector_stores, copies},
    {25, 16, 4, "", floats, vector_loads, vector_stores, copies},
    {10, 16, 4, "", scalars, scalar_loads, scalar_stores, copies},
    {.weight = 0}};
/* clang-format on */
