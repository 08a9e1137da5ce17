/* Apple AMX's modes. The encodings are those documented by Peter Cawley's corsix/amx. */
#include "lib/base/text.h"
#include "lib/probes/matrix/units/aarch64/units.h"

enum { Z_BYTES = 4096 };

#define BIT(n) (UINT64_C(1) << (n))
#define VECTOR BIT(63)
#define WIDE_Z BIT(62)
#define NARROW_INPUTS (BIT(61) | BIT(60))
#define WIDTH(code) ((uint64_t)(code) << 42)
#define BYTE_PRODUCT ((uint64_t)8 << 47)

/* clang-format off */
static const struct alu {
    const char *name;
    uint64_t operand;
    unsigned ops_per_cell, expected, vectors;
} alus[] = {
    {"x*y+z",    0,                 2, 6 * MATRIX_STEPS, 1},
    {"x*y",      BIT(27),           1, 6,                1},
    {"x+z",      BIT(28),           1, 2 * MATRIX_STEPS, 1},
    {"y+z",      BIT(29),           1, 3 * MATRIX_STEPS, 1},
    {"x*y+z_x2", BIT(31),           2, 6 * MATRIX_STEPS, 2}, /* from M2 */
    {"x*y+z_x4", BIT(31) | BIT(25), 2, 6 * MATRIX_STEPS, 4},
};

/* Sets of rows of the table above. */
enum { PLAIN = 0x01, SKIPPING = 0x0f, REPEATING = 0x31 };

