/* A decoded instruction, in terms that suit every architecture. */
#pragma once

#include "lib/base/base.h"
#include "lib/isa/x86_64/places.h"

enum { FORM_SIZE = 64, OPERANDS_MAX = 12, REGISTERS_MAX = 32 };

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
    PLACE_IMPLICIT, /* and so on: registers that a form uses without naming them */
    PLACE_COUNT = PLACE_IMPLICIT + X86_PLACES,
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
    bool merges;   /* it is read only for bits that programs seldom want: a false dependency */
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

/* What a write to a vector register does to the bits above its own width. */
enum upper_bits {
    UPPER_NONE,    /* it writes no vector, or the architecture has only one way */
    UPPER_KEPT,    /* as SSE does */
    UPPER_ZEROED,  /* as AVX does */
    UPPER_CLEARED, /* in all registers at once */
};

/* What kind of unit an instruction is for, as far as its name and operands show. */
enum work {
    WORK_OTHER, /* a plain move, as a rule */
    WORK_GENERAL,
    WORK_CROSSING, /* between general and vector registers */
    WORK_INTEGER,  /* and all below, in vector registers */
    WORK_INTEGER_MULTIPLY,
    WORK_LOGIC,
    WORK_SHUFFLE,
    WORK_CONVERT,
    WORK_FLOAT_ADD,
    WORK_FLOAT_MULTIPLY,
    WORK_FLOAT_DIVIDE,

    /* These are never an instruction's `work`. Its memory operand shows them. */
    WORK_LOAD,
    WORK_VECTOR_LOAD,
    WORK_STORE,
    WORK_VECTOR_STORE,
};

struct instruction {
    char form[FORM_SIZE];
    const char *encoding; /* a pseudo-prefix that tells it from a form of the same name, or NULL */
    unsigned offset;      /* in its block */
    unsigned length;
    bool is_unknown; /* to the decoder, which gives only its length */
    struct operand operands[OPERANDS_MAX];
    unsigned operand_count;
    uint8_t flags_read, flags_written;
    bool same_sources; /* it reads one register twice, and no other */

    /* Of its memory operand. */
    unsigned memory_bytes, scale;
    int64_t displacement;
    unsigned relative_at; /* where a displacement from the instruction's end is encoded, or 0 */

    bool is_masked;       /* it touches only the elements that a mask selects */
    bool is_thread_local; /* its address counts from a segment's base, or it uses such a base */
    bool is_non_temporal; /* it stores past the caches */

    int64_t base_step; /* what it adds to its base register, if it writes that back */

    /*
     * If `factor` is not 0, its general result is that times the sum of its sources, plus
     * `immediate`. An address that is not accessed counts as a source.
     */
    int64_t factor, immediate;
    bool subtracts; /* its second source */
    bool is_sum;    /* a plain addition, subtraction or copy, which a core may fuse or fold */
    bool divides;   /* integers, in a time that may depend on their values */

    enum work work;
    unsigned vector_bytes; /* of its widest vector register, or 0 */
    enum upper_bits upper_bits;

    bool repeats;           /* it accesses memory as many times as a register says */
    uint8_t count_register; /* that one */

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

/* The work of vector instructions whose mnemonic holds one of these words. */
struct work_words {
    enum work work;
    char words[16][10];
};

/* For decoders: sets `work`, by the first row that matches. The last has no words. */
void instruction_classify(struct instruction *instruction, const struct work_words *rows);

/* As much of an instruction as control flow needs. A trap counts as a return. */
struct outline {
    unsigned length;
    enum flow flow;
    int64_t target;
    bool is_padding;
};

enum { INSTRUCTION_BYTES_MAX = 15 };

/* One architecture's decoder. Each works on any machine, so that a saved table can travel. */
struct decoder {
    const char *arch;
    uint8_t stack_pointer;
    uint32_t upper_dividends; /* a bit for each register that holds the upper half of one */
    bool (*decode)(const uint8_t *bytes, size_t size, struct instruction *instruction);

    /* Several times quicker than that. */
    bool (*skim)(const uint8_t *bytes, size_t size, struct outline *outline);

    /*
     * Makes a copy of a direct branch lead `distance` bytes from its start. Returns its length,
     * which grows only if the distance needs that.
     */
    unsigned (*retarget)(uint8_t *bytes, const struct instruction *branch, int64_t distance);

    /* Of a conditional branch. NULL where Linux does not sample the flags. */
    bool (*is_taken)(const uint8_t *bytes, const struct instruction *branch, uint64_t flags);

    /* As assembly. NULL where the form's name is all that the decoder knows. */
    void (*print)(const uint8_t *bytes, const struct instruction *instruction, char *text,
                  size_t size);

    /* Never 0. Another version may have other forms, or other names for them. */
    uint32_t (*version)(void);
};

/* The first has no functions in a build without Zydis. */
extern const struct decoder x86_decoder, aarch64_decoder;
