/* The pieces of AArch64 kernels. */
#include "lib/isa/aarch64/aarch64.h"

/* The helper instructions, with 0 in every register field. */
static const uint32_t ADR = 0x10000000, CBNZ = 0xb5000000, CMP = 0xeb00001f, CSEL_EQ = 0x9a800000,
                      EOR = 0xca000000, MOV = 0xaa0003e0, MOVN = 0x92800000, MOVZ = 0xd2800000,
                      MOVZ_HIGH = 0xd2a00000, MSR_NZCV = 0xd51b4200, RET = 0xd65f03c0,
                      SUB_1 = 0xd1000400, UDF = 0;
static const uint32_t FMOV_TO_VECTOR = 0x9e670000, FMOV_FROM_VECTOR = 0x9e660000,
                      VECTOR_EOR = 0x6e201c00, VECTOR_ORR = 0x4ea01c00;
static const uint32_t SVE_CMPEQ = 0x2400a000, SVE_INDEX = 0x04214000, SVE_MERGING_ORR = 0x04180000,
                      SVE_ORR = 0x04603000, SVE_PTRUE = 0x2518e3e0;
static const uint32_t LDUR = 0x38400000, LDUR_VECTOR = 0x3c400000, LDUR_Q = 0x3cc00000;

enum {
    BRANCH_SPACING = 32, /* a predictor holds only a few taken branches for each line */
    TYPICAL_DIVISOR = 3,
    OFFSET_MAX = 256, /* that every addressing mode reaches */
};

static void put(const struct assembly *assembly, uint32_t word, unsigned d, unsigned n, unsigned m)
{
    word |= d | n << 5 | m << 16;
    code_append(assembly->code, &word, sizeof word);
}

static const struct encoding *encoding_of(const struct isa_form *form)
{
    return aarch64_find(aarch64_word(form->bytes));
}

uint32_t isa_free_registers(const struct isa_form *form, enum file file)
{
    (void)form;
    return file == FILE_GENERAL  ? ((1U << GENERAL_CONSTANT) - 1) & ~(1U << PLATFORM_REGISTER)
           : file == FILE_VECTOR ? (1U << VECTOR_TEMPORARY) - 1
                                 : (1U << MASK_CONSTANT) - 1;
}

unsigned isa_temporary(enum file file)
{
    return file == FILE_GENERAL ? GENERAL_TEMPORARY : VECTOR_TEMPORARY;
}

unsigned isa_constant(enum file file)
{
    return file == FILE_GENERAL  ? DATA_POINTER
           : file == FILE_VECTOR ? VECTOR_CONSTANT
                                 : MASK_CONSTANT;
}

unsigned isa_helper_registers(enum file file)
{
    return file == FILE_MASK ? LOAD_SVE : LOAD_NEON;
}

/* Neighbouring slots, as in an array, where the form has an offset. */
static unsigned slot_offset(const struct isa_form *form, unsigned slot)
{
    return aarch64_layouts[encoding_of(form)->layout].offset.bits
               ? (unsigned)size_max(8, form->sample.memory_bytes) * slot % OFFSET_MAX
               : 0;
}

static uint32_t insert(uint32_t word, uint32_t field, uint32_t value)
{
    return (word & ~field) | (value << __builtin_ctz(field) & field);
}

static void pad(const struct assembly *assembly, uint32_t word, size_t end)
{
    while (assembly->code->size < end && !assembly->code->failed)
        put(assembly, word, 0, 0, 0);
}

