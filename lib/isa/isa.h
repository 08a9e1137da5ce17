/*
 * What an architecture provides: its forms, a decoder, and the pieces from which kernel.c builds
 * loops. The build picks one folder.
 */
#pragma once

#include "lib/isa/code.h"
#include "lib/isa/data.h"
#include "lib/isa/instruction.h"

enum { EXTENSION_SIZE = 24, ENCODING_MAX = 15 };

struct isa_form {
    char name[FORM_SIZE]; /* the sample's, after any pseudo-prefix */
    char extension[EXTENSION_SIZE];
    const char *excluded; /* why it is not measured, or NULL */
    struct instruction sample;
    uint8_t bytes[ENCODING_MAX]; /* the sample's */

    unsigned vector_bytes; /* of its widest register; 0 if it has none */
    unsigned registers;    /* which ones a kernel must load, in the architecture's own terms */
    enum pattern pattern;
    bool data_dependent; /* some cores have short cuts for some values */
    bool stores;         /* in its kernel, with no memory operand to show it */
    bool taken;          /* a branch that is */
    bool opaque;         /* no chain can be led through it */

    /* A bit for each of the sample's operands. */
    uint16_t special;  /* it needs another value than the pattern */
    uint16_t consumed; /* and needs it again before every copy */
};

/* A memory operand. Where the form has no room for the index, it is left out. */
struct address {
    uint8_t base, index; /* the index is REGISTERS_MAX if there is none */
    uint8_t scale;
    int32_t displacement;
};

/* What the pieces of one kernel share. */
struct assembly {
    struct code *code;
    const struct isa_form *form; /* NULL in a kernel of helper instructions alone */
    bool simple_data;
    const void *data; /* the kernel's data pointer */
    bool apart;       /* memory operands go below that pointer, away from those of another form */
    const struct address *address; /* if set, in place of the slot and of the numbers for it */
};

/* Decoding */

bool isa_decode(const uint8_t *bytes, size_t size, struct instruction *instruction);

/* Every form, in any order. Release them with free(). NULL without memory. */
struct isa_form *isa_list(size_t *count);

/* Generating */

/* A bit for each register that a kernel may give to the form's operands. */
uint32_t isa_free_registers(const struct isa_form *form, enum file file);

/* The register that is kept for helper instructions to write. */
unsigned isa_temporary(enum file file);

/* One that no kernel writes. The general one is the data pointer. */
unsigned isa_constant(enum file file);

/*
 * One copy of the form, with a register for each operand, and its memory operand in that slot.
 * Returns where the copy itself starts: a branch has other instructions around it.
 */
size_t isa_emit(const struct assembly *assembly, const uint8_t *numbers, unsigned slot);

/* Gives an operand's register its first value again, which ends any chain through it. */
void isa_restore(const struct assembly *assembly, unsigned operand, unsigned number);

/* Copies between neighbouring files. From flags or a mask, it also reads its destination. */
void isa_transfer(const struct assembly *assembly, enum file from, unsigned source, enum file to,
                  unsigned destination);

/* Loads what the form stored in that slot into the file's temporary register. */
void isa_reload(const struct assembly *assembly, enum file to, unsigned slot);

/* Makes a general or vector register wait for another, and keep its value. */
void isa_link(const struct assembly *assembly, enum file file, unsigned source,
              unsigned destination);

/* Returns where the loop starts. */
size_t isa_begin_loop(const struct assembly *assembly);
void isa_end_loop(const struct assembly *assembly, size_t start);

/* Repeating a block */

/*
 * Saves what the caller needs back, loads each general register from the kernel's data, which is an
 * array of their values, and lets all finish.
 */
void isa_begin_block(struct code *code, uint64_t *saved);

/* Zeroes the vector registers in the way that programs do, which a core may remember. */
void isa_zero_vectors(struct code *code, unsigned registers);

/* Lets the block finish, its stores too, and returns. */
void isa_end_block(struct code *code, const uint64_t *saved);

/* A bit for each general register that can count a loop's trips. */
extern const uint32_t isa_counter_registers;

/* Subtracts 1 from a register, or with REGISTERS_MAX from memory near the code. */
void isa_append_countdown(struct code *code, unsigned number, const uint64_t *memory);

/* Adds a constant below 4,096 to a general register. */
void isa_append_advance(struct code *code, unsigned number, unsigned step);

/* Branches to that offset in the code, unless the last result was 0. */
void isa_append_loop_branch(struct code *code, size_t start);

/* Points a copy of a thread-local access elsewhere, since the process needs its own storage. */
void isa_leave_thread_storage(uint8_t *bytes, const struct instruction *instruction);

/* False if it has no opposite. */
bool isa_invert(uint8_t *bytes, const struct instruction *branch);

/* Makes a copy of a prefetch fault as a load would, so that its page gets mapped. */
void isa_load_for_prefetch(uint8_t *bytes, const struct instruction *instruction);

void isa_append_trap(struct code *code);
void isa_append_nops(struct code *code, size_t size); /* fewer bytes than CODE_ALIGNMENT */

/* Running, on that architecture alone */

/* Whether the chip would take the form for another instruction, where most forms would trap. */
bool isa_is_mistaken(const struct isa_form *form);

/* The bytes in the form's widest register on this chip. */
size_t isa_vector_bytes(const struct isa_form *form);

struct kernel_call {
    const void *code;
    void *data;
    const void *pattern; /* fills the registers */
    unsigned registers;  /* as in the form */
};

/* At least one trip. Denormals are flushed meanwhile, and perhaps from then on. */
void isa_run(const struct kernel_call *call, uint64_t trips);

/* The value of `registers` for an instruction of a block, as far as this chip has them. */
unsigned isa_block_registers(const uint8_t *bytes, size_t size);

/* That value's widest vector, in bytes. */
size_t isa_block_vector_bytes(unsigned registers);

/* Clears what a block may have left in registers that isa_run() does not set. */
void isa_clean_up(void);

/* The value of `registers` for helper instructions that use that file. */
unsigned isa_helper_registers(enum file file);
