/* The pieces of x86-64 kernels, through Zydis's encoder. */
#include "lib/base/text.h"
#include "lib/isa/x86_64/x86.h"

#define REGISTER(name) ((ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = (name)})
#define R32(number) REGISTER(ZYDIS_REGISTER_EAX + (number))
#define R64(number) REGISTER(ZYDIS_REGISTER_RAX + (number))
#define XMM(number) REGISTER(ZYDIS_REGISTER_XMM0 + (number))
#define K(number) REGISTER(ZYDIS_REGISTER_K0 + (number))
#define IMMEDIATE(value) ((ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = (value)})
#define MEMORY(from, offset, bytes)                   \
    ((ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_MEMORY, \
                           .mem = {.base = (from), .displacement = (offset), .size = (bytes)}})
#define DATA(offset, bytes) MEMORY(ZYDIS_REGISTER_RAX + DATA_POINTER, offset, bytes)

#define PUT(assembly, mnemonic, ...)                                               \
    put(assembly, ZYDIS_MNEMONIC_##mnemonic, (ZydisEncoderOperand[]){__VA_ARGS__}, \
        sizeof((ZydisEncoderOperand[]){__VA_ARGS__}) / sizeof(ZydisEncoderOperand))

enum {
    BRANCH_SPACING = 32, /* a predictor holds only a few taken branches for each line */
    TYPICAL_REPEATS = 16,
    APART_BYTES = 128, /* the reach of a short displacement */
    RET = 0xc3,
    INT3 = 0xcc,
};

static void encode(struct code *code, const ZydisEncoderRequest *request)
{
    uint8_t bytes[ENCODING_MAX];
    ZyanUSize size = sizeof bytes;

    code->failed |= !ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, bytes, &size));
    code_append(code, bytes, size);
}

static void put(const struct assembly *assembly, ZydisMnemonic mnemonic,
                const ZydisEncoderOperand *operands, size_t count)
{
    ZydisEncoderRequest request = {.mnemonic = mnemonic, .operand_count = (ZyanU8)count};

    memcpy(request.operands, operands, count * sizeof *operands);
    encode(assembly->code, &request);
}

/* Mixing the old vector encodings with VEX ones costs many cycles. */
static bool is_vex(const struct assembly *assembly)
{
    return assembly->form && assembly->form->registers > LOAD_SSE;
}

static ZydisEncoderOperand vector(size_t bytes, unsigned number)
{
    return REGISTER((bytes > 32   ? ZYDIS_REGISTER_ZMM0
                     : bytes > 16 ? ZYDIS_REGISTER_YMM0
                                  : ZYDIS_REGISTER_XMM0) +
                    number);
}

static void move_vector(const struct assembly *assembly, size_t bytes, unsigned number,
                        ZydisEncoderOperand source)
{
    if (bytes > 32)
        PUT(assembly, VMOVUPS, vector(bytes, number), K(0), source);
    else if (is_vex(assembly))
        PUT(assembly, VMOVUPS, vector(bytes, number), source);
    else
        PUT(assembly, MOVUPS, XMM(number), source);
}

uint32_t isa_free_registers(const struct isa_form *form, enum file file)
{
    /* With rax the encoder would choose a shorter form. */
    uint32_t general = 0xffff & ~(1U << RAX | 1U << RSP | 1U << GENERAL_TEMPORARY |
                                  1U << DATA_POINTER | 1U << TRIP_COUNTER);
    uint32_t vectors = (form->sample.encoding ? UINT32_MAX : 0xffff) &
                       ~(1U << VECTOR_TEMPORARY | 1U << VECTOR_CONSTANT);

    /* As a base, rbp needs a displacement and r12 an index byte. */
    if (text_starts(form->name, "lea "))
        general &= ~(1U << RBP | 1U << R12);
    if (form->opaque)
        general &= ~(1U << SAVED_STACK);
    return file == FILE_GENERAL ? general : file == FILE_VECTOR ? vectors : 0x7e;
}

unsigned isa_temporary(enum file file)
{
    return file == FILE_GENERAL ? GENERAL_TEMPORARY : file == FILE_VECTOR ? VECTOR_TEMPORARY : 0;
}

