/* Runs one thread. Floats do not round: a result that its type cannot hold is a misuse. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/cuda/machine.h"

struct thread {
    const struct launch *launch;
    uint64_t *slots;
    struct watch watch;
    uint8_t shared[SHARED_BYTES_MAX];
};

union bits {
    uint64_t word;
    float f32;
    double f64;
};

static const unsigned type_bits[] = {
    [B16] = 16, [B32] = 32,   [B64] = 64,  [U32] = 32,  [U64] = 64, [S32] = 32, [S8] = 8,
    [F16] = 16, [F16X2] = 32, [BF16] = 16, [TF32] = 32, [F32] = 32, [F64] = 64};

static uint64_t cut(enum type type, uint64_t word)
{
    return word & UINT64_MAX >> (64 - type_bits[type]);
}

/* An f16 is an f32 with three exponent bits fewer, and so a bias that is 112 less. */
static const float F16_SCALE = 0x1p112F;

static double decode(enum type type, uint64_t word)
{
    word = cut(type, word);
    switch (type) {
    case F16:
        return (union bits){(word & 0x8000) << 16 | (word & 0x7fff) << 13}.f32 * F16_SCALE;
    case BF16:
        return (union bits){word << 16}.f32;
    case TF32:
    case F32:
        return (union bits){word}.f32;
    case F64:
        return (union bits){word}.f64;
    case S8:
        return (int8_t)word;
    case S32:
        return (int32_t)word;
    default:
        return (double)word;
    }
}

static uint64_t encode(enum type type, double number)
{
    union bits bits = {0};

    if (type == F64) {
        bits.f64 = number;
    } else if (type == F32) {
        bits.f32 = (float)number;
    } else if (type == F16) {
        bits.f32 = (float)number / F16_SCALE;
        bits.word = (bits.word >> 16 & 0x8000) | (bits.word >> 13 & 0x7fff);
    } else {
        bits.word = cut(type, (uint64_t)(int64_t)number);
    }
    if (decode(type, bits.word) != number)
        misuse("%g does not fit its type", number);
    return bits.word;
}

static uint64_t compute_float(enum opcode opcode, enum type type, uint64_t a, uint64_t b,
                              uint64_t c)
{
    double x = decode(type, a), y = decode(type, b);

    return encode(type, opcode == ADD ? x + y : opcode == MUL ? x * y : fma(x, y, decode(type, c)));
}

static uint64_t compute(const struct instruction *instruction, uint64_t a, uint64_t b, uint64_t c)
{
    enum opcode opcode = instruction->opcode;
    enum type type = instruction->types[0];

    if (opcode == CVT)
        return encode(type, decode(instruction->types[1], a));
    if (type == F16X2)
        return compute_float(opcode, F16, a, b, c) |
               compute_float(opcode, F16, a >> 16, b >> 16, c >> 16) << 16;
    if (type >= F16)
        return compute_float(opcode, type, a, b, c);
    a = cut(type, a);
    b = cut(type, b);
    switch (opcode) {
    case ADD:
        return a + b;
    case MUL:
        return a * b;
    case MAD:
        return a * b + c;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case SHR:
        return b < type_bits[type] ? a >> b : 0;
    case POPC:
        return (uint64_t)__builtin_popcountll(a);
    case SETP:
        return instruction->comparison == LT   ? a < b
               : instruction->comparison == GE ? a >= b
                                               : a != b;
    case SELP:
        return c ? a : b;
    default:
        return a;
    }
}

static uint64_t read_slot(const struct thread *thread, const struct operand *operand,
                          unsigned index)
{
    return index < operand->count ? thread->slots[operand->slots[index]] : 0;
}

static void assign(struct thread *thread, const struct instruction *instruction)
{
    const struct operand *operands = instruction->operands;
    uint64_t a = read_slot(thread, &operands[1], 0);

    if (operands[1].count == 2)
        a = cut(B16, a) | read_slot(thread, &operands[1], 1) << 16;

    uint64_t result = compute(instruction, a, read_slot(thread, &operands[2], 0),
                              read_slot(thread, &operands[3], 0));
    enum type type = operands[0].count == 2 ? B16 : instruction->wide ? U64 : instruction->types[0];
    for (unsigned i = 0; i < operands[0].count; i++, result >>= 16)
        thread->slots[operands[0].slots[i]] = cut(type, result);
}

static const void *locate(struct thread *thread, enum space space, uint64_t address, size_t bytes)
{
    const struct code *code = thread->launch->code;

    if (address % bytes)
        misuse("a misaligned access");
    if (space == GLOBAL)
        return device_memory(address, bytes);
    if (address + bytes > (space == SHARED ? code->shared_bytes : code->constant_bytes))
        misuse("an access outside a variable");
    return (space == SHARED ? thread->shared : code->constants) + address;
}

