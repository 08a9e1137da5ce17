#include "lib/isa/instruction.h"

#include <string.h>

const char *const place_names[] = {"",      "op1",    "op2",          "op3",   "op4",
                                   "op5",   "op6",    "mask",         "flags", "address",
                                   "index", "memory", X86_PLACE_NAMES};

const struct operand *instruction_operand(const struct instruction *instruction, enum place place)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].place == place)
            return &instruction->operands[i];
    return NULL;
}

void instruction_add(struct instruction *instruction, struct operand operand)
{
    for (unsigned i = 0; operand.fixed && i < instruction->operand_count; i++) {
        struct operand *known = &instruction->operands[i];

        if (known->fixed && known->file == operand.file && known->number == operand.number) {
            known->read |= operand.read;
            known->written |= operand.written;
            return;
        }
    }
    operand.span += operand.span == 0;
    if (instruction->operand_count < OPERANDS_MAX)
        instruction->operands[instruction->operand_count++] = operand;
}

void instruction_finish(struct instruction *instruction)
{
    const struct operand *first = NULL;
    unsigned sources = 0;
    bool same = true;

    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];

        if (!operand->read)
            continue;
        first = first ? first : operand;
        same &= operand->file == first->file && operand->number == first->number &&
                operand->place <= PLACE_OP6;
        sources++;
    }
    instruction->same_sources = same && sources >= 2;
    if (instruction->flags_read || instruction->flags_written)
        instruction_add(instruction, (struct operand){.place = PLACE_FLAGS,
                                                      .file = FILE_FLAGS,
                                                      .read = instruction->flags_read,
                                                      .written = instruction->flags_written,
                                                      .fixed = true});
}

static uint32_t letter_bit(char letter)
{
    return UINT32_C(1) << (letter & 31);
}

static enum work find_work(const char *form, const struct work_words *rows)
{
    char mnemonic[FORM_SIZE];
    uint32_t letters = 0;
    size_t length = 0;

    for (; form[length] && form[length] != ' '; length++)
        letters |= letter_bit(mnemonic[length] = form[length]);
    mnemonic[length] = '\0';

    /* The letters rule out nearly every word, which is far quicker than a search. */
    for (; *rows->words[0]; rows++)
        for (size_t i = 0; *rows->words[i]; i++)
            if (!((letter_bit(rows->words[i][0]) | letter_bit(rows->words[i][1])) & ~letters) &&
                strstr(mnemonic, rows->words[i]))
                return rows->work;
    return rows->work;
}

void instruction_classify(struct instruction *instruction, const struct work_words *rows)
{
    bool has_general = false;

    for (unsigned i = 0; i < instruction->operand_count; i++)
        has_general |= instruction->operands[i].file == FILE_GENERAL &&
                       instruction->operands[i].place <= PLACE_OP6;
    instruction->work = !instruction->vector_bytes ? WORK_GENERAL
                        : has_general              ? WORK_CROSSING
                                                   : find_work(instruction->form, rows);
}
