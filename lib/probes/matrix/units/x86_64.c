/* Intel AMX. Instructions are spelled as bytes, since older assemblers lack some of them. */
#include <cpuid.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/host/cpu_flags.h"
#include "lib/probes/matrix/units/intel_amx.h"

/* Of the eight tiles, the last two hold the inputs. */
enum {
    TILES = 8,
    SUM_TILES = 6,
    TILE_ROWS = 16,
    ROW_BYTES = 64,
    TILE_BYTES = TILE_ROWS * ROW_BYTES
};
enum {
    EDX_BF16 = 1 << 22,
    EDX_TILE = 1 << 24,
    EDX_INT8 = 1 << 25,
    EAX_FP16 = 1 << 21,
    XCR0_TILES = 3 << 17
};

struct tile_config {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
};

/* clang-format off */
#define FOR_TILES(text) ".irp tile, 0, 1, 2, 3, 4, 5\n.if \\tile < %c6\n" text ".endif\n.endr\n"

#define RUN(opcode, tiles) \
    __asm__ volatile(".byte 0xc4, 0xe2, 0x78, 0x49, 0x07\n" /* ldtilecfg [rdi], which zeroes them */ \
                     "mov %3, %%rsi\n" \
                     ".byte 0xc4, 0xe2, 0x7b, 0x4b, 0x34, 0x16\n" /* tileloadd tmm6, [rsi+rdx] */ \
                     "mov %4, %%rsi\n" \
                     ".byte 0xc4, 0xe2, 0x7b, 0x4b, 0x3c, 0x16\n" /* tileloadd tmm7, [rsi+rdx] */ \
                     "1:\n" \
                     ".rept %c7\n" \
                     FOR_TILES(".byte 0xc4, 0xe2, " opcode ", 0xc6 + 8 * \\tile\n") /* tile += tmm6 tmm7 */ \
                     ".endr\n" \
                     "sub $1, %0\n" \
                     "jnz 1b\n" \
                     "mov %5, %%rsi\n" \
                     FOR_TILES(".byte 0xc4, 0xe2, 0x7a, 0x4b, 0x04 + 8 * \\tile, 0x16\n" /* tilestored */ \
                               "add $%c8, %%rsi\n") \
                     ".byte 0xc4, 0xe2, 0x78, 0x49, 0xc0" /* tilerelease */ \
                     : "+&r"(trips) \
                     : "D"(workspace->control), "d"((uint64_t)ROW_BYTES), "r"(workspace->x), \
                       "r"(workspace->y), "r"(workspace->z), "i"(tiles), "i"(MATRIX_STEPS), \
                       "i"(TILE_BYTES) \
                     : "rsi", "cc", "memory")

#define CASE(opcode, tiles) case tiles: RUN(opcode, tiles); break;
#define KERNEL(name, opcode) \
    static void name(void *context, uint64_t trips) \
    { \
        struct workspace *workspace = context; \
        \
        switch (workspace->accumulators) { \
            CASE(opcode, 1) CASE(opcode, 2) CASE(opcode, 3) CASE(opcode, 4) CASE(opcode, 5) CASE(opcode, 6) \
        } \
    }

KERNEL(run_bf16, "0x42, 0x5c")
KERNEL(run_int8, "0x43, 0x5e")
KERNEL(run_fp16, "0x43, 0x5c")

static const struct opcode {
    const char *instruction;
    enum lane input, sum;
    uint32_t edx, eax;
    kernel_fn *run;
} opcodes[] = {
    {"tdpbf16ps", LANE_bf16, LANE_f32, EDX_BF16, 0,        run_bf16},
    {"tdpbssd",   LANE_i8,   LANE_i32, EDX_INT8, 0,        run_int8},
    {"tdpfp16ps", LANE_f16,  LANE_f32, 0,        EAX_FP16, run_fp16},
};
/* clang-format on */

size_t intel_amx_list_modes(const struct intel_amx_system *system, struct mode modes[MODES_MAX])
{
    size_t count = 0;

    for (const struct opcode *opcode = opcodes; opcode < opcodes + COUNT(opcodes); opcode++) {
        unsigned products = ROW_BYTES / (unsigned)lane_types[opcode->input].bytes;
        unsigned cells = TILE_BYTES / (unsigned)lane_types[opcode->sum].bytes;

        if (!(system->leaf_7_edx & opcode->edx) && !(system->leaf_7_1_eax & opcode->eax))
            continue;
        struct mode *mode = &modes[count++];
        *mode = (struct mode){.input = opcode->input,
                              .sum = opcode->sum,
                              .ops = 2 * products * cells,
                              .cells = cells,
                              .expected = 6 * products * MATRIX_STEPS,
                              .accumulators = SUM_TILES,
                              .accumulator_bytes = TILE_BYTES,
                              .multiply_add = true,
                              .instruction = (unsigned)(opcode - opcodes)};
        text_format(mode->name, sizeof mode->name, "%s_%s%s_x*y+z", opcode->instruction,
                    lane_types[opcode->input].name, lane_types[opcode->sum].name);
    }
    return count;
}

bool intel_amx_enable(const struct intel_amx_system *system, probed_error *why)
{
    if (!(system->leaf_7_edx & EDX_TILE))
        return FAIL(why, PROBED_ERROR_UNAVAILABLE, "the CPU has no Intel AMX");
    if ((system->xcr0 & XCR0_TILES) != XCR0_TILES)
        return FAIL(why, PROBED_ERROR_UNAVAILABLE,
                    "the CPU has Intel AMX, but the OS or hypervisor has not enabled it");
    return system->request_tiles() ||
           FAIL_ERRNO(why, "the kernel refused permission to use Intel AMX");
}

static struct intel_amx_system read_system(void)
{
    struct intel_amx_system system = {.request_tiles = os_request_tiles};
    unsigned eax, ebx, ecx, edx;

    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &system.leaf_7_edx) && eax >= 1)
        __get_cpuid_count(7, 1, &system.leaf_7_1_eax, &ebx, &ecx, &edx);
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(system.xcr0), "=d"(edx) : "c"(0));
    return system;
}

static unsigned detect(probed_error *why)
{
    struct intel_amx_system system = read_system();

    return intel_amx_enable(&system, why);
}

static size_t list_modes(struct mode modes[MODES_MAX])
{
    struct intel_amx_system system = read_system();

    return intel_amx_list_modes(&system, modes);
}

static kernel_fn *prepare(const struct mode *mode, enum spacing spacing,
                          struct workspace *workspace)
{
    struct tile_config config = {.palette = 1};

    (void)spacing;
    for (size_t tile = 0; tile < TILES; tile++) {
        config.row_bytes[tile] = ROW_BYTES;
        config.rows[tile] = TILE_ROWS;
    }
    memcpy(workspace->control, &config, sizeof config);
    return opcodes[mode->instruction].run;
}

const struct unit intel_amx = {.name = "intel_amx",
                               .title = "Intel AMX",
                               .family = "amx",
                               .spacings = 1,
                               .detect = detect,
                               .list_modes = list_modes,
                               .prepare = prepare};

const struct unit *const matrix_units[] = {&intel_amx, NULL};