static void access_memory(struct thread *thread, const struct instruction *instruction)
{
    bool stores = instruction->opcode == ST;
    const struct operand *words = &instruction->operands[stores];
    uint64_t address = read_slot(thread, &instruction->operands[!stores], 0);
    struct watch *watch = &thread->watch;

    if (instruction->space == PARAMETER) {
        thread->slots[words->slots[0]] = thread->launch->parameters[address];
        return;
    }

    uint32_t *memory =
        (uint32_t *)locate(thread, instruction->space, address, 4 * (size_t)words->count);
    for (unsigned i = 0; i < words->count; i++) {
        bool watched = instruction->space == GLOBAL && address + 4 * (uint64_t)i == watch->address;

        if (!stores)
            thread->slots[words->slots[i]] = memory[i];
        else if (watched || instruction->space == SHARED)
            memory[i] = (uint32_t)read_slot(thread, words, i);
    }
    if (stores && instruction->space == GLOBAL)
        watch->last_store = address;
}

/* Other threads are not run, so a product is known only if each operand is all one number. */
static double sole_element(enum type type, uint64_t word, uint64_t first_word)
{
    for (unsigned shift = 0; shift < size_max(32, type_bits[type]); shift += type_bits[type])
        if (cut(type, word >> shift) != cut(type, first_word))
            misuse("a matrix's elements differ");
    return decode(type, word);
}

static double register_element(const struct thread *thread, enum type type,
                               const struct operand *operand)
{
    double element = 0;

    for (unsigned i = 0; i < operand->count; i++)
        element = sole_element(type, read_slot(thread, operand, i), read_slot(thread, operand, 0));
    return element;
}

/* Visits each block of 8 columns by 16 bytes that a descriptor without swizzling leads to. */
static double shared_element(struct thread *thread, const struct instruction *instruction)
{
    enum { FIELD = 0x3fff, UNIT_BYTES = 16, BLOCK_BYTES = 128 };
    uint64_t descriptor = read_slot(thread, &instruction->operands[2], 0);
    uint64_t start = descriptor & FIELD, leading = descriptor >> 16 & FIELD,
             stride = descriptor >> 32 & FIELD;
    const uint32_t *first = locate(thread, SHARED, UNIT_BYTES * start, BLOCK_BYTES);

    if (descriptor >> 46 || read_slot(thread, &instruction->operands[3], 0) != 1)
        misuse("a wgmma that swizzles, or does not accumulate");
    for (unsigned block = 0; block < instruction->n / 8 * 2; block++) {
        uint64_t address = UNIT_BYTES * (start + block % 2 * leading + block / 2 * stride);

        if (memcmp(locate(thread, SHARED, address, BLOCK_BYTES), first, BLOCK_BYTES) != 0)
            misuse("a matrix's elements differ");
    }
    for (size_t i = 1; i < BLOCK_BYTES / sizeof *first; i++)
        sole_element(instruction->types[2], first[i], first[0]);
    return decode(instruction->types[2], first[0]);
}

static void multiply(struct thread *thread, const struct instruction *instruction)
{
    const struct operand *operands = instruction->operands;
    const enum type *types = instruction->types;
    bool async = instruction->opcode == WGMMA;
    double a = register_element(thread, types[1], &operands[1]);
    double b = async ? shared_element(thread, instruction)
                     : register_element(thread, types[2], &operands[2]);

    if (thread->launch->group_size % (async ? 128 : 32))
        misuse("a matrix instruction in a partial team");
    for (unsigned i = 0; i < operands[0].count; i++) {
        double sum = decode(types[0], read_slot(thread, &operands[async ? 0 : 3], i));

        thread->slots[operands[0].slots[i]] = encode(types[0], sum + instruction->k * a * b);
    }
}

static void run_until(struct thread *thread, uint32_t group, uint32_t member, enum opcode last)
{
    const struct launch *launch = thread->launch;
    const struct code *code = launch->code;

    memcpy(thread->slots, code->slots, code->slot_count * sizeof *code->slots);
    thread->slots[SLOT_TID] = member;
    thread->slots[SLOT_NTID] = launch->group_size;
    thread->slots[SLOT_CTAID] = group;
    for (size_t next = 0; code->instructions[next].opcode != last;) {
        const struct instruction *instruction = &code->instructions[next++];
        enum opcode opcode = instruction->opcode;

        if (next == code->count)
            misuse("shared memory without a barrier, or a kernel without an end");
        if (instruction->guard && !thread->slots[instruction->guard])
            continue;
        if (opcode == BRA)
            next = read_slot(thread, &instruction->operands[0], 0);
        else if (opcode == LD || opcode == ST)
            access_memory(thread, instruction);
        else if (opcode == MMA || opcode == WGMMA)
            multiply(thread, instruction);
        else if (opcode != BAR && opcode != FENCE)
            assign(thread, instruction);
    }
}

struct watch thread_run(const struct launch *launch, uint32_t index, uint64_t address)
{
    struct thread thread = {.launch = launch, .watch.address = address};
    uint32_t group = index / launch->group_size, member = index % launch->group_size;

    thread.slots = malloc(launch->code->slot_count * sizeof *thread.slots);
    if (!thread.slots)
        abort();
    for (uint32_t i = 0; launch->code->shared_bytes && i < launch->group_size; i++)
        run_until(&thread, group, i, BAR);
    run_until(&thread, group, member, RET);
    free(thread.slots);
    return thread.watch;
}