unsigned isa_constant(enum file file)
{
    return file == FILE_GENERAL  ? DATA_POINTER
           : file == FILE_VECTOR ? VECTOR_CONSTANT
                                 : MASK_CONSTANT;
}

unsigned isa_helper_registers(enum file file)
{
    return file == FILE_MASK ? LOAD_EVEX_128 : LOAD_SSE;
}

/* Neighbouring slots, as in an array. Loads use few, so that displacements stay short. */
static int64_t slot_offset(const struct isa_form *form, unsigned slot)
{
    const struct operand *memory = instruction_operand(&form->sample, PLACE_MEMORY);
    /* A core commits two stores at once only if they are close. Loads need whole patterns. */
    unsigned stride = memory->written ? 4 : 8;

    /* Across lines, these would time the way to memory. In one place they are combined. */
    if (memory->written && strstr(form->name, "movnt"))
        return 0;
    while (stride < form->sample.memory_bytes && stride < 64)
        stride *= 2;
    return (int64_t)stride * (memory->written ? slot : slot % (128 / stride));
}

static ZydisRegister renumber(ZydisRegister reg, unsigned number)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);

    /* Zydis counts ah, ch, dh and bh among the byte registers. */
    return ZydisRegisterEncode(
        class, (ZyanU8)(class == ZYDIS_REGCLASS_GPR8 && number >= 4 ? number + 4 : number));
}

