#include "lib/probes/gpu/api/vulkan/module.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { SPIRV_1_3 = 0x10300 }; /* the newest that Vulkan 1.1 takes */

spirv_id module_id(struct module *module)
{
    return ++module->last_id;
}

static void append(struct section_words *section, struct operands operands)
{
    assert(section->count + operands.count <= SECTION_WORDS_MAX);
    for (size_t i = 0; i < operands.count; i++)
        section->words[section->count++] = operands.words[i];
}

static uint32_t first_word(SpvOp op, size_t operand_count)
{
    return (uint32_t)(1 + operand_count) << SpvWordCountShift | op;
}

void module_add(struct module *module, enum section section, SpvOp op, struct operands operands)
{
    append(&module->sections[section], OPERANDS(first_word(op, operands.count)));
    append(&module->sections[section], operands);
}

void module_add_named(struct module *module, SpvOp op, struct operands before, const char *name,
                      struct operands after)
{
    struct section_words *section = &module->sections[SECTION_PREAMBLE];
    uint32_t words[8] = {0};
    struct operands text = {words, strlen(name) / sizeof *words + 1};

    assert(text.count <= COUNT(words));
    for (size_t i = 0; name[i]; i++)
        words[i / 4] |= (uint32_t)(unsigned char)name[i] << 8 * (i % 4);
    append(section, OPERANDS(first_word(op, before.count + text.count + after.count)));
    append(section, before);
    append(section, text);
    append(section, after);
}

spirv_id module_define(struct module *module, enum section section, SpvOp op, spirv_id type,
                       struct operands operands)
{
    spirv_id id = module_id(module);
    struct operands result = type ? OPERANDS(type, id) : OPERANDS(id);

    append(&module->sections[section], OPERANDS(first_word(op, result.count + operands.count)));
    append(&module->sections[section], result);
    append(&module->sections[section], operands);
    return id;
}

spirv_id module_intern(struct module *module, SpvOp op, spirv_id type, struct operands operands)
{
    const struct section_words *globals = &module->sections[SECTION_GLOBALS];
    size_t id_at = type ? 2 : 1;

    for (const uint32_t *old = globals->words; old < globals->words + globals->count;
         old += *old >> SpvWordCountShift) {
        bool same = *old == first_word(op, id_at + operands.count) && (!type || old[1] == type);

        for (size_t i = 0; same && i < operands.count; i++)
            same = old[id_at + 1 + i] == operands.words[i];
        if (same)
            return old[id_at];
    }
    return module_define(module, SECTION_GLOBALS, op, type, operands);
}

uint32_t *module_link(const struct module *module, size_t *size_bytes)
{
    const uint32_t header[] = {SpvMagicNumber, SPIRV_1_3, 0, module->last_id + 1, 0};

    *size_bytes = sizeof header;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        *size_bytes += module->sections[i].count * sizeof *header;

    uint32_t *words = malloc(*size_bytes);
    if (!words)
        return NULL;
    memcpy(words, header, sizeof header);
    for (size_t i = 0, at = COUNT(header); i < SECTION_COUNT; at += module->sections[i++].count)
        memcpy(words + at, module->sections[i].words, module->sections[i].count * sizeof *words);
    return words;
}
