/* The code around the copies of a block, and the changes to its branches. */
#include "lib/isa/aarch64/aarch64.h"

static const uint32_t MOVZ = 0xd2800000, MOVK = 0xf2800000, NOP = 0xd503201f, UDF = 0;
static const uint32_t MOV_SP_X0 = 0x9100001f, DSB_ISH = 0xd5033b9f, ISB = 0xd5033fdf;

#define APPEND(code, ...) \
    code_append(code, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void set_register(struct code *code, unsigned number, uint64_t value)
{
    for (unsigned part = 0; part == 0 || (part < 4 && value >> 16 * part); part++)
        APPEND(code, (part ? MOVK : MOVZ) | part << 21 |
                         (uint32_t)(value >> 16 * part & 0xffff) << 5 | number);
}

void isa_begin_block(struct code *code, uint64_t *saved, const uint64_t values[REGISTERS_MAX])
{
    /* stp x29, x30, [sp, #-16]!; str x18, [sp, #-16]!; mov x1, sp */
    APPEND(code, 0xa9bf7bfd, 0xf81f0ff2, 0x910003e1);
    set_register(code, 0, (uintptr_t)saved);
    APPEND(code, 0xf9000001); /* str x1, [x0] */
    set_register(code, 0, values[ZERO_OR_SP] & ~UINT64_C(15));
    APPEND(code, MOV_SP_X0);
    for (unsigned number = 0; number < ZERO_OR_SP; number++)
        set_register(code, number, values[number]);
    APPEND(code, 0xeb01001f, DSB_ISH, ISB); /* cmp x0, x1, for flags that are the same each time */
}

void isa_end_block(struct code *code, const uint64_t *saved)
{
    APPEND(code, DSB_ISH, ISB);
    set_register(code, 0, (uintptr_t)saved);
    /* ldr x0, [x0]; mov sp, x0; ldr x18, [sp], #16; ldp x29, x30, [sp], #16; ret */
    APPEND(code, 0xf9400000, MOV_SP_X0, 0xf84107f2, 0xa8c17bfd, 0xd65f03c0);
}

void isa_retarget(uint8_t *bytes, const struct instruction *branch, int64_t distance)
{
    uint32_t word = aarch64_word(bytes);
    uint32_t field = aarch64_target_field(aarch64_find(word));

    word = (word & ~field) | ((uint32_t)(distance / 4) << __builtin_ctz(field) & field);
    memcpy(bytes, &word, branch->length);
}

/* A condition's lowest bit reverses it. A test of a register has such a bit in its opcode. */
bool isa_invert(uint8_t *bytes, const struct instruction *branch)
{
    bytes[branch->flags_read ? 0 : 3] ^= 1;
    return true;
}

void isa_append_trap(struct code *code)
{
    APPEND(code, UDF);
}

void isa_append_nops(struct code *code, size_t size)
{
    for (size_t i = 0; i < size / sizeof NOP; i++)
        APPEND(code, NOP);
}
