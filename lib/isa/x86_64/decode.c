/* From Zydis's operands to what an instruction reads and writes. */
#include "lib/isa/x86_64/x86.h"

static const char EVEX_PREFIX[] = "{evex}";

static const ZydisAccessedFlagsMask OTHER_FLAGS =
    ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;

static const struct work_words works[] = {
    {WORK_CONVERT, {"cvt", "round", "rndscale"}},
    {WORK_SHUFFLE,
     {"shuf", "unpck", "pack", "perm", "align", "broadcast", "insert", "extract", "dup", "movzx",
      "movsx", "movhl", "movlh", "lldq", "rldq"}},
    {WORK_LOGIC, {"and", "or", "blend", "ternlog"}},
    {WORK_OTHER, {"mov"}},
    {WORK_INTEGER_MULTIPLY, {"pmul", "pmadd", "pdp"}},
    {WORK_FLOAT_DIVIDE, {"div", "sqrt"}},
    {WORK_FLOAT_MULTIPLY, {"mul", "fm", "fnm", "rcp"}},
    {WORK_INTEGER, {"padd", "psub", "pmin", "pmax", "pcmp", "phadd"}},
    {WORK_FLOAT_ADD, {"add", "sub", "min", "max", "cmp", "comi"}},
    {.work = WORK_INTEGER}};

bool x86_decode(const uint8_t *bytes, size_t size, struct decoded *decoded)
{
    ZydisDecoderContext context;
    ZydisDecoder decoder;

    /* No chip sold today has MPX, and the rest run its encodings as no-ops. */
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    return ZYAN_SUCCESS(
               ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &decoded->head)) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded->head,
                                                   decoded->operands, decoded->head.operand_count));
}

/* False for a register that no chain goes through, such as a segment's. */
static bool locate(ZydisRegister reg, struct operand *operand)
{
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
        reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
        __attribute__((fallthrough));
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        operand->file = FILE_GENERAL;
        break;
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        operand->file = FILE_VECTOR;
        break;
    case ZYDIS_REGCLASS_MASK:
        operand->file = FILE_MASK;
        break;
    default:
        return false;
    }
    operand->number = (uint8_t)ZydisRegisterGetId(reg);
    return true;
}

static enum place hidden_place(const struct operand *operand)
{
    return PLACE_IMPLICIT + (operand->file == FILE_VECTOR ? X86_GENERAL_PLACES
                                                          : operand->number % X86_GENERAL_PLACES);
}

static bool keeps_old_bits(const struct decoded *decoded, const ZydisDecodedOperand *given)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(given->reg.value);

    /* With a source of 0, bsf and bsr leave their destination as it was. */
    return decoded->head.mnemonic == ZYDIS_MNEMONIC_BSF ||
           decoded->head.mnemonic == ZYDIS_MNEMONIC_BSR ||
           given->actions & ZYDIS_OPERAND_ACTION_CONDWRITE || class == ZYDIS_REGCLASS_GPR8 ||
           class == ZYDIS_REGCLASS_GPR16 ||
           (class == ZYDIS_REGCLASS_XMM && given->size < 128 &&
            decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY);
}

/* SSE keeps the rest of a scalar's register. Some cores make the others wait for no reason. */
static bool may_wait_for_destination(const struct decoded *decoded)
{
    switch (decoded->head.mnemonic) {
    case ZYDIS_MNEMONIC_CVTSD2SS:
    case ZYDIS_MNEMONIC_CVTSI2SD:
    case ZYDIS_MNEMONIC_CVTSI2SS:
    case ZYDIS_MNEMONIC_CVTSS2SD:
    case ZYDIS_MNEMONIC_RCPSS:
    case ZYDIS_MNEMONIC_ROUNDSD:
    case ZYDIS_MNEMONIC_ROUNDSS:
    case ZYDIS_MNEMONIC_RSQRTSS:
    case ZYDIS_MNEMONIC_SQRTSD:
    case ZYDIS_MNEMONIC_SQRTSS:
    case ZYDIS_MNEMONIC_LZCNT:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_TZCNT:
    case ZYDIS_MNEMONIC_VPERMD:
    case ZYDIS_MNEMONIC_VPERMPD:
    case ZYDIS_MNEMONIC_VPERMPS:
    case ZYDIS_MNEMONIC_VPERMQ:
    case ZYDIS_MNEMONIC_VPMULLQ:
        return true;
    default:
        return false;
    }
}

