/* Apple's undocumented AMX coprocessor: its kernels, and telling whether it is there. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/probes/matrix/units/aarch64/units.h"

enum { ROW_BYTES = 64, INPUT_ROWS = 8, Z_ROWS = 64, ROW_SHIFT = 56, Z_ROW_SHIFT = 20 };

/* An instruction names the register that holds its 64-bit operand. */
#define AMX_WORD(op, number) ".inst 0x00201000 | " op " << 5 | " number "\n"

#define AMX(op, operand)                                                        \
    do {                                                                        \
        register uint64_t x9 __asm__("x9") = (operand);                         \
        __asm__ volatile(AMX_WORD("%c1", "9") : : "r"(x9), "i"(op) : "memory"); \
    } while (0)

/* Apple's own code has the three no-ops. */
#define AMX_SET() \
    __asm__ volatile("nop\nnop\nnop\n" AMX_WORD("%c0", "0") : : "i"(AMX_SET_CLR) : "memory")
#define AMX_CLR() \
    __asm__ volatile("nop\nnop\nnop\n" AMX_WORD("%c0", "1") : : "i"(AMX_SET_CLR) : "memory")

static uint64_t row_at(const uint8_t *rows, uint64_t row)
{
    return row << ROW_SHIFT | (uintptr_t)(rows + row * ROW_BYTES);
}

static void begin(const struct workspace *workspace)
{
    AMX_SET();
    for (unsigned row = 0; row < INPUT_ROWS; row++) {
        AMX(AMX_LDX, row_at(workspace->x, row));
        AMX(AMX_LDY, row_at(workspace->y, row));
    }
}

static void end(struct workspace *workspace)
{
    for (unsigned row = 0; row < Z_ROWS; row++)
        AMX(AMX_STZ, row_at(workspace->z, row));
    AMX_CLR();
}

/* The operands come from a list, which the core reads far faster than the unit takes them. */
/* clang-format off */
#define KERNEL(name, op) \
    static void name(void *context, uint64_t trips) \
    { \
        struct workspace *workspace = context; \
        const uint64_t *last = workspace->control + MATRIX_STEPS * workspace->accumulators; \
        \
        begin(workspace); \
        __asm__ volatile("1: mov x13, %1\n" \
                         "2:\n" \
                         ".rept 4\n" \
                         "ldp x9, x10, [x13], #32\n" \
                         "ldp x11, x12, [x13, #-16]\n" \
                         AMX_WORD("%c3", "9") AMX_WORD("%c3", "10") \
                         AMX_WORD("%c3", "11") AMX_WORD("%c3", "12") \
                         ".endr\n" \
                         "cmp x13, %2\n" \
                         "b.ne 2b\n" \
                         "subs %0, %0, #1\n" \
                         "b.ne 1b" \
                         : "+&r"(trips) : "r"(workspace->control), "r"(last), "i"(op) \
                         : "x9", "x10", "x11", "x12", "x13", "cc", "memory"); \
        end(workspace); \
    }
/* clang-format on */

KERNEL(run_fma16, AMX_FMA16)
KERNEL(run_fma32, AMX_FMA32)
KERNEL(run_fma64, AMX_FMA64)
KERNEL(run_mac16, AMX_MAC16)
KERNEL(run_matfp, AMX_MATFP)
KERNEL(run_vecfp, AMX_VECFP)
KERNEL(run_matint, AMX_MATINT)
KERNEL(run_vecint, AMX_VECINT)

/* Spreads an index over the mask's bits: from the lowest if near, from the highest if far. */
static uint64_t z_row(unsigned index, unsigned mask, enum spacing spacing)
{
    unsigned row = 0;

    for (unsigned step = 0; step < 6; step++) {
        unsigned bit = 1U << (spacing == SPACING_NEAR ? step : 5 - step);

        if (mask & bit) {
            row |= index & 1 ? bit : 0;
            index >>= 1;
        }
    }
    return row;
}

static kernel_fn *prepare(const struct mode *mode, enum spacing spacing,
                          struct workspace *workspace)
{
    static kernel_fn *const kernels[] = {
        [AMX_FMA16] = run_fma16,   [AMX_FMA32] = run_fma32,   [AMX_FMA64] = run_fma64,
        [AMX_MAC16] = run_mac16,   [AMX_MATFP] = run_matfp,   [AMX_VECFP] = run_vecfp,
        [AMX_MATINT] = run_matint, [AMX_VECINT] = run_vecint,
    };

    for (unsigned i = 0; i < MATRIX_STEPS * workspace->accumulators; i++)
        workspace->control[i] =
            mode->operand | z_row(i % workspace->accumulators, mode->row_mask, spacing)
                                << Z_ROW_SHIFT;
    return kernels[mode->instruction];
}

/* Asked for four registers with a stride, M1 loads two, M2 four adjacent ones, and M3 obeys. */
static unsigned generation_by_loads(void)
{
    _Alignas(256) uint8_t rows[4 * ROW_BYTES];
    _Alignas(256) uint8_t third[ROW_BYTES] = {0};

    for (size_t i = 0; i < sizeof rows; i++)
        rows[i] = (uint8_t)(1 + i / ROW_BYTES);
    AMX_SET();
    AMX(AMX_LDX, UINT64_C(7) << 60 | (uintptr_t)rows);
    AMX(AMX_STX, UINT64_C(2) << ROW_SHIFT | (uintptr_t)third);
    AMX_CLR();
    return third[0] == 0 ? 1 : third[0] == 3 ? 2 : 3;
}

/* In a repeating vecint, M4 drops the low bits of the X offset, and so reads lane 0 for lane 1. */
static bool rounds_offsets(void)
{
    _Alignas(256) uint16_t lanes[ROW_BYTES / 2] = {4, 3};

    AMX_SET();
    AMX(AMX_LDX, (uintptr_t)lanes);
    AMX(AMX_VECINT, UINT64_C(2) << 47 | UINT64_C(1) << 31 | 2 << 10);
    AMX(AMX_STZ, (uintptr_t)lanes);
    AMX_CLR();
    return lanes[0] == 4;
}

static void on_illegal_instruction(int number)
{
    (void)number;
    _exit(0);
}

static unsigned try_generation(void)
{
    struct sigaction present;

    /* Leave quietly, with no crash report; unless someone is already there to emulate the unit. */
    if (sigaction(SIGILL, NULL, &present) == 0 && present.sa_handler == SIG_DFL)
        signal(SIGILL, on_illegal_instruction);

    unsigned generation = generation_by_loads();
    return generation == 3 && rounds_offsets() ? 4 : generation;
}

/* No system has a flag for it, so a child that may die just tries. */
static unsigned detect(probed_error *why)
{
    pid_t child = fork();
    int status = 0;

    if (child == 0)
        _exit((int)try_generation());
    if (child < 0)
        return FAIL_ERRNO(why, "cannot try Apple AMX");
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFEXITED(status) && WEXITSTATUS(status) > 0)
        return (unsigned)WEXITSTATUS(status);
    return FAIL(why, PROBED_ERROR_UNAVAILABLE, "Apple AMX instructions are illegal here");
}

const struct unit apple_amx = {.name = "apple_amx",
                               .title = "Apple AMX",
                               .family = "amx",
                               .spacings = SPACING_COUNT,
                               .detect = detect,
                               .list_modes = apple_amx_list_modes,
                               .prepare = prepare};
