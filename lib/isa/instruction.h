/* A decoded instruction, in terms that suit every architecture. */
#pragma once

#include "lib/base/base.h"

enum { FORM_SIZE = 64, OPERANDS_MAX = 12, REGISTERS_MAX = 32 };

enum { STACK_POINTER = 4 }; /* that of pushes and pops, which only x86-64 has */

/* In this order, each register file has a cheap instruction that copies to its neighbours. */
enum file { FILE_FLAGS, FILE_GENERAL, FILE_VECTOR, FILE_MASK, FILE_MEMORY, FILE_COUNT };

/* Where a value enters or leaves an instruction. The numbers are part of the table's format. */
enum place {
    PLACE_NONE,
    PLACE_OP1, /* and so on, in the order in which operands are written */
    PLACE_OP6 = PLACE_OP1 + 5,
    PLACE_MASK, /* a write mask, or a governing predicate */
    PLACE_FLAGS,
    PLACE_ADDRESS, /* the base register */
    PLACE_INDEX,
    PLACE_MEMORY,
    PLACE_RAX, /* and the next seven: registers that an x86-64 form uses without naming them */
    PLACE_XMM0 = PLACE_RAX + 8,
    PLACE_COUNT,
};

extern const char *const place_names[PLACE_COUNT];

/* Cores rename the carry apart from the other flags. */
enum { FLAGS_CARRY = 1, FLAGS_OTHER = 2, FLAGS_ALL = 3 };

struct operand {
    uint8_t place, file;
    uint8_t number; /* of the register */
    uint8_t span;   /* 1, or the length of a list of consecutive registers */
    bool read;      /* also if a write keeps part of the old value */
    bool written;
    bool fixed;    /* the encoding offers no choice */
    uint8_t field; /* where the architecture's encoder puts the number */
};

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* conditional, to `target` */
    FLOW_JUMP,   /* to `target` */
    FLOW_INDIRECT,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_SYSTEM, /* a system call, or an interrupt */
};

struct instruction {
    char form[FORM_SIZE];
    const char *encoding; /* a pseudo-prefix that tells it from a form of the same name, or NULL */
    unsigned offset;      /* in its block */
    unsigned length;
    struct operand operands[OPERANDS_MAX];
    unsigned operand_count;
    uint8_t flags_read, flags_written;
    bool same_sources; /* it reads one register twice, and no other */

    /* Of its memory operand. */
    unsigned memory_bytes, scale;
    int64_t displacement;
    unsigned relative_at; /* where a displacement from the instruction's end is encoded, or 0 */

    /* Its general result is the sum of its sources, a scaled index, and these two numbers. */
    bool is_sum;
    int64_t immediate;

    int stack_bytes; /* by which a push or pop moves the stack pointer */
    enum flow flow;
    int64_t target; /* from its own start */
};

/* The first operand in that place, or NULL. */
const struct operand *instruction_operand(const struct instruction *instruction, enum place place);

/* For decoders. A fixed register that is there already only gains the access. */
void instruction_add(struct instruction *instruction, struct operand operand);

/* For decoders, last: adds the flags as an operand, and sets `same_sources`. */
void instruction_finish(struct instruction *instruction);

/* One architecture's decoder. Each works on any machine, so that a saved table can travel. */
struct decoder {
    const char *arch;
    bool (*decode)(const uint8_t *bytes, size_t size, struct instruction *instruction);

    /* As assembly. NULL where the form's name is all that the decoder knows. */
    void (*print)(const uint8_t *bytes, const struct instruction *instruction, char *text,
                  size_t size);
};

/* The first has no functions in a build without Zydis. */
extern const struct decoder x86_decoder, aarch64_decoder;
