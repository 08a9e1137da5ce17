/* The code around a block that is timed, and the changes to its branches. */
#include "lib/base/text.h"
#include "lib/isa/aarch64/aarch64.h"

static const uint32_t MOVZ = 0xd2800000, MOVK = 0xf2800000, NOP = 0xd503201f, UDF = 0;
static const uint32_t MOV_SP_X0 = 0x9100001f, DSB_ISH = 0xd5033b9f, ISB = 0xd5033fdf;
static const uint32_t LDR = 0xf9400000, MOVI_0 = 0x6f00e400, SUBS_1 = 0xf1000400, B_NE = 0x54000001;
static const uint32_t ADD = 0x91000000;
static const uint32_t ALIGN_SP_FROM_X0 = 0x927cec1f; /* and sp, x0, #~15 */

#define APPEND(code, ...) \
    code_append(code, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void set_register(struct code *code, unsigned number, uint64_t value)
{
    for (unsigned part = 0; part == 0 || (part < 4 && value >> 16 * part); part++)
        APPEND(code, (part ? MOVK : MOVZ) | part << 21 |
                         (uint32_t)(value >> 16 * part & 0xffff) << 5 | number);
}

static void load_register(struct code *code, unsigned number, unsigned index)
{
    APPEND(code, LDR | index << 10 | DATA_POINTER << 5 | number);
}

void isa_begin_block(struct code *code, uint64_t *saved)
{
    /* stp x29, x30, [sp, #-16]!; str x18, [sp, #-16]!; mov x1, sp */
    APPEND(code, 0xa9bf7bfd, 0xf81f0ff2, 0x910003e1);
    set_register(code, 0, (uintptr_t)saved);
    APPEND(code, 0xf9000001); /* str x1, [x0] */
    load_register(code, 0, ZERO_OR_SP);
    APPEND(code, ALIGN_SP_FROM_X0);
    for (unsigned number = 0; number < ZERO_OR_SP; number++)
        if (number != DATA_POINTER)
            load_register(code, number, number);
    load_register(code, DATA_POINTER, DATA_POINTER);
    APPEND(code, 0xeb01001f, DSB_ISH, ISB); /* cmp x0, x1, for flags that are the same each time */
}

void isa_zero_vectors(struct code *code, unsigned registers)
{
    (void)registers;
    for (unsigned number = 0; number < REGISTERS_MAX; number++)
        APPEND(code, MOVI_0 | number);
}

void isa_end_block(struct code *code, const uint64_t *saved)
{
    APPEND(code, DSB_ISH, ISB);
    set_register(code, 0, (uintptr_t)saved);
    /* ldr x0, [x0]; mov sp, x0; ldr x18, [sp], #16; ldp x29, x30, [sp], #16; ret */
    APPEND(code, 0xf9400000, MOV_SP_X0, 0xf84107f2, 0xa8c17bfd, 0xd65f03c0);
}

const uint32_t isa_counter_registers = ~(1U << ZERO_OR_SP | 1U << PLATFORM_REGISTER);

/* Memory cannot count without a register. */
void isa_append_countdown(struct code *code, unsigned number, const uint64_t *memory)
{
    (void)memory;
    code->failed |= number == REGISTERS_MAX;
    APPEND(code, SUBS_1 | number << 5 | number);
}

void isa_append_advance(struct code *code, unsigned number, unsigned step)
{
    APPEND(code, ADD | step << 10 | number << 5 | number);
}

void isa_append_loop_branch(struct code *code, size_t start)
{
    APPEND(code, B_NE | (uint32_t)((start - code->size) / 4 & 0x7ffff) << 5);
}

/* No known form reads the thread pointer. */
void isa_leave_thread_storage(uint8_t *bytes, const struct instruction *instruction) /* NOLINT */
{
    (void)bytes;
    (void)instruction;
}

/* A condition's lowest bit reverses it. A test of a register has such a bit in its opcode. */
bool isa_invert(uint8_t *bytes, const struct instruction *branch)
{
    bytes[branch->flags_read ? 0 : 3] ^= 1;
    return true;
}

/* To a load into the zero register. */
void isa_load_for_prefetch(uint8_t *bytes, const struct instruction *instruction)
{
    uint32_t word = (aarch64_word(bytes) & ~0xc00000U) | 0x400000 | ZERO_OR_SP;

    if (text_starts(instruction->form, "prf"))
        memcpy(bytes, &word, sizeof word);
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
