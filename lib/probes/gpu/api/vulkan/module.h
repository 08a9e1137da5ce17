/* Assembles a SPIR-V module: numbers its results, and keeps its sections in the required order. */
#pragma once

#include <spirv/unified1/spirv.h>

#include "lib/probes/gpu/program.h"

typedef uint32_t spirv_id;

enum section {
    SECTION_PREAMBLE,
    SECTION_DECORATIONS,
    SECTION_GLOBALS,
    SECTION_CODE,
    SECTION_COUNT
};

/* No value of a program takes as many as 16 words in any section. */
enum { SECTION_WORDS_MAX = 16 * PROGRAM_VALUES_MAX };

struct section_words {
    uint32_t words[SECTION_WORDS_MAX];
    size_t count;
};

/* Starts as all zeros. */
struct module {
    struct section_words sections[SECTION_COUNT];
    spirv_id last_id;
};

struct operands {
    const uint32_t *words;
    size_t count;
};

#define OPERANDS(...)                                   \
    ((struct operands){(const uint32_t[]){__VA_ARGS__}, \
                       sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)})
#define NO_OPERANDS ((struct operands){NULL, 0})

spirv_id module_id(struct module *module);

void module_add(struct module *module, enum section section, SpvOp op, struct operands operands);

/* For an instruction with a string among its operands. */
void module_add_named(struct module *module, SpvOp op, struct operands before, const char *name,
                      struct operands after);

/* Adds an instruction with a new result. `type` is 0 if that result is itself a type. */
spirv_id module_define(struct module *module, enum section section, SpvOp op, spirv_id type,
                       struct operands operands);

/* The same for a type or constant, which is added only the first time. */
spirv_id module_intern(struct module *module, SpvOp op, spirv_id type, struct operands operands);

/* NULL if out of memory. Release the result with free(). */
uint32_t *module_link(const struct module *module, size_t *size_bytes);
