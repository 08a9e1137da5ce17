/*
 * Follows a repeated block's arithmetic on made-up values, to learn which memory it touches. Sums
 * and multiples are computed, and any other result is a hash of its inputs. So addresses meet only
 * where the code shows that they must.
 *
 * The timer starts a block with these same values, so a prediction and a timing assume the same.
 */
#pragma once

#include "lib/isa/block.h"

enum { LINE_BYTES = 64, PAGE_BYTES = 4096, TRACE_VARIABLES_MAX = 32 };

/* How the first values are made up. */
struct placement {
    uint64_t base;         /* every pointer is above this */
    uint64_t seed;         /* for each pointer's place in its page */
    unsigned misalignment; /* of arrays, from the start of a line */
    unsigned stack_offset; /* the same for the stack pointer */
    unsigned extra_stride; /* for each stride that the code does not show */
    bool small_constants;  /* what never changes, and is no term of an address, is no pointer */
};

/* A load or a store, in the last repetition that was followed. */
struct access {
    uint64_t address;
    int64_t stride; /* from the repetition before */
    uint64_t array; /* the same for accesses that are made from the same pointers */
    unsigned bytes; /* 0 if there is no such access */
    uint8_t base;   /* the register's number, or UINT8_MAX */
    bool regular;   /* the stride is always the same */
};

struct traced {
    struct access load, store;
    uint64_t repeats; /* of a string instruction, if the code sets its count; or else 0 */
};

/* A pointer or a stride that the block keeps at a fixed address, as on the stack. */
struct variable {
    uint64_t address, value;
    unsigned bytes;
};

struct trace {
    uint64_t registers[REGISTERS_MAX]; /* at the start */
    struct variable variables[TRACE_VARIABLES_MAX];
    size_t variable_count;
    unsigned index_bytes; /* of the widest load from an array that leads to an address, or 0 */
    bool has_made_up_stride;
};

/* `traced` has room for each instruction. Those that a jump skips get no access. */
void trace_block(const struct block *block, const struct placement *placement, struct trace *trace,
                 struct traced *traced);

/* The same, but an access whose stride is in a register does not count as regular. */
void trace_known_strides(const struct block *block, struct traced *traced, struct traced *scratch);

/* The address in another repetition, counted from the first, of a regular access. */
uint64_t access_address(const struct access *access, size_t repetition);