/* A load or store of one register has three encodings. No mode has both an index and an offset. */
static uint32_t with_address(const struct assembly *assembly, const struct layout *layout,
                             uint32_t word)
{
    const struct address *address = assembly->address;
    bool is_scaled = (word & 0x3b000000) == 0x39000000;
    bool is_single = is_scaled || (word & 0x3b200c00) == 0x38000000;
    uint32_t unscaled = word & 0xfec003ff;
    int offset = address->displacement;
    int step = (int)layout->offset.step;
    int values = 1 << layout->offset.bits;
    int least = is_scaled ? 0 : -values / 2;

    if (address->index < REGISTERS_MAX) {
        assembly->code->failed |=
            !is_single || offset != 0 ||
            (address->scale > 1 && address->scale != assembly->form->sample.memory_bytes);
        return unscaled | 0x206800 | (uint32_t)address->index << 16 | (address->scale > 1) << 12;
    }
    if (offset % step == 0 && offset / step >= least && offset / step < least + values)
        return insert(word, (uint32_t)(values - 1) << layout->offset.shift,
                      (uint32_t)(offset / step));
    assembly->code->failed |= !is_single || offset < -OFFSET_MAX || offset >= OFFSET_MAX;
    return insert(unscaled, 0x1ff000, (uint32_t)offset);
}

/* A branch that goes the wrong way hangs or traps, and so cannot be timed by mistake. */
size_t isa_emit(const struct assembly *assembly, const uint8_t *numbers, unsigned slot)
{
    const struct isa_form *form = assembly->form;
    const struct encoding *encoding = encoding_of(form);
    const struct layout *layout = &aarch64_layouts[encoding->layout];
    size_t end = assembly->code->size + BRANCH_SPACING;
    const struct address *address = assembly->address;
    uint32_t word = encoding->word;

    for (unsigned i = 0; i < form->sample.operand_count; i++) {
        const struct operand *operand = &form->sample.operands[i];
        const struct register_field *field = &layout->registers[operand->field];

        if (operand->file == FILE_FLAGS || operand->file == FILE_MEMORY)
            continue;

        unsigned number = !address                          ? numbers[i]
                          : operand->place == PLACE_ADDRESS ? address->base
                          : operand->place == PLACE_INDEX   ? address->index
                                                            : numbers[i];
        assembly->code->failed |= number >> field->bits;
        word |= field->unit * number;
    }
    if (layout->offset.bits && address)
        word = with_address(assembly, layout, word);
    else if (layout->offset.bits)
        word = insert(word, ((1U << layout->offset.bits) - 1) << layout->offset.shift,
                      slot_offset(form, slot) / layout->offset.step - assembly->apart * OFFSET_MAX);
    if (form->sample.flow == FLOW_INDIRECT)
        put(assembly, ADR, numbers[0], BRANCH_SPACING / 4, 0);
    else if (form->taken)
        word = insert(word, aarch64_target_field(encoding), BRANCH_SPACING / 4);

    size_t start = assembly->code->size;
    put(assembly, word, 0, 0, 0);
    if (form->taken)
        pad(assembly, UDF, end);
    return start;
}

static void restore_general(const struct assembly *assembly, unsigned index, unsigned number)
{
    const struct isa_form *form = assembly->form;
    enum place place = form->sample.operands[index].place;
    bool branches_on_zero = form->name[strcspn(form->name, "b") + 1] == 'z';

    if (place == PLACE_ADDRESS)
        put(assembly, MOV, number, 0, DATA_POINTER);
    else if (place == PLACE_INDEX)
        put(assembly, MOVZ, number, 0, 0);
    else if (form->sample.flow == FLOW_BRANCH)
        put(assembly, form->taken == branches_on_zero ? MOVZ : MOVN, number, 0, 0);
    else if (form->special >> index & 1)
        put(assembly, MOVZ, number, assembly->simple_data ? 1 : TYPICAL_DIVISOR, 0);
    else
        put(assembly, MOV, number, 0, GENERAL_CONSTANT);
}