static void add_register(const struct decoded *decoded, const ZydisDecodedOperand *given,
                         enum place place, struct instruction *instruction)
{
    bool hidden = given->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    struct operand operand = {.read = given->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
                              .written = given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
                              .fixed = given->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT,
                              .field = (uint8_t)(given - decoded->operands)};

    /* A core follows pushes and pops without an instruction's help. */
    if (!locate(given->reg.value, &operand) || (hidden && given->reg.value == ZYDIS_REGISTER_RSP) ||
        (x86_is_write_mask(given) && operand.number == 0))
        return;
    operand.merges = operand.written && may_wait_for_destination(decoded);
    operand.read |= operand.merges || (operand.written && keeps_old_bits(decoded, given));
    if (operand.file == FILE_VECTOR) {
        instruction->vector_bytes = (unsigned)size_max(
            instruction->vector_bytes,
            ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, given->reg.value) / 8);
        instruction->upper_bits =
            decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? UPPER_KEPT : UPPER_ZEROED;
    }
    operand.place = x86_is_write_mask(given) ? PLACE_MASK : hidden ? hidden_place(&operand) : place;
    instruction_add(instruction, operand);
}

static void add_memory(const struct decoded *decoded, const ZydisDecodedOperand *given,
                       struct instruction *instruction)
{
    bool hidden = given->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    bool first = !instruction_operand(instruction, PLACE_MEMORY);
    bool written = given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    struct operand part = {
        .read = true, .fixed = hidden, .field = (uint8_t)(given - decoded->operands)};

