#include "lib/isa/filler.h"

#include "lib/base/text.h"

enum { NARROW_BYTES = 16 };

static bool encode(const struct isa_form *form, unsigned slot, uint8_t bytes[ENCODING_MAX],
                   uint8_t *size)
{
    struct code code = {.bytes = bytes, .capacity = ENCODING_MAX};
    struct instruction decoded;
    uint8_t numbers[OPERANDS_MAX];

    for (unsigned i = 0; i < form->sample.operand_count; i++) {
        const struct operand *operand = &form->sample.operands[i];

        numbers[i] = (uint8_t)(operand->written ? isa_temporary : isa_constant)(operand->file);
    }
    isa_emit(&(struct assembly){.code = &code, .form = form, .apart = true}, numbers, slot);
    *size = (uint8_t)code.size;
    return !code.failed && isa_decode(bytes, code.size, &decoded) &&
           text_equal(decoded.form, form->sample.form);
}

bool filler_make(struct filler *filler, const struct isa_form *const forms[2])
{
    *filler = (struct filler){0};
    for (unsigned i = 0; i < 2; i++) {
        const struct operand *memory = instruction_operand(&forms[i]->sample, PLACE_MEMORY);
        bool loads = memory && memory->read;

        /* One bank of the cache may serve fewer loads than the core can issue. */
        if (!encode(forms[i], loads ? i : 0, filler->bytes[i], &filler->sizes[i]))
            return false;
        filler->registers = (unsigned)size_max(filler->registers, forms[i]->registers);
        filler->is_wide |= forms[i]->sample.vector_bytes > NARROW_BYTES;
    }
    return true;
}

void filler_append(struct code *code, const struct filler *filler, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        code_append(code, filler->bytes[i % 2], filler->sizes[i % 2]);
}
