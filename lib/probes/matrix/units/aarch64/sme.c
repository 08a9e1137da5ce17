/*
 * Arm SME's outer products. Instructions are spelled as words, so that any assembler takes them and
 * no compiler is tempted into SVE, which Apple's cores have only in streaming mode.
 */
#include "lib/base/text.h"
#include "lib/host/cpu_flags.h"
#include "lib/probes/matrix/units/aarch64/units.h"

/* clang-format off */
/* The instruction, its types, its word with z0 and z1 as inputs, and the feature that it needs. */
#define FORMS(X) \
    X(fmopa,  f32,  f32, 0x80810000, "smef32f32") \
    X(fmopa,  f64,  f64, 0x80c10000, "smef64f64") \
    X(fmopa,  f16,  f32, 0x81a10000, "smef16f32") \
    X(bfmopa, bf16, f32, 0x81810000, "smeb16f32") \
    X(smopa,  i8,   i32, 0xa0810000, "smei8i32") \
    X(smopa,  i16,  i64, 0xa0c10000, "smei16i64") \
    X(smopa,  i16,  i32, 0xa0810008, "sme2")

/* Streaming mode wipes the vector registers both ways, so it is all one statement. */
#define RUN(word, tiles) \
    __asm__ volatile(".inst 0xd503477f\n" /* smstart, which also zeroes ZA */ \
                     ".inst 0x2518e3e0\n" /* ptrue p0.b */ \
                     "mov x9, %1\n" \
                     ".inst 0x85804120\n" /* ldr z0, [x9] */ \
                     "mov x9, %2\n" \
                     ".inst 0x85804121\n" /* ldr z1, [x9] */ \
                     "1:\n" \
                     ".rept %c6\n" \
                     ".irp tile, 0, 1, 2, 3, 4, 5, 6, 7\n" \
                     ".if \\tile < %c5\n" \
                     ".inst " #word " + \\tile\n" \
                     ".endif\n" \
                     ".endr\n" \
                     ".endr\n" \
                     "subs %0, %0, #1\n" \
                     "b.ne 1b\n" \
                     "mov x9, %3\n" \
                     "mov x12, #0\n" \
                     "2: .inst 0xe1200120\n" /* str za[w12, 0], [x9] */ \
                     "add x9, x9, %4\n" \
                     "add x12, x12, #1\n" \
                     "cmp x12, %4\n" \
                     "b.ne 2b\n" \
                     ".inst 0xd503467f" /* smstop */ \
                     : "+&r"(trips) \
                     : "r"(workspace->x), "r"(workspace->y), "r"(workspace->z), "r"(bytes), \
                       "i"(tiles), "i"(MATRIX_STEPS) \
                     : "x9", "x12", "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", \
                       "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", \
                       "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", \
                       "v30", "v31")

#define CASE(word, tiles) case tiles: RUN(word, tiles); break;
#define CASES_f32(word) CASE(word, 1) CASE(word, 2) CASE(word, 3) CASE(word, 4)
#define CASES_f64(word) CASES_f32(word) CASE(word, 5) CASE(word, 6) CASE(word, 7) CASE(word, 8)
#define CASES_i32 CASES_f32
#define CASES_i64 CASES_f64

#define KERNEL(instruction, input, sum, word, feature) \
    static void run_##input##_##sum(void *context, uint64_t trips) \
    { \
        struct workspace *workspace = context; \
        uint64_t bytes = vector_bytes(); \
        \
        switch (workspace->accumulators) { \
            CASES_##sum(word) \
        } \
    }
#define ROW(instruction, input, sum, word, feature) \
    {#instruction, LANE_##input, LANE_##sum, feature, run_##input##_##sum},
/* clang-format on */

static uint64_t vector_bytes(void)
{
    register uint64_t x0 __asm__("x0");

    __asm__ volatile(".inst 0x04bf5820" : "=r"(x0)); /* rdsvl x0, #1 */
    return x0;
}

FORMS(KERNEL)

static const struct opcode {
    const char *instruction;
    enum lane input, sum;
    const char *feature;
    kernel_fn *run;
} opcodes[] = {FORMS(ROW)};

/* ZA is a square of bytes, and holds as many tiles as an element has bytes. */
static struct mode describe(const struct opcode *opcode)
{
    unsigned bytes = (unsigned)vector_bytes();
    unsigned sum_bytes = (unsigned)lane_types[opcode->sum].bytes;
    unsigned products = sum_bytes / (unsigned)lane_types[opcode->input].bytes;
    unsigned cells = (bytes / sum_bytes) * (bytes / sum_bytes);
    struct mode mode = {.input = opcode->input,
                        .sum = opcode->sum,
                        .ops = 2 * products * cells,
                        .cells = cells,
                        .expected = 6 * products * MATRIX_STEPS,
                        .accumulators = sum_bytes,
                        .accumulator_bytes = cells * sum_bytes,
                        .multiply_add = true,
                        .instruction = (unsigned)(opcode - opcodes)};

    text_format(mode.name, sizeof mode.name, "%s_%s%s_x*y+z", opcode->instruction,
                lane_types[opcode->input].name, lane_types[opcode->sum].name);
    return mode;
}

static size_t list_modes(struct mode modes[MODES_MAX])
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT(opcodes); i++)
        if (os_cpu_flag(opcodes[i].feature))
            modes[count++] = describe(&opcodes[i]);
    return count;
}

static kernel_fn *prepare(const struct mode *mode, enum spacing spacing,
                          struct workspace *workspace)
{
    (void)spacing;
    (void)workspace;
    return opcodes[mode->instruction].run;
}

static unsigned detect(probed_error *why)
{
    if (!os_cpu_flag("sme"))
        return FAIL(why, PROBED_ERROR_UNAVAILABLE, "the system reports no SME");
    return os_cpu_flag("sme2") ? 2 : 1;
}

const struct unit arm_sme = {.name = "sme",
                             .title = "Arm SME",
                             .family = "sme",
                             .spacings = 1,
                             .detect = detect,
                             .list_modes = list_modes,
                             .prepare = prepare};
