/* Which forms are measured, and what their kernels have to mind. */
#include <ctype.h>

#include "lib/base/text.h"
#include "lib/isa/x86_64/x86.h"

#define IS_AMONG(value, list) is_among(value, list, COUNT(list))

static const unsigned system_categories[] = {
    ZYDIS_CATEGORY_CET,       ZYDIS_CATEGORY_ENQCMD,    ZYDIS_CATEGORY_HRESET,
    ZYDIS_CATEGORY_INTERRUPT, ZYDIS_CATEGORY_KEYLOCKER, ZYDIS_CATEGORY_KEYLOCKER_WIDE,
    ZYDIS_CATEGORY_PADLOCK,   ZYDIS_CATEGORY_PCONFIG,   ZYDIS_CATEGORY_PKU,
    ZYDIS_CATEGORY_PT,        ZYDIS_CATEGORY_RDPRU,     ZYDIS_CATEGORY_RDWRFSGS,
    ZYDIS_CATEGORY_SEGOP,     ZYDIS_CATEGORY_SGX,       ZYDIS_CATEGORY_SMAP,
    ZYDIS_CATEGORY_SYSCALL,   ZYDIS_CATEGORY_SYSRET,    ZYDIS_CATEGORY_SYSTEM,
    ZYDIS_CATEGORY_TSX_LDTRK, ZYDIS_CATEGORY_UINTR,     ZYDIS_CATEGORY_VTX,
    ZYDIS_CATEGORY_WAITPKG,   ZYDIS_CATEGORY_XSAVE,     ZYDIS_CATEGORY_XSAVEOPT};

static const unsigned system_sets[] = {
    ZYDIS_ISA_SET_AMD_INVLPGB, ZYDIS_ISA_SET_FXSAVE,  ZYDIS_ISA_SET_FXSAVE64, ZYDIS_ISA_SET_LWP,
    ZYDIS_ISA_SET_MCOMMIT,     ZYDIS_ISA_SET_MONITOR, ZYDIS_ISA_SET_MONITORX, ZYDIS_ISA_SET_RTM,
    ZYDIS_ISA_SET_SMX,         ZYDIS_ISA_SET_SNP,     ZYDIS_ISA_SET_SVM,      ZYDIS_ISA_SET_TDX};

/* Zydis files these under system categories, but ordinary programs run them. */
static const unsigned harmless[] = {ZYDIS_MNEMONIC_ENDBR32, ZYDIS_MNEMONIC_ENDBR64,
                                    ZYDIS_MNEMONIC_RDTSC, ZYDIS_MNEMONIC_RDTSCP};

static const unsigned undefined[] = {ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1, ZYDIS_MNEMONIC_UD2};

static bool is_among(unsigned value, const unsigned *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == value)
            return true;
    return false;
}

static bool names_class(const struct decoded *decoded, ZydisRegisterClass class)
{
    for (size_t i = 0; i < decoded->head.operand_count_visible; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            ZydisRegisterGetClass(decoded->operands[i].reg.value) == class)
            return true;
    return false;
}

static const char *why_excluded(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *head = &decoded->head;
    ZydisInstructionCategory category = head->meta.category;

    if (IS_AMONG(head->mnemonic, harmless))
        return NULL;
    if (head->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED || category == ZYDIS_CATEGORY_IO ||
        category == ZYDIS_CATEGORY_IOSTRINGOP || head->mnemonic == ZYDIS_MNEMONIC_CLI ||
        head->mnemonic == ZYDIS_MNEMONIC_STI)
        return "privileged";
    if (category == ZYDIS_CATEGORY_X87_ALU || category == ZYDIS_CATEGORY_FCMOV)
        return "x87 instructions are not measured";
    if (category == ZYDIS_CATEGORY_MMX || category == ZYDIS_CATEGORY_AMD3DNOW ||
        names_class(decoded, ZYDIS_REGCLASS_MMX))
        return "MMX instructions are not measured";
    if (IS_AMONG(category, system_categories) || IS_AMONG(head->meta.isa_set, system_sets) ||
        head->mnemonic == ZYDIS_MNEMONIC_CPUID || head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        names_class(decoded, ZYDIS_REGCLASS_SEGMENT))
        return "system instructions are not measured";
    if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET)
        return "a call and its return cannot be timed apart; see cpu.indirect_call.latency";
    if (category == ZYDIS_CATEGORY_AMX_TILE)
        return "the matrix group measures tile instructions";
    return IS_AMONG(head->mnemonic, undefined) ? "it always traps" : NULL;
}