void isa_restore(const struct assembly *assembly, unsigned index, unsigned number)
{
    const struct isa_form *form = assembly->form;
    const struct operand *operand = &form->sample.operands[index];

    if (operand->file == FILE_FLAGS)
        put(assembly, CMP, 0, DATA_POINTER, GENERAL_CONSTANT);
    else if (operand->file == FILE_GENERAL)
        restore_general(assembly, index, number);
    else if (operand->file == FILE_MASK)
        put(assembly, SVE_PTRUE, number, 0, 0);
    else if (operand->place == PLACE_INDEX)
        put(assembly, SVE_INDEX | (strstr(form->name, "z.d") ? 3 : 2) << 22, number, 0, 0);
    else
        for (unsigned i = 0; i < operand->span; i++)
            put(assembly, form->registers == LOAD_SVE ? SVE_ORR : VECTOR_ORR, number + i,
                VECTOR_CONSTANT, VECTOR_CONSTANT);
}

void isa_transfer(const struct assembly *assembly, enum file from, unsigned source, enum file to,
                  unsigned destination)
{
    if (from == FILE_FLAGS)
        put(assembly, CSEL_EQ, destination, destination, DATA_POINTER);
    else if (to == FILE_FLAGS)
        put(assembly, CMP, 0, source, DATA_POINTER);
    else if (from == FILE_MASK)
        put(assembly, SVE_MERGING_ORR | source << 10, destination, VECTOR_CONSTANT, 0);
    else if (to == FILE_MASK)
        put(assembly, SVE_CMPEQ | MASK_CONSTANT << 10, destination, source, source);
    else
        put(assembly, to == FILE_VECTOR ? FMOV_TO_VECTOR : FMOV_FROM_VECTOR, destination, source,
            0);
}

/* No wider than one register of a pair. */
void isa_reload(const struct assembly *assembly, enum file to, unsigned slot)
{
    size_t bytes = size_min(assembly->form->sample.memory_bytes, to == FILE_GENERAL ? 8 : 16);
    uint32_t word = bytes == 16 ? LDUR_Q
                                : (to == FILE_GENERAL ? LDUR : LDUR_VECTOR) |
                                      (uint32_t)__builtin_ctzl(bytes) << 30;

    put(assembly, word | slot_offset(assembly->form, slot) << 12, isa_temporary(to), DATA_POINTER,
        0);
}

void isa_link(const struct assembly *assembly, enum file file, unsigned source,
              unsigned destination)
{
    for (int i = 0; i < 2; i++)
        put(assembly, file == FILE_GENERAL ? EOR : VECTOR_EOR, destination, destination, source);
}

/* Flags that make a conditional branch go its form's way. Nothing in the loop changes them. */
static void set_condition(const struct assembly *assembly)
{
    enum { V = 1, C = 2, Z = 4, N = 8 };
    /* For eq, cs, mi, vs, hi, ge and gt: what makes it hold, and what not. */
    static const uint8_t flags[][2] = {{Z, 0}, {C, 0}, {N, 0}, {V, 0}, {C, 0}, {0, N}, {0, Z}};
    unsigned condition = *assembly->form->bytes & 15;
    bool fails = assembly->form->taken == (condition & 1);

    put(assembly, MOVZ_HIGH, GENERAL_TEMPORARY, flags[condition / 2][fails] << 12, 0);
    put(assembly, MSR_NZCV, GENERAL_TEMPORARY, 0, 0);
}

size_t isa_begin_loop(const struct assembly *assembly)
{
    const struct isa_form *form = assembly->form;

    if (form && form->sample.flow == FLOW_BRANCH && form->sample.flags_read)
        set_condition(assembly);
    isa_append_nops(assembly->code, -assembly->code->size % CODE_ALIGNMENT);
    return assembly->code->size;
}

void isa_end_loop(const struct assembly *assembly, size_t start)
{
    put(assembly, SUB_1, TRIP_COUNTER, TRIP_COUNTER, 0);
    put(assembly, insert(CBNZ, 0xffffe0, (uint32_t)(start - assembly->code->size) / 4),
        TRIP_COUNTER, 0, 0);
    put(assembly, RET, 0, 0, 0);
}
