/*
 * An interpreter for the PTX that probed prints. It knows nothing of programs or matrix forms, so
 * a kernel gives the right answer here only if its text is right.
 */
#pragma once

#include "lib/base/base.h"

enum { PARAMETERS_MAX = 16, SHARED_BYTES_MAX = 48 * 1024, CONSTANT_BYTES_MAX = 64 * 1024 };

/* clang-format off */
enum opcode {
    MOV, CVTA, LD, ST, ADD, MUL, MAD, FMA, AND, OR, XOR, SHR, POPC, SETP, SELP, CVT, MMA, WGMMA,
    BRA, BAR, RET, FENCE,
};
enum type { B16, B32, B64, U32, U64, S32, S8, F16, F16X2, BF16, TF32, F32, F64 };
enum space { GLOBAL, SHARED, CONSTANT, PARAMETER };
enum comparison { LT, GE, NE };
/* clang-format on */

/* Every operand is a slot: a register, or a constant that is never written. */
enum { SLOT_NONE, SLOT_TID, SLOT_NTID, SLOT_CTAID, SLOT_FIRST_FREE };

struct operand {
    unsigned *slots; /* several for a list in braces */
    unsigned count;
};

struct instruction {
    enum opcode opcode;
    enum type types[4];
    enum space space;
    enum comparison comparison;
    bool wide;
    unsigned m, n, k;
    unsigned guard; /* the predicate's slot */
    struct operand operands[8];
};

/* Per thread. A matrix instruction counts the thread's share. */
struct cost {
    double instructions, fmas, global_bytes, matrix_ops;
};

struct code {
    unsigned version, capability; /* 6.3 is 63 */
    bool exact_capability;
    struct instruction *instructions;
    size_t count;
    uint64_t *slots; /* as a thread finds them */
    size_t slot_count;
    unsigned parameter_bytes[PARAMETERS_MAX], parameter_count;
    size_t shared_bytes, constant_bytes;
    char constant_name[64];
    uint8_t constants[CONSTANT_BYTES_MAX];
    struct cost once, per_trip;
};

struct launch {
    const struct code *code;
    unsigned groups, group_size;
    uint64_t parameters[PARAMETERS_MAX];
};

/* Only a store to `address` takes effect. */
struct watch {
    uint64_t address;
    uint64_t last_store;
};

void code_parse(struct code *code, const char *text);
struct watch thread_run(const struct launch *launch, uint32_t thread, uint64_t address);

/* The host of the interpreter provides these. */
PRINTF(1, 2) _Noreturn void misuse(const char *format, ...);
void *device_memory(uint64_t address, size_t bytes);