/* The mask has the bits of the Z row that choose an independent accumulator. bf16 is from M2. */
static const struct shape {
    const char *name;
    enum amx_op op;
    enum lane input, sum;
    uint64_t operand;
    unsigned cells, row_mask, alus;
} shapes[] = {
    {"fma16_mat", AMX_FMA16,  LANE_f16,  LANE_f16,  0,                        1024, 0x01, SKIPPING},
    {"fma16_mat", AMX_FMA16,  LANE_f16,  LANE_f32,  WIDE_Z,                   1024, 0x00, SKIPPING},
    {"fma32_mat", AMX_FMA32,  LANE_f32,  LANE_f32,  0,                        256,  0x03, SKIPPING},
    {"fma32_mat", AMX_FMA32,  LANE_f16,  LANE_f32,  NARROW_INPUTS,            256,  0x03, SKIPPING},
    {"fma64_mat", AMX_FMA64,  LANE_f64,  LANE_f64,  0,                        64,   0x07, SKIPPING},
    {"fma16_vec", AMX_FMA16,  LANE_f16,  LANE_f16,  VECTOR,                   32,   0x3f, SKIPPING},
    {"fma32_vec", AMX_FMA32,  LANE_f32,  LANE_f32,  VECTOR,                   16,   0x3f, SKIPPING},
    {"fma32_vec", AMX_FMA32,  LANE_f16,  LANE_f32,  VECTOR | NARROW_INPUTS,   16,   0x3f, SKIPPING},
    {"fma64_vec", AMX_FMA64,  LANE_f64,  LANE_f64,  VECTOR,                   8,    0x3f, SKIPPING},
    {"mac16_mat", AMX_MAC16,  LANE_i16,  LANE_i16,  0,                        1024, 0x01, SKIPPING},
    {"mac16_mat", AMX_MAC16,  LANE_i8,   LANE_i16,  NARROW_INPUTS,            1024, 0x01, SKIPPING},
    {"mac16_mat", AMX_MAC16,  LANE_i16,  LANE_i32,  WIDE_Z,                   1024, 0x00, SKIPPING},
    {"mac16_mat", AMX_MAC16,  LANE_i8,   LANE_i32,  WIDE_Z | NARROW_INPUTS,   1024, 0x00, SKIPPING},
    {"mac16_vec", AMX_MAC16,  LANE_i16,  LANE_i16,  VECTOR,                   32,   0x3f, SKIPPING},
    {"mac16_vec", AMX_MAC16,  LANE_i8,   LANE_i16,  VECTOR | NARROW_INPUTS,   32,   0x3f, SKIPPING},
    {"matfp",     AMX_MATFP,  LANE_bf16, LANE_bf16, WIDTH(0),                 1024, 0x01, PLAIN},
    {"matfp",     AMX_MATFP,  LANE_bf16, LANE_f32,  WIDTH(1),                 1024, 0x00, PLAIN},
    {"matfp",     AMX_MATFP,  LANE_f16,  LANE_f16,  WIDTH(2),                 1024, 0x01, PLAIN},
    {"matfp",     AMX_MATFP,  LANE_f16,  LANE_f32,  WIDTH(3),                 1024, 0x00, PLAIN},
    {"matfp",     AMX_MATFP,  LANE_f32,  LANE_f32,  WIDTH(4),                 256,  0x03, PLAIN},
    {"matfp",     AMX_MATFP,  LANE_f64,  LANE_f64,  WIDTH(7),                 64,   0x07, PLAIN},
    {"vecfp",     AMX_VECFP,  LANE_bf16, LANE_bf16, WIDTH(0),                 32,   0x3f, REPEATING},
    {"vecfp",     AMX_VECFP,  LANE_bf16, LANE_f32,  WIDTH(1),                 32,   0x3e, REPEATING},
    {"vecfp",     AMX_VECFP,  LANE_f16,  LANE_f16,  WIDTH(2),                 32,   0x3f, REPEATING},
    {"vecfp",     AMX_VECFP,  LANE_f16,  LANE_f32,  WIDTH(3),                 32,   0x3e, REPEATING},
    {"vecfp",     AMX_VECFP,  LANE_f32,  LANE_f32,  WIDTH(4),                 16,   0x3f, REPEATING},
    {"vecfp",     AMX_VECFP,  LANE_f64,  LANE_f64,  WIDTH(7),                 8,    0x3f, REPEATING},
    {"matint",    AMX_MATINT, LANE_i8,   LANE_i16,  BYTE_PRODUCT | WIDTH(9),  2048, 0x00, PLAIN},
    {"matint",    AMX_MATINT, LANE_i8,   LANE_i32,  BYTE_PRODUCT | WIDTH(10), 1024, 0x00, PLAIN},
    {"matint",    AMX_MATINT, LANE_i16,  LANE_i16,  WIDTH(2),                 1024, 0x01, PLAIN},
    {"matint",    AMX_MATINT, LANE_i16,  LANE_i32,  WIDTH(3),                 1024, 0x00, PLAIN},
    {"vecint",    AMX_VECINT, LANE_i8,   LANE_i16,  WIDTH(11),                64,   0x3e, REPEATING},
    {"vecint",    AMX_VECINT, LANE_i8,   LANE_i32,  WIDTH(10),                64,   0x3c, REPEATING},
    {"vecint",    AMX_VECINT, LANE_i16,  LANE_i16,  WIDTH(2),                 32,   0x3f, REPEATING},
    {"vecint",    AMX_VECINT, LANE_i16,  LANE_i32,  WIDTH(3),                 32,   0x3e, REPEATING},
};
/* clang-format on */

static struct mode combine(const struct shape *shape, const struct alu *alu)
{
    /* Repeats land 64 / vectors rows apart, which takes the mask's top bits. */
    unsigned row_mask = shape->row_mask & (64 / alu->vectors - 1);
    unsigned accumulators = 1U << __builtin_popcount(row_mask);
    struct mode mode = {.input = shape->input,
                        .sum = shape->sum,
                        .ops = shape->cells * alu->vectors * alu->ops_per_cell,
                        .cells = shape->cells * alu->vectors,
                        .expected = alu->expected,
                        .accumulators = accumulators,
                        .accumulator_bytes = Z_BYTES / accumulators,
                        .multiply_add = alu->ops_per_cell == 2,
                        .instruction = shape->op,
                        .row_mask = row_mask,
                        .operand = shape->operand | alu->operand};

    text_format(mode.name, sizeof mode.name, "%s_%s%s_%s", shape->name,
                lane_types[shape->input].name, lane_types[shape->sum].name, alu->name);
    return mode;
}

size_t apple_amx_list_modes(struct mode modes[MODES_MAX])
{
    size_t count = 0;

    for (size_t shape = 0; shape < COUNT(shapes); shape++)
        for (size_t alu = 0; alu < COUNT(alus) && count < MODES_MAX; alu++)
            if (shapes[shape].alus >> alu & 1)
                modes[count++] = combine(&shapes[shape], &alus[alu]);
    return count;
}
