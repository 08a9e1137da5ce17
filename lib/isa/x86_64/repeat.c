/* The code around the copies of a block, and the changes to its branches. */
#include "lib/isa/x86_64/x86.h"

#define APPEND(code, text) code_append(code, text, sizeof(text) - 1)

/* lock or dword [rax], 0. After an mfence instead, Zen 5 runs for long at half its width. */
#define DRAIN_STORES "\xf0\x83\x08\x00"
#define LFENCE "\x0f\xae\xe8"

static void set_register(struct code *code, unsigned number, uint64_t value)
{
    code_append(code, (uint8_t[]){0x48 | number >> 3, 0xb8 | (number & 7)}, 2);
    code_append(code, &value, sizeof value);
}

void isa_begin_block(struct code *code, uint64_t *saved, const uint64_t values[REGISTERS_MAX])
{
    set_register(code, RAX, (uintptr_t)saved);
    APPEND(code, "\x48\x89\x20" DRAIN_STORES); /* mov [rax], rsp */
    for (unsigned number = RAX; number <= R15; number++)
        set_register(code, number, values[number]);
    APPEND(code, "\x48\x39\xc8"); /* cmp rax, rcx, for flags that are the same each time */
    APPEND(code, LFENCE);
}

void isa_end_block(struct code *code, const uint64_t *saved)
{
    APPEND(code, LFENCE);
    set_register(code, RAX, (uintptr_t)saved);
    APPEND(code, DRAIN_STORES "\x48\x8b\x20\xc3"); /* mov rsp, [rax]; ret */
}

void isa_retarget(uint8_t *bytes, const struct instruction *branch, int64_t distance)
{
    size_t size = strstr(branch->form, "rel8") ? sizeof(int8_t) : sizeof(int32_t);

    distance -= branch->length;
    memcpy(bytes + branch->length - size, &distance, size);
}

bool isa_invert(uint8_t *bytes, const struct instruction *branch)
{
    size_t size = strstr(branch->form, "rel8") ? sizeof(int8_t) : sizeof(int32_t);

    if (branch->form[0] != 'j' || !branch->flags_read)
        return false;
    bytes[branch->length - size - 1] ^= 1;
    return true;
}

void isa_append_trap(struct code *code)
{
    APPEND(code, "\x0f\x0b");
}

void isa_append_nops(struct code *code, size_t size)
{
    uint8_t nops[CODE_ALIGNMENT];

    ZydisEncoderNopFill(nops, size);
    code_append(code, nops, size);
}