static void name_extension(const ZydisDecodedInstructionMeta *meta, char name[EXTENSION_SIZE])
{
    static const char *const widths[] = {"_128", "_128n", "_256", "_512", "_kop", "_scalar"};
    bool base = meta->isa_ext == ZYDIS_ISA_EXT_BASE || meta->isa_ext == ZYDIS_ISA_EXT_LONGMODE;

    text_copy(name, EXTENSION_SIZE, base ? "base" : ZydisISASetGetString(meta->isa_set));
    for (char *at = name; *at; at++)
        *at = (char)tolower(*at);
    for (size_t i = 0; i < COUNT(widths); i++)
        if (text_ends(name, widths[i]))
            *strrchr(name, '_') = '\0';
}

void x86_choose_registers(const struct decoded *decoded, struct isa_form *form)
{
    bool evex = decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
                names_class(decoded, ZYDIS_REGCLASS_MASK);

    if (evex || names_class(decoded, ZYDIS_REGCLASS_XMM) ||
        names_class(decoded, ZYDIS_REGCLASS_YMM))
        form->vector_bytes = size_max(16, decoded->head.avx.vector_length / 8);
    if (evex && decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) /* masks alone */
        form->vector_bytes = 16;
    if (form->vector_bytes == 0)
        form->registers = LOAD_GENERAL;
    else if (decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        form->registers = LOAD_SSE;
    else
        form->registers = (evex ? LOAD_EVEX_128 : LOAD_VEX_128) + form->vector_bytes / 32;
}

static void choose_data(const struct decoded *decoded, struct isa_form *form)
{
    const char *mnemonic = ZydisMnemonicGetString(decoded->head.mnemonic);
    bool scatters_bits = text_equal(mnemonic, "pdep") || text_equal(mnemonic, "pext");

    for (size_t i = 0; i < decoded->head.operand_count_visible; i++) {
        ZydisElementType type = decoded->operands[i].element_type;

        if (type >= ZYDIS_ELEMENT_TYPE_FLOAT16 && type <= ZYDIS_ELEMENT_TYPE_FLOAT64 &&
            decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ)
            form->pattern = PATTERN_F16 + (type - ZYDIS_ELEMENT_TYPE_FLOAT16);
    }
    if (strstr(mnemonic, "maskmov"))
        form->pattern = PATTERN_ALL_SET;
    if (scatters_bits)
        form->pattern = PATTERN_DENSE;
    form->data_dependent = scatters_bits || strstr(mnemonic, "div") ||
                           (strstr(mnemonic, "sqrt") && !strstr(mnemonic, "rsqrt")) ||
                           text_starts(form->name, "rep");
}

static void mark_operands(const struct decoded *decoded, struct isa_form *form)
{
    const struct instruction *sample = &form->sample;
    const struct operand *index = instruction_operand(sample, PLACE_INDEX);
    bool accesses = instruction_operand(sample, PLACE_MEMORY);

    /* The first two store through a register. An indirect jump's kernel stores its target. */
    form->stores = decoded->head.mnemonic == ZYDIS_MNEMONIC_MOVDIR64B ||
                   decoded->head.mnemonic == ZYDIS_MNEMONIC_CLZERO || sample->flow == FLOW_INDIRECT;
    if (decoded->head.mnemonic == ZYDIS_MNEMONIC_MOVDIR64B) {
        form->sample.operands[0].fixed = true;
        form->special = 1;
    }
    form->opaque = sample->flow != FLOW_NEXT || sample->stack_bytes != 0 ||
                   decoded->head.meta.category == ZYDIS_CATEGORY_STRINGOP ||
                   strstr(form->name, "moffs") ||
                   (accesses && instruction_operand(sample, PLACE_MEMORY)->fixed);
    for (unsigned i = 0; i < sample->operand_count; i++) {
        const struct operand *operand = &sample->operands[i];
        bool of_address = operand->place == PLACE_ADDRESS || operand->place == PLACE_INDEX;
        bool general = operand->file == FILE_GENERAL;
        bool gather_mask = index && index->file == FILE_VECTOR && i > 0 && !of_address &&
                           operand->file != FILE_MEMORY && operand->written;

        if ((accesses && of_address) || (general && operand->fixed && operand->read))
            form->special |= 1U << i;
        if (gather_mask ||
            (general && operand->fixed && operand->read && operand->written &&
             (form->data_dependent || sample->flow != FLOW_NEXT || operand->number == RBP) &&
             form->opaque))
            form->consumed |= 1U << i;
    }
}

void x86_classify(const struct decoded *decoded, struct isa_form *form)
{
    form->excluded = why_excluded(decoded);
    name_extension(&decoded->head.meta, form->extension);
    x86_choose_registers(decoded, form);
    choose_data(decoded, form);
    mark_operands(decoded, form);
}
