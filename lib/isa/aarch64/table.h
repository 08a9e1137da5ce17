/* The AArch64 forms: for each, one word that is an example of it, and the bits that all share. */
#pragma once

#include "lib/isa/instruction.h"

enum traits {
    TESTS = 1 << 0, /* the flags */
    SETS = 1 << 1,
    LOADS = 1 << 2,
    STORES = 1 << 3,
    FLOAT = 1 << 4,
    DIVIDES = 1 << 5,
    OPAQUE = 1 << 6, /* no chain can be led through it */
    BRANCHES = 1 << 7,
    JUMPS = 1 << 8,
    CALLS = 1 << 9,
    RETURNS = 1 << 10,
    SYSTEM_CALL = 1 << 11,
    SYSTEM = 1 << 12,

    /* Aliases of the bitfield moves, which only the relation of two fields tells apart. */
    SHIFTS_LEFT = 1 << 13,
    INSERTS = 1 << 14,

    PREFIX = 1 << 15, /* it is defined only before an instruction that overwrites its result */
};

enum { READ = 1, WRITTEN = 2, MAY_BE_SP = 4 };
enum { ZERO_OR_SP = 31, FIELDS_MAX = 5 };

struct register_field {
    uint32_t unit; /* what register 1 adds to the word: two bits if an alias names it twice */
    uint8_t bits, place, file, access, span;
};

struct layout {
    struct {
        uint8_t shift, bits, step;
        bool is_signed;
    } offset; /* of an address whose base is not updated; `bits` is 0 if there is none */
    struct register_field registers[FIELDS_MAX];
};

struct encoding {
    const char *name, *extension;
    uint32_t word, fixed;
    uint16_t traits, layout;
    uint8_t memory_bytes;
};

extern const struct layout aarch64_layouts[];

/* In groups by bits 25 to 28, and in each group with an alias before what it stands for. */
extern const struct encoding aarch64_encodings[];
extern const uint16_t aarch64_groups[17]; /* where each starts */

const struct encoding *aarch64_find(uint32_t word);

/* The field that holds a direct branch's distance in words, as a mask. */
uint32_t aarch64_target_field(const struct encoding *encoding);

bool aarch64_decode(const uint8_t *bytes, size_t size, struct instruction *instruction);
