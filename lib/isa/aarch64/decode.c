/* From a word to what it reads and writes. It needs no AArch64 to run on. */
#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/isa/aarch64/table.h"

#include "lib/isa/aarch64/forms.inc"

enum { NEON_BYTES = 16 };

static const struct work_words works[] = {
    {WORK_CONVERT, {"cvt", "frint"}},
    {WORK_SHUFFLE, {"zip", "uzp", "trn", "ext", "dup", "tbl", "rev", "xtl", "xtn"}},
    {WORK_LOGIC, {"and", "or", "bic", "bsl", "bit", "bif"}},
    {WORK_OTHER, {"mov", "ld", "st"}},
    {WORK_FLOAT_DIVIDE, {"fdiv", "fsqrt"}},
    {WORK_FLOAT_MULTIPLY, {"fmul", "fml", "fmad", "fmsub", "fnm"}},
    {WORK_INTEGER_MULTIPLY, {"mul", "ml", "dot"}},
    {WORK_FLOAT_ADD, {"fadd", "fsub", "fmin", "fmax", "fcm"}},
    {.work = WORK_INTEGER}};

static unsigned number_in(uint32_t word, const struct register_field *field)
{
    return word >> __builtin_ctz(field->unit) & ((1U << field->bits) - 1);
}

static bool matches(const struct encoding *encoding, uint32_t word)
{
    const struct register_field *fields = aarch64_layouts[encoding->layout].registers;
    unsigned rotation = word >> 16 & 63;
    unsigned top = word >> 10 & 63;

    if ((encoding->traits & SHIFTS_LEFT && top + 1 != rotation) ||
        (encoding->traits & INSERTS && top >= rotation))
        return false;
    for (const struct register_field *field = fields; field < fields + FIELDS_MAX && field->unit;
         field++)
        if ((word & field->unit * ((1U << field->bits) - 1)) !=
            field->unit * number_in(word, field))
            return false;
    return true;
}

/* An unconditional branch's distance reaches into bit 25, so its group is one of two. */
const struct encoding *aarch64_find(uint32_t word)
{
    unsigned group = (word & 0x7c000000) == 0x14000000 ? 10 : word >> 25 & 15;

    for (const struct encoding *encoding = &aarch64_encodings[aarch64_groups[group]];
         encoding < &aarch64_encodings[aarch64_groups[group + 1]]; encoding++)
        if (((word ^ encoding->word) & encoding->fixed) == 0 && matches(encoding, word))
            return encoding;
    return NULL;
}

uint32_t aarch64_target_field(const struct encoding *encoding)
{
    if (!text_ends(encoding->name, "label"))
        return 0;
    return !(encoding->traits & BRANCHES) ? 0x3ffffff : *encoding->name == 't' ? 0x7ffe0 : 0xffffe0;
}

static int64_t sign_extend(uint32_t value, unsigned bits)
{
    return (int64_t)value - (int64_t)(value >> (bits - 1) & 1) * (INT64_C(1) << bits);
}

static void add_registers(const struct layout *layout, uint32_t word,
                          struct instruction *instruction)
{
    for (uint8_t i = 0; i < FIELDS_MAX && layout->registers[i].unit; i++) {
        const struct register_field *field = &layout->registers[i];
        uint8_t number = (uint8_t)number_in(word, field);

        if (field->file == FILE_VECTOR)
            instruction->vector_bytes = NEON_BYTES;
        if (field->file != FILE_GENERAL || number != ZERO_OR_SP || field->access & MAY_BE_SP)
            instruction_add(instruction, (struct operand){.place = field->place,
                                                          .file = field->file,
                                                          .number = number,
                                                          .span = field->span,
                                                          .read = field->access & READ,
                                                          .written = field->access & WRITTEN,
                                                          .field = i});
    }
}

/* The three groups of encodings that write their base back keep the amount in different places. */
static int64_t base_step_of(const struct encoding *encoding, uint32_t word)
{
    bool is_structure = (word & 0x3e000000) == 0x0c000000;
    bool is_pair = (word & 0x38000000) == 0x28000000;

    return is_structure ? encoding->memory_bytes
           : is_pair    ? sign_extend(word >> 15 & 0x7f, 7) * (encoding->memory_bytes / 2)
                        : sign_extend(word >> 12 & 0x1ff, 9);
}

static void add_memory(const struct encoding *encoding, uint32_t word,
                       struct instruction *instruction)
{
    const struct layout *layout = &aarch64_layouts[encoding->layout];
    const struct operand *base = instruction_operand(instruction, PLACE_ADDRESS);
    uint32_t offset = word >> layout->offset.shift & ((1U << layout->offset.bits) - 1);

    instruction->memory_bytes = encoding->memory_bytes;
    instruction->scale = strstr(encoding->name, "lsl") ? encoding->memory_bytes : 1;
    instruction->displacement =
        layout->offset.step *
        (layout->offset.is_signed ? sign_extend(offset, layout->offset.bits) : offset);
    if (base && base->written) {
        instruction->base_step = base_step_of(encoding, word);
        instruction->displacement = text_ends(encoding->name, "!") ? instruction->base_step : 0;
    }
    instruction_add(instruction, (struct operand){.place = PLACE_MEMORY,
                                                  .file = FILE_MEMORY,
                                                  .read = encoding->traits & LOADS,
                                                  .written = encoding->traits & STORES,
                                                  .fixed = layout->offset.bits == 0});
}

