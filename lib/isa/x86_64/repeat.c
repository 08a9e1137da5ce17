/* The code around a block that is timed, and the changes to its branches. */
#include "lib/base/text.h"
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

static void load_register(struct code *code, unsigned number)
{
    code_append(code,
                (uint8_t[]){0x49 | number >> 3 << 2, 0x8b, 0x46 | (number & 7) << 3,
                            (uint8_t)(number * sizeof(uint64_t))},
                4);
}

void isa_begin_block(struct code *code, uint64_t *saved)
{
    set_register(code, RAX, (uintptr_t)saved);
    APPEND(code, "\x48\x89\x20" DRAIN_STORES); /* mov [rax], rsp */
    for (unsigned number = RAX; number <= R15; number++)
        if (number != DATA_POINTER)
            load_register(code, number);
    load_register(code, DATA_POINTER);
    APPEND(code, "\x48\x39\xc8"); /* cmp rax, rcx, for flags that are the same each time */
    APPEND(code, LFENCE);
}

void isa_zero_vectors(struct code *code, unsigned registers)
{
    for (unsigned number = 0; number < 16; number++) {
        uint8_t both = (uint8_t)(0xc0 | (number & 7) * 9);

        if (registers > LOAD_SSE) /* vpxor */
            code_append(code,
                        (uint8_t[]){0xc4, number < 8 ? 0xe1 : 0x41,
                                    (uint8_t)((15 - number) << 3 | 1), 0xef, both},
                        5);
        else
            code_append(code, (uint8_t[]){0x66, number < 8 ? 0x40 : 0x45, 0x0f, 0xef, both}, 5);
    }
}

void isa_end_block(struct code *code, const uint64_t *saved)
{
    APPEND(code, LFENCE);
    set_register(code, RAX, (uintptr_t)saved);
    APPEND(code, DRAIN_STORES "\x48\x8b\x20\xc3"); /* mov rsp, [rax]; ret */
}

const uint32_t isa_counter_registers = 0xffff;

/* dec leaves the carry, which a loop may hand to its next iteration. */
void isa_append_countdown(struct code *code, unsigned number, const uint64_t *memory)
{
    if (number < REGISTERS_MAX) {
        code_append(code, (uint8_t[]){0x48 | number >> 3, 0xff, 0xc8 | (number & 7)}, 3);
        return;
    }
    APPEND(code, "\x48\xff\x0d");

    int32_t distance =
        (int32_t)((const uint8_t *)memory - (code->bytes + code->size + sizeof distance));
    code_append(code, &distance, sizeof distance);
}

void isa_append_advance(struct code *code, unsigned number, unsigned step)
{
    bool is_short = step <= INT8_MAX;

    code_append(code, (uint8_t[]){0x48 | number >> 3, is_short ? 0x83 : 0x81, 0xc0 | (number & 7)},
                3);
    code_append(code, &step, is_short ? sizeof(int8_t) : sizeof(int32_t));
}

void isa_append_loop_branch(struct code *code, size_t start)
{
    enum { SHORT_BYTES = 2, NEAR_BYTES = 6 };
    int32_t distance = (int32_t)((int64_t)start - (int64_t)code->size);

    if (distance - SHORT_BYTES >= INT8_MIN) {
        code_append(code, (uint8_t[]){0x75, (uint8_t)(distance - SHORT_BYTES)}, SHORT_BYTES);
        return;
    }
    distance -= NEAR_BYTES;
    APPEND(code, "\x0f\x85");
    code_append(code, &distance, sizeof distance);
}

/* To the data segment, and far enough from address 0 that a page can be mapped there. */
void isa_leave_thread_storage(uint8_t *bytes, const struct instruction *instruction)
{
    enum { FS = 0x64, GS = 0x65, DS = 0x3e, BASE = 0x10000000 };
    struct decoded decoded;

    if (!x86_decode(bytes, instruction->length, &decoded))
        return;
    for (size_t i = 0; i < decoded.head.raw.prefix_count; i++)
        bytes[i] = bytes[i] == FS || bytes[i] == GS ? DS : bytes[i];

    int64_t displacement = decoded.head.raw.disp.value + BASE;
    if (decoded.head.raw.disp.size >= 32 && !instruction->relative_at)
        memcpy(bytes + decoded.head.raw.disp.offset, &displacement, decoded.head.raw.disp.size / 8);
}

bool isa_invert(uint8_t *bytes, const struct instruction *branch)
{
    size_t size = strstr(branch->form, "rel8") ? sizeof(int8_t) : sizeof(int32_t);

    if (branch->form[0] != 'j' || !branch->flags_read)
        return false;
    bytes[branch->length - size - 1] ^= 1;
    return true;
}

/* To a compare of a byte, after a prefix that does nothing. Any REX prefix must stay last. */
void isa_load_for_prefetch(uint8_t *bytes, const struct instruction *instruction)
{
    if (!text_starts(instruction->form, "prefetch"))
        return;

    uint8_t *escape = memchr(bytes, 0x0f, instruction->length);
    memmove(bytes + 1, bytes, (size_t)(escape - bytes));
    bytes[0] = 0x3e;
    escape[1] = 0x38;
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
