/* The forms of the table, and what their kernels have to mind. */
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/isa/aarch64/aarch64.h"

bool isa_decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    return aarch64_decode(bytes, size, instruction);
}

/* By the last floating-point register in the name, which is a source. */
static enum pattern float_pattern(const char *name)
{
    enum pattern pattern = PATTERN_F32;

    for (const char *at = strchr(name, ' '); *at; at++)
        if (strchr("hsd", *at) && strchr(" .1248", at[-1]) && strchr(",[", at[1]))
            pattern = *at == 'h' ? PATTERN_F16 : *at == 's' ? PATTERN_F32 : PATTERN_F64;
    return pattern;
}

static void classify(const struct encoding *encoding, struct isa_form *form)
{
    unsigned traits = encoding->traits;
    bool sve = text_equal(encoding->extension, "sve");

    text_copy(form->extension, EXTENSION_SIZE, encoding->extension);
    form->excluded =
        traits & (CALLS | RETURNS)
            ? "a call and its return cannot be timed apart; see cpu.indirect_call.latency"
        : traits & (SYSTEM | SYSTEM_CALL) ? "system instructions are not measured"
        : traits & PREFIX ? "a prefix cannot be timed apart from the instruction after it"
                          : NULL;
    form->registers = sve ? LOAD_SVE : LOAD_NEON;
    form->vector_bytes = sve ? 32 : 0; /* only to sort them last */
    form->pattern = traits & FLOAT     ? float_pattern(encoding->name)
                    : traits & DIVIDES ? PATTERN_DENSE
                                       : PATTERN_ONE;
    form->data_dependent = traits & DIVIDES;
    form->taken = traits & JUMPS;
    form->opaque = traits & (OPAQUE | BRANCHES | JUMPS);
    for (unsigned i = 0; i < form->sample.operand_count; i++) {
        const struct operand *operand = &form->sample.operands[i];
        bool general = operand->file == FILE_GENERAL;

        if (operand->place == PLACE_ADDRESS || operand->place == PLACE_INDEX ||
            (general && (traits & BRANCHES || (traits & DIVIDES && i == 2))))
            form->special |= 1U << i;
    }
}

/* With its registers all different, so that it is no alias. */
static uint32_t sample_word(const struct encoding *encoding)
{
    const struct register_field *fields = aarch64_layouts[encoding->layout].registers;
    uint32_t word = encoding->word;

    for (unsigned i = 0; i < FIELDS_MAX; i++)
        word |= fields[i].unit * (i + 1);
    return word;
}

static bool is_listed(const struct isa_form *forms, size_t count, const char *name)
{
    while (count > 0 && !text_equal(forms[count - 1].name, name))
        count--;
    return count > 0;
}

struct isa_form *isa_list(size_t *count)
{
    size_t encodings = aarch64_groups[COUNT(aarch64_groups) - 1];
    struct isa_form *forms = calloc(2 * encodings, sizeof *forms);

    *count = 0;
    for (size_t i = 0; forms && i < encodings; i++) {
        const struct encoding *encoding = &aarch64_encodings[i];
        struct isa_form *form = &forms[*count];
        uint32_t word = sample_word(encoding);

        if (aarch64_find(word) != encoding || is_listed(forms, *count, encoding->name))
            continue;
        ++*count;
        memcpy(form->bytes, &word, sizeof word);
        text_copy(form->name, FORM_SIZE, encoding->name);
        isa_decode(form->bytes, sizeof word, &form->sample);
        classify(encoding, form);
        if (encoding->traits & BRANCHES) {
            forms[*count] = *form;
            forms[*count].taken = true;
            text_format(forms[(*count)++].name, FORM_SIZE, "{taken} %s", encoding->name);
        }
    }
    return forms;
}