static void add_flow(const struct encoding *encoding, uint32_t word,
                     struct instruction *instruction)
{
    unsigned traits = encoding->traits;
    uint32_t field = traits & (BRANCHES | JUMPS) ? aarch64_target_field(encoding) : 0;

    instruction->flow = traits & BRANCHES      ? FLOW_BRANCH
                        : traits & JUMPS       ? (field ? FLOW_JUMP : FLOW_INDIRECT)
                        : traits & CALLS       ? FLOW_CALL
                        : traits & RETURNS     ? FLOW_RETURN
                        : traits & SYSTEM_CALL ? FLOW_SYSTEM
                                               : FLOW_NEXT;
    if (field)
        instruction->target = 4 * sign_extend((word & field) >> __builtin_ctz(field),
                                              (unsigned)__builtin_popcount(field));
}

static void add_arithmetic(uint32_t word, struct instruction *instruction)
{
    bool adds_immediate = (word & 0x1f800000) == 0x11000000;
    bool adds_register = (word & 0x1fe0fc00) == 0x0b000000; /* with no shift */
    bool copies = (word & 0x7fe0ffe0) == 0x2a0003e0;
    bool negative = word >> 30 & 1;
    int64_t magnitude = (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1) * 12;

    /* neg is a subtraction from the zero register, which is no operand. */
    adds_register &= (word >> 5 & 31) != ZERO_OR_SP;
    instruction->factor = instruction->is_sum = adds_immediate || adds_register || copies;
    instruction->subtracts = adds_register && negative;
    instruction->immediate = adds_immediate        ? (negative ? -magnitude : magnitude)
                             : instruction->is_sum ? 0
                                                   : word;
}

static uint32_t read_word(const uint8_t *bytes, size_t size)
{
    uint32_t word = 0;

    for (size_t i = 0; i < size_min(size, sizeof word); i++)
        word |= (uint32_t)bytes[i] << 8 * i;
    return word;
}

bool aarch64_decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    uint32_t word = read_word(bytes, size);
    const struct encoding *encoding = size < sizeof word ? NULL : aarch64_find(word);

    if (!encoding)
        return false;
    *instruction = (struct instruction){.length = sizeof word,
                                        .flags_read = encoding->traits & TESTS ? FLAGS_ALL : 0,
                                        .flags_written = encoding->traits & SETS ? FLAGS_ALL : 0};
    text_copy(instruction->form, FORM_SIZE, encoding->name);
    add_registers(&aarch64_layouts[encoding->layout], word, instruction);
    if (encoding->traits & (LOADS | STORES))
        add_memory(encoding, word, instruction);
    add_flow(encoding, word, instruction);
    add_arithmetic(word, instruction);
    instruction->divides = (encoding->traits & (DIVIDES | FLOAT)) == DIVIDES;
    instruction_finish(instruction);
    instruction_classify(instruction, works);
    return true;
}

/* Every instruction is one word, so an unknown one does not hide those after it. */
static bool decode_any(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    uint32_t word = read_word(bytes, size);

    if (aarch64_decode(bytes, size, instruction))
        return true;
    *instruction = (struct instruction){.length = sizeof word, .is_unknown = true};
    text_format(instruction->form, FORM_SIZE, ".inst 0x%08" PRIx32, word);
    return size >= sizeof word;
}

static bool skim(const uint8_t *bytes, size_t size, struct outline *outline)
{
    enum { NOP = (int)0xd503201f };
    uint32_t word = read_word(bytes, size);
    bool traps = word >> 16 == 0 || word >> 21 == 0x6a1; /* udf or brk */
    bool may_branch = (word >> 26 & 7) == 5;
    const struct encoding *encoding = may_branch ? aarch64_find(word) : NULL;
    struct instruction instruction;

    instruction.flow = traps ? FLOW_RETURN : FLOW_NEXT;
    instruction.target = 0;
    if (encoding && !traps)
        add_flow(encoding, word, &instruction);
    *outline =
        (struct outline){sizeof word, instruction.flow, instruction.target, word == (uint32_t)NOP};
    return size >= sizeof word;
}

static unsigned retarget(uint8_t *bytes, const struct instruction *branch, int64_t distance)
{
    uint32_t word = read_word(bytes, branch->length);
    uint32_t field = aarch64_target_field(aarch64_find(word));

    word = (word & ~field) | ((uint32_t)(distance / 4) << __builtin_ctz(field) & field);
    memcpy(bytes, &word, sizeof word);
    return sizeof word;
}

static uint32_t version(void)
{
    return NAMES_CHECKSUM;
}

const struct decoder aarch64_decoder = {"aarch64", ZERO_OR_SP, 0,    decode_any, skim,
                                        retarget,  NULL,       NULL, version};