/* Values that need the whole field, and that neither shift everything out nor compare to false. */
static void choose_immediates(const struct decoded *decoded, ZydisEncoderRequest *request)
{
    for (size_t i = 0, nth = 0; i < request->operand_count; i++) {
        if (decoded->operands[i].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
            decoded->operands[i].visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
            continue;
        unsigned bits = decoded->head.raw.imm[nth++ % 2].size;

        request->operands[i].imm.u = request->mnemonic == ZYDIS_MNEMONIC_ENTER ? 0
                                     : bits <= 8                               ? 5
                                                 : UINT64_C(0x1234567812345678) >> (64 - bits);
    }
}

/* One entry is enough: a form's kernels are generated together. */
static const ZydisEncoderRequest *request_of(const struct isa_form *form)
{
    static _Thread_local struct {
        uint8_t bytes[ENCODING_MAX];
        ZydisEncoderRequest request;
    } last;
    struct decoded decoded;

    if (last.request.mnemonic && memcmp(last.bytes, form->bytes, sizeof last.bytes) == 0)
        return &last.request;
    last.request.mnemonic = ZYDIS_MNEMONIC_INVALID;
    if (!x86_decode(form->bytes, sizeof form->bytes, &decoded) ||
        !ZYAN_SUCCESS(ZydisEncoderDecodedInstructionToEncoderRequest(
            &decoded.head, decoded.operands, decoded.head.operand_count_visible, &last.request)))
        return NULL;
    choose_immediates(&decoded, &last.request);
    memcpy(last.bytes, form->bytes, sizeof last.bytes);
    return &last.request;
}

static void place_address(const struct address *address, ZydisEncoderOperand *field)
{
    bool indexed = address->index < REGISTERS_MAX;

    field->mem.base = ZYDIS_REGISTER_RAX + address->base;
    field->mem.index = indexed ? ZYDIS_REGISTER_RAX + address->index : ZYDIS_REGISTER_NONE;
    field->mem.scale = indexed ? address->scale : 0;
    field->mem.displacement = address->displacement;
}

static void place_operands(const struct assembly *assembly, const uint8_t *numbers, unsigned slot,
                           ZydisEncoderRequest *request)
{
    const struct instruction *sample = &assembly->form->sample;
    bool accesses = instruction_operand(sample, PLACE_MEMORY);

    for (unsigned i = 0; i < sample->operand_count; i++) {
        const struct operand *operand = &sample->operands[i];

        if (operand->fixed || operand->file == FILE_MEMORY)
            continue;
        ZydisEncoderOperand *field = &request->operands[operand->field];
        ZydisRegister *reg = operand->place == PLACE_ADDRESS ? &field->mem.base
                             : operand->place == PLACE_INDEX ? &field->mem.index
                                                             : &field->reg.value;
        *reg = renumber(*reg, numbers[i]);
    }
    for (ZydisEncoderOperand *field = request->operands;
         field < request->operands + request->operand_count; field++) {
        if (field->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        if (accesses && assembly->address) {
            place_address(assembly->address, field);
            continue;
        }
        if (accesses)
            field->mem.displacement = slot_offset(assembly->form, slot) -
                                      assembly->apart * APART_BYTES +
                                      (field->mem.base ? 0 : (int64_t)(intptr_t)assembly->data);
        else if (strstr(sample->form, "disp"))
            field->mem.displacement = 8;
        if (accesses && field->mem.index)
            field->mem.scale = (ZyanU8)size_min(field->mem.size, 8);
    }
}

static void pad(struct code *code, size_t end)
{
    while (code->size < end && !code->failed)
        code_append(code, &(uint8_t){INT3}, 1);
}

/* A branch that goes the wrong way hangs or traps, and so cannot be timed by mistake. */
static size_t emit_branch(const struct assembly *assembly, const uint8_t *numbers, unsigned slot,
                          ZydisEncoderRequest *request)
{
    enum { LEA_BYTES = 7 };
    const struct isa_form *form = assembly->form;
    struct code *code = assembly->code;
    size_t end = code->size + BRANCH_SPACING;
    bool through_memory = instruction_operand(&form->sample, PLACE_MEMORY);

    if (form->sample.flow == FLOW_INDIRECT) {
        PUT(assembly, LEA, R64(through_memory ? GENERAL_TEMPORARY : numbers[0]),
            MEMORY(ZYDIS_REGISTER_RIP, BRANCH_SPACING - LEA_BYTES, 8));
        if (through_memory)
            PUT(assembly, MOV, DATA(DATA_REACH / 2 + slot_offset(form, slot), 8),
                R64(GENERAL_TEMPORARY));
        request->operands[0].mem.displacement += through_memory ? DATA_REACH / 2 : 0;
    } else {
        request->operands[0].imm.s = (form->taken ? BRANCH_SPACING : 0) - (int)form->sample.length;
    }

    size_t start = code->size;
    encode(code, request);
    if (form->taken)
        pad(code, end);
    return start;
}

size_t isa_emit(const struct assembly *assembly, const uint8_t *numbers, unsigned slot)
{
    const struct isa_form *form = assembly->form;
    const ZydisEncoderRequest *sample = request_of(form);
    size_t start = assembly->code->size;

    if (!sample || sample->mnemonic == ZYDIS_MNEMONIC_NOP || sample->operand_count == 0) {
        code_append(assembly->code, form->bytes, form->sample.length);
        return start;
    }

    ZydisEncoderRequest request = *sample;
    place_operands(assembly, numbers, slot, &request);
    if (form->sample.flow != FLOW_NEXT)
        return emit_branch(assembly, numbers, slot, &request);
    encode(assembly->code, &request);
    return start;
}

static bool holds_address(const struct isa_form *form, const struct operand *operand)
{
    if (form->stores && form->sample.flow == FLOW_NEXT)
        return true;
    return operand->place == PLACE_ADDRESS ||
           (form->opaque && operand->fixed && operand->number >= RBX);
}

/* A dividend with every bit in use and nothing in its upper half, as compilers have it. */
static uint64_t first_value(const struct assembly *assembly, const struct operand *operand)
{
    const struct isa_form *form = assembly->form;
    const char *width = strpbrk(form->name, "8136");
    bool typical = form->data_dependent && !assembly->simple_data;

    if (form->data_dependent && operand->fixed && strstr(form->name, "div"))
        return operand->number == RDX ? 0
               : !typical             ? 1
               : *width == '8'        ? 0x5b
               : *width == '1'        ? 0x5b6d
               : *width == '3'        ? 0x5b6d5b6d
                                      : pattern_value(PATTERN_DENSE);
    if (operand->fixed)
        return typical && operand->number == RCX ? TYPICAL_REPEATS : 1;
    return pattern_value(assembly->simple_data ? pattern_simplest(form->pattern) : form->pattern);
}

static void restore_general(const struct assembly *assembly, const struct operand *operand,
                            unsigned number)
{
    uint64_t value = first_value(assembly, operand);

    if (number == RSP) /* each trip does so */
        return;
    if (holds_address(assembly->form, operand))
        PUT(assembly, MOV, R64(number), R64(DATA_POINTER));
    else if (value <= INT32_MAX)
        PUT(assembly, MOV, R32(number), IMMEDIATE((int64_t)value));
    else
        PUT(assembly, MOV, R64(number), IMMEDIATE((int64_t)value));
}

void isa_restore(const struct assembly *assembly, unsigned index, unsigned number)
{
    const struct isa_form *form = assembly->form;
    const struct operand *operand = &form->sample.operands[index];
    size_t bytes = form->vector_bytes;

    if (operand->file == FILE_FLAGS) /* by an idiom, which needs no execution unit */
        PUT(assembly, XOR, R32(GENERAL_TEMPORARY), R32(GENERAL_TEMPORARY));
    else if (operand->file == FILE_GENERAL)
        restore_general(assembly, operand, number);
    else if (operand->file == FILE_MASK)
        PUT(assembly, KXNORW, K(number), K(MASK_CONSTANT), K(MASK_CONSTANT));
    else if (operand->place == PLACE_INDEX)
        move_vector(assembly, bytes, number,
                    DATA(strstr(form->name, "vm64") ? DATA_INDICES_64 : DATA_INDICES_32, bytes));
    else if (form->consumed >> index & 1)
        PUT(assembly, VPCMPEQD, vector(bytes, number), vector(bytes, VECTOR_CONSTANT),
            vector(bytes, VECTOR_CONSTANT));
    else
        move_vector(assembly, bytes, number, vector(bytes, VECTOR_CONSTANT));
}

/* By a flag that the form computes: one that it only clears may be ready early. */
static void move_if_flag(const struct assembly *assembly, unsigned destination)
{
    ZydisAccessedFlagsMask flags = ZYDIS_CPUFLAG_ZF;
    struct decoded decoded;

    if (assembly->form && x86_decode(assembly->form->bytes, ENCODING_MAX, &decoded)) {
        const ZydisAccessedFlags *accessed = decoded.head.cpu_flags;

        flags = accessed->modified ? accessed->modified : accessed->set_0 | accessed->set_1;
    }
    if (flags & ZYDIS_CPUFLAG_ZF)
        PUT(assembly, CMOVZ, R64(destination), R64(DATA_POINTER));
    else if (flags & ZYDIS_CPUFLAG_CF)
        PUT(assembly, CMOVB, R64(destination), R64(DATA_POINTER));
    else
        PUT(assembly, CMOVO, R64(destination), R64(DATA_POINTER));
}

void isa_transfer(const struct assembly *assembly, enum file from, unsigned source, enum file to,
                  unsigned destination)
{
    ZydisEncoderOperand crossing[] = {to == FILE_VECTOR ? XMM(destination) : R64(destination),
                                      to == FILE_VECTOR ? R64(source) : XMM(source)};

    if (from == FILE_FLAGS)
        move_if_flag(assembly, destination);
    else if (to == FILE_FLAGS)
        PUT(assembly, CMP, R64(source), R64(DATA_POINTER));
    else if (from == FILE_MASK)
        PUT(assembly, VPORD, XMM(destination), K(source), XMM(VECTOR_CONSTANT),
            XMM(VECTOR_CONSTANT));
    else if (to == FILE_MASK)
        PUT(assembly, VPTESTMD, K(destination), K(0), XMM(source), XMM(VECTOR_CONSTANT));
    else
        put(assembly, is_vex(assembly) ? ZYDIS_MNEMONIC_VMOVQ : ZYDIS_MNEMONIC_MOVQ, crossing, 2);
}

void isa_reload(const struct assembly *assembly, enum file to, unsigned slot)
{
    size_t bytes = assembly->form->sample.memory_bytes;
    ZydisEncoderOperand operands[] = {
        XMM(VECTOR_TEMPORARY),
        DATA(slot_offset(assembly->form, slot), to == FILE_GENERAL ? size_min(bytes, 8) : bytes)};

    if (to == FILE_GENERAL && bytes < 4)
        PUT(assembly, MOVZX, R32(GENERAL_TEMPORARY), operands[1]);
    else if (to == FILE_GENERAL)
        PUT(assembly, MOV, bytes == 4 ? R32(GENERAL_TEMPORARY) : R64(GENERAL_TEMPORARY),
            operands[1]);
    else if (bytes >= 16)
        move_vector(assembly, bytes, VECTOR_TEMPORARY, operands[1]);
    else if (is_vex(assembly))
        put(assembly, bytes == 4 ? ZYDIS_MNEMONIC_VMOVD : ZYDIS_MNEMONIC_VMOVQ, operands, 2);
    else
        put(assembly, bytes == 4 ? ZYDIS_MNEMONIC_MOVD : ZYDIS_MNEMONIC_MOVQ, operands, 2);
}

void isa_link(const struct assembly *assembly, enum file file, unsigned source,
              unsigned destination)
{
    for (int i = 0; i < 2; i++) {
        if (file == FILE_GENERAL)
            PUT(assembly, XOR, R64(destination), R64(source));
        else if (is_vex(assembly))
            PUT(assembly, VPXOR, XMM(destination), XMM(destination), XMM(source));
        else
            PUT(assembly, PXOR, XMM(destination), XMM(source));
    }
}

/* A comparison that makes a conditional jump go its form's way. */
static void set_condition(const struct assembly *assembly)
{
    /* For o, b, z, be, s, p, l and le: what makes it hold when compared with 1, and what not. */
    static const int32_t holds[8] = {INT32_MIN, 0, 1, 0, 0, 1, 0, 0};
    static const int32_t fails = 2;
    const uint8_t *bytes = assembly->form->bytes;
    unsigned condition = (bytes[0] == 0x0f ? bytes[1] : bytes[0]) & 15;
    bool wanted = assembly->form->taken != (condition & 1);

    PUT(assembly, MOV, R32(GENERAL_TEMPORARY), IMMEDIATE(wanted ? holds[condition / 2] : fails));
    PUT(assembly, CMP, R32(GENERAL_TEMPORARY), IMMEDIATE(1));
}

static bool may_move_stack(const struct assembly *assembly)
{
    return assembly->form && assembly->form->opaque && assembly->form->sample.flow == FLOW_NEXT;
}

size_t isa_begin_loop(const struct assembly *assembly)
{
    struct code *code = assembly->code;

    if (may_move_stack(assembly))
        PUT(assembly, MOV, R64(SAVED_STACK), R64(RSP));
    isa_append_nops(code, -code->size % CODE_ALIGNMENT);

    size_t start = code->size;
    if (may_move_stack(assembly))
        PUT(assembly, MOV, R64(RSP), R64(DATA_POINTER));
    if (assembly->form && assembly->form->sample.flow == FLOW_BRANCH &&
        assembly->form->sample.flags_read)
        set_condition(assembly);
    return start;
}

void isa_end_loop(const struct assembly *assembly, size_t start)
{
    enum { COUNT_BYTES = 4, JUMP_BYTES = 6, CHUNK_BYTES = 32 };
    struct code *code = assembly->code;
    size_t at = code->size % CHUNK_BYTES;
    size_t padding = at + COUNT_BYTES + JUMP_BYTES >= CHUNK_BYTES ? CHUNK_BYTES - at : 0;

    /* Skylake's microcode keeps a jump that touches such a boundary out of the micro-op cache. */
    isa_append_nops(code, padding);
    PUT(assembly, SUB, R64(TRIP_COUNTER), IMMEDIATE(1));
    encode(code, &(ZydisEncoderRequest){
                     .mnemonic = ZYDIS_MNEMONIC_JNZ,
                     .branch_type = ZYDIS_BRANCH_TYPE_NEAR,
                     .branch_width = ZYDIS_BRANCH_WIDTH_32,
                     .operand_count = 1,
                     .operands = {IMMEDIATE((int64_t)start - (int64_t)code->size - JUMP_BYTES)}});
    if (may_move_stack(assembly))
        PUT(assembly, MOV, R64(RSP), R64(SAVED_STACK));
    code_append(code, &(uint8_t){RET}, 1);
}
