/* Intel AMX, for full tiles and the addressing that the kernels use. */
#include <math.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "tests/matrix/model.h"

enum { TILES = 8, ROWS = 16, ROW = 64 };

/* The VEX prefix's last two bits, then the opcode. */
enum {
    CONFIGURE = 0x049,
    LOAD = 0x34b,
    STORE = 0x24b,
    DOT_BF16 = 0x25c,
    DOT_FP16 = 0x35c,
    DOT_INT8 = 0x35e
};

static _Thread_local struct {
    bool on;
    union tile {
        int8_t i8[ROWS][ROW];
        uint16_t u16[ROWS][ROW / 2];
        int32_t i32[ROWS][ROW / 4];
        float f32[ROWS][ROW / 4];
    } tiles[TILES];
} amx;

static void configure(const uint8_t *config)
{
    uint8_t full[64] = {1};

    for (size_t tile = 0; tile < TILES; tile++) {
        full[16 + 2 * tile] = ROW;
        full[48 + tile] = ROWS;
    }
    model_require(memcmp(config, full, sizeof full) == 0,
                  "palette 1 with eight full tiles, and zeros elsewhere");
    memset(&amx, 0, sizeof amx);
    amx.on = true;
    tally.open++;
}

/* Positive normal numbers are all that the kernels use. */
static float widen(unsigned instruction, uint16_t bits)
{
    int fraction_bits = instruction == DOT_BF16 ? 7 : 10;
    int bias = instruction == DOT_BF16 ? 127 : 15;

    return ldexpf((float)(bits & ((1 << fraction_bits) - 1)) + (float)(1 << fraction_bits),
                  (bits >> fraction_bits) - bias - fraction_bits);
}

static void dot(unsigned instruction, union tile *sum, const union tile *a, const union tile *b)
{
    size_t group = instruction == DOT_INT8 ? 4 : 2;

    model_require(sum != a && sum != b && a != b, "three different tiles");
    for (size_t m = 0; m < ROWS; m++) {
        for (size_t n = 0; n < ROW / 4; n++) {
            for (size_t k = 0; k < ROWS * group; k++) {
                if (instruction == DOT_INT8)
                    sum->i32[m][n] += a->i8[m][k] * b->i8[k / group][n * group + k % group];
                else
                    sum->f32[m][n] += widen(instruction, a->u16[m][k]) *
                                      widen(instruction, b->u16[k / group][n * group + k % group]);
            }
        }
    }
    tally.instructions++;
    tally.ops += 2 * ROWS * (ROW / 4) * ROWS * group;
    tally.rows |= 1U << (sum - amx.tiles);
}

/* NOLINTBEGIN(performance-no-int-to-ptr): registers hold addresses */
/* QEMU 7 enters a signal handler with the stack out of alignment. */
__attribute__((force_align_arg_pointer)) static void on_illegal(int number, siginfo_t *info,
                                                                void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t *code = info->si_addr;
    unsigned instruction = (code[2] & 3U) << 8 | code[3];
    union tile *tile = &amx.tiles[code[4] >> 3 & 7];

    (void)number;
    model_require(code[0] == 0xc4 && code[1] == 0xe2 && !(code[2] & 0x84), "an AMX prefix");
    model_require(amx.on == !(instruction == CONFIGURE && code[4] == 0x07),
                  "a configuration comes first");
    registers[REG_RIP] += instruction == LOAD || instruction == STORE ? 6 : 5;
    if (!amx.on) {
        configure((const uint8_t *)registers[REG_RDI]);
    } else if (instruction == CONFIGURE) {
        model_require(code[4] == 0xc0, "tilerelease");
        amx.on = false;
        tally.open--;
    } else if (instruction == LOAD || instruction == STORE) {
        model_require((code[4] & 0xc7) == 0x04 && code[5] == 0x16, "the address is [rsi+rdx]");
        for (int row = 0; row < ROWS; row++) {
            void *memory = (void *)(registers[REG_RSI] + row * registers[REG_RDX]);

            memcpy(instruction == LOAD ? tile->i8[row] : memory,
                   instruction == LOAD ? memory : tile->i8[row], ROW);
        }
    } else {
        model_require(code[4] >= 0xc0 && (instruction == DOT_BF16 || instruction == DOT_FP16 ||
                                          instruction == DOT_INT8),
                      "an instruction that the model has");
        dot(instruction, tile, &amx.tiles[code[4] & 7], &amx.tiles[~code[2] >> 3 & 7]);
    }
}
/* NOLINTEND(performance-no-int-to-ptr) */

void model_install(unsigned generation)
{
    (void)generation;
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_illegal, .sa_flags = SA_SIGINFO},
              NULL);
}