    if (locate(given->mem.base, &part)) {
        part.place = first ? PLACE_ADDRESS : hidden_place(&part);
        instruction_add(instruction, part);
    }
    if (locate(given->mem.index, &part)) {
        part.place = PLACE_INDEX;
        instruction_add(instruction, part);
    }
    if (hidden && given->mem.base == ZYDIS_REGISTER_RSP)
        instruction->stack_bytes = (written ? -1 : 1) * given->size / 8;
    if (first) {
        instruction->memory_bytes = given->size / 8;
        instruction->scale = given->mem.scale;
        instruction->displacement = given->mem.disp.value;
        if (ZydisRegisterGetClass(given->mem.base) == ZYDIS_REGCLASS_IP)
            instruction->relative_at = decoded->head.raw.disp.offset;
    }
    if (given->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return;
    part = (struct operand){.place = PLACE_MEMORY,
                            .file = FILE_MEMORY,
                            .read = given->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
                            .written = written,
                            .fixed = hidden};
    if (first) {
        instruction_add(instruction, part);
    } else {
        struct operand *memory = (struct operand *)instruction_operand(instruction, PLACE_MEMORY);

        memory->read |= part.read;
        memory->written |= part.written;
        memory->fixed = true;
    }
}

static uint8_t flag_groups(ZydisAccessedFlagsMask mask)
{
    return (mask & ZYDIS_CPUFLAG_CF ? FLAGS_CARRY : 0) | (mask & OTHER_FLAGS ? FLAGS_OTHER : 0);
}

static void add_flags(const struct decoded *decoded, struct instruction *instruction)
{
    const ZydisAccessedFlags *flags = decoded->head.cpu_flags;
    ZydisInstructionCategory category = decoded->head.meta.category;

    if (!flags)
        return;
    instruction->flags_read = flag_groups(flags->tested);
    instruction->flags_written =
        flag_groups(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);

    /* A count of 0 in cl leaves the flags as they were. */
    for (size_t i = 1; i < decoded->head.operand_count_visible; i++)
        if ((category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE) &&
            decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            decoded->operands[i].visibility == ZYDIS_OPERAND_VISIBILITY_IMPLICIT)
            instruction->flags_read |= instruction->flags_written;
}

static void set_sum(struct instruction *instruction, int64_t immediate)
{
    instruction->is_sum = true;
    instruction->factor = 1;
    instruction->immediate = immediate;
}

static void add_arithmetic(const struct decoded *decoded, struct instruction *instruction)
{
    int64_t immediate = instruction->immediate = decoded->head.raw.imm[0].value.s;
    bool has_immediate = decoded->head.raw.imm[0].size > 0;

    switch (decoded->head.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_PUSH:
        set_sum(instruction, immediate);
        break;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        set_sum(instruction, decoded->head.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
        break;
    case ZYDIS_MNEMONIC_SUB:
        set_sum(instruction, (int64_t)(0 - (uint64_t)immediate));
        instruction->subtracts = true;
        break;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        instruction->divides = true;
        break;
    case ZYDIS_MNEMONIC_XOR:
        instruction->factor = instruction->subtracts = instruction->same_sources;
        break;
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_MOVSXD:
        instruction->factor = 1;
        break;
    case ZYDIS_MNEMONIC_NEG:
        instruction->factor = -1;
        break;
    case ZYDIS_MNEMONIC_IMUL:
        instruction->factor = immediate;
        instruction->immediate = 0;
        break;
    case ZYDIS_MNEMONIC_SHL:
        instruction->factor = has_immediate ? INT64_C(1) << (immediate & 31)
                              : decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? 2
                                                                                          : 0;
        instruction->immediate = 0;
        break;
    default:
        break;
    }
}

static bool uses_segment(const struct decoded *decoded)
{
    bool loads_one = decoded->head.meta.category == ZYDIS_CATEGORY_RDWRFSGS;

    for (size_t i = 0; i < decoded->head.operand_count; i++)
        loads_one |= decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                     decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
                     (decoded->operands[i].reg.value == ZYDIS_REGISTER_FS ||
                      decoded->operands[i].reg.value == ZYDIS_REGISTER_GS);
    return loads_one ||
           (!x86_is_nop(decoded) &&
            decoded->head.attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS));
}

void x86_describe(const struct decoded *decoded, struct instruction *instruction)
{
    enum place place = PLACE_OP1;

    *instruction = (struct instruction){.length = decoded->head.length};
    x86_name(decoded, instruction->form);
    if (decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        instruction->encoding = EVEX_PREFIX;
    for (size_t i = 0; !x86_is_nop(decoded) && i < decoded->head.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            add_register(decoded, operand, place, instruction);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_memory(decoded, operand, instruction);
        place += !x86_is_write_mask(operand) && place < PLACE_OP6;
    }
    add_flags(decoded, instruction);
    instruction->flow = x86_flow(&decoded->head);
    instruction->target = x86_target(&decoded->head);
    instruction_finish(instruction);
    add_arithmetic(decoded, instruction);
    instruction_classify(instruction, works);
    if (decoded->head.mnemonic == ZYDIS_MNEMONIC_VZEROUPPER ||
        decoded->head.mnemonic == ZYDIS_MNEMONIC_VZEROALL)
        instruction->upper_bits = UPPER_CLEARED;
    instruction->repeats = decoded->head.attributes & ZYDIS_ATTRIB_HAS_REP &&
                           decoded->head.meta.category == ZYDIS_CATEGORY_STRINGOP;
    instruction->count_register = RCX;

    const struct operand *memory = instruction_operand(instruction, PLACE_MEMORY);
    instruction->is_masked = memory && (instruction_operand(instruction, PLACE_MASK) ||
                                        strstr(instruction->form, "maskmov"));
    instruction->is_thread_local = uses_segment(decoded);
    instruction->is_non_temporal = memory && memory->written && strstr(instruction->form, "movnt");
}

bool isa_decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    struct decoded decoded;

    if (!x86_decode(bytes, size, &decoded))
        return false;
    x86_describe(&decoded, instruction);
    return true;
}

static void print(const uint8_t *bytes, const struct instruction *instruction, char *text,
                  size_t size)
{
    ZydisFormatter formatter;
    struct decoded decoded;

    *text = '\0';
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    if (x86_decode(bytes, instruction->length, &decoded))
        ZydisFormatterFormatInstruction(&formatter, &decoded.head, decoded.operands,
                                        decoded.head.operand_count_visible, text, size,
                                        instruction->offset, NULL);
}

/* Of the library that is loaded: 40100 for 4.1.0. */
static uint32_t version(void)
{
    ZyanU64 loaded = ZydisGetVersion();

    return ZYDIS_VERSION_MAJOR(loaded) * 10000U + ZYDIS_VERSION_MINOR(loaded) * 100U +
           ZYDIS_VERSION_PATCH(loaded);
}

const struct decoder x86_decoder = {"x86_64",     RSP,          1U << RDX, isa_decode, x86_skim,
                                    x86_retarget, x86_is_taken, print,     version};
