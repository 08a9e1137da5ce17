/* Names a decoded instruction's form. It runs for every generated copy, so it avoids printf(). */
#include "lib/isa/x86_64/x86.h"

/* Of broadcast or rounding. Zydis 4 calls it _INVALID, and Zydis 5 _NONE. */
#define NO_MODE 0

struct name {
    char *end;
    const char *limit;
};

static void add(struct name *name, const char *text)
{
    while (*text && name->end < name->limit)
        *name->end++ = *text++;
}

static void add_number(struct name *name, const char *prefix, unsigned number)
{
    char digits[12] = "";
    char *first = &digits[sizeof digits - 1];

    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    add(name, prefix);
    add(name, first);
}

static void add_register(struct name *name, const ZydisDecodedOperand *operand)
{
    static const char *const kinds[ZYDIS_REGCLASS_MAX_VALUE + 1] = {
        [ZYDIS_REGCLASS_GPR8] = "r8",    [ZYDIS_REGCLASS_GPR16] = "r16",
        [ZYDIS_REGCLASS_GPR32] = "r32",  [ZYDIS_REGCLASS_GPR64] = "r64",
        [ZYDIS_REGCLASS_X87] = "st",     [ZYDIS_REGCLASS_MMX] = "mm",
        [ZYDIS_REGCLASS_XMM] = "xmm",    [ZYDIS_REGCLASS_YMM] = "ymm",
        [ZYDIS_REGCLASS_ZMM] = "zmm",    [ZYDIS_REGCLASS_TMM] = "tmm",
        [ZYDIS_REGCLASS_MASK] = "k",     [ZYDIS_REGCLASS_SEGMENT] = "sreg",
        [ZYDIS_REGCLASS_CONTROL] = "cr", [ZYDIS_REGCLASS_DEBUG] = "dr",
        [ZYDIS_REGCLASS_BOUND] = "bnd"};
    const char *kind = kinds[ZydisRegisterGetClass(operand->reg.value)];

    add(name, kind && operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT
                  ? kind
                  : ZydisRegisterGetString(operand->reg.value));
}

/* What an lea costs depends on which parts its address has. */
static void add_address_shape(struct name *name, const struct decoded *decoded,
                              const ZydisDecodedOperandMem *address)
{
    const char *separator = "[";

    if (address->base != ZYDIS_REGISTER_NONE) {
        add(name, ZydisRegisterGetClass(address->base) == ZYDIS_REGCLASS_IP ? "[rip" : "[base");
        separator = "+";
    }
    if (address->index != ZYDIS_REGISTER_NONE) {
        add(name, separator);
        add(name, address->scale > 1 ? "index*scale" : "index");
        separator = "+";
    }
    if (decoded->head.raw.disp.size > 0) {
        add(name, separator);
        add(name, "disp");
    }
    add(name, "]");
}

/* The mnemonic says it: vpgatherdq and vgatherdpd have 32-bit indices. */
static unsigned index_bits(const struct decoded *decoded)
{
    return decoded->head.opcode & 1 ? 64 : 32;
}

static void add_memory(struct name *name, const struct decoded *decoded,
                       const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstructionAvx *avx = &decoded->head.avx;

    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        add_number(name, "vm", index_bits(decoded));
        add(name, (char[]){*ZydisRegisterGetString(operand->mem.index), '\0'});
    } else if (decoded->head.mnemonic == ZYDIS_MNEMONIC_LEA) {
        add_address_shape(name, decoded, &operand->mem);
    } else {
        add_number(name, decoded->head.attributes & ZYDIS_ATTRIB_HAS_MODRM ? "m" : "moffs",
                   operand->size);
        if (avx->broadcast.mode != NO_MODE && !avx->broadcast.is_static)
            add(name, "bcst");
    }
}

/* A broadcast hides the source's width, which some mnemonics leave open. */
static void add_broadcast_count(struct name *name, const struct decoded *decoded)
{
    static const uint8_t counts[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
        [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
        [ZYDIS_BROADCAST_MODE_1_TO_32] = 32, [ZYDIS_BROADCAST_MODE_1_TO_64] = 64};
    const ZydisDecodedInstructionAvx *avx = &decoded->head.avx;

    if (avx->broadcast.is_static || !counts[avx->broadcast.mode])
        return;
    for (size_t i = 0; i < decoded->head.operand_count_visible; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            !x86_is_write_mask(&decoded->operands[i]) &&
            ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, decoded->operands[i].reg.value) ==
                avx->vector_length)
            return;
    add_number(name, "{1to", counts[avx->broadcast.mode]);
    add(name, "}");
}

static const char *prefix_of(ZydisInstructionAttributes attributes)
{
    return attributes & ZYDIS_ATTRIB_HAS_LOCK    ? "lock "
           : attributes & ZYDIS_ATTRIB_HAS_REP   ? "rep "
           : attributes & ZYDIS_ATTRIB_HAS_REPE  ? "repe "
           : attributes & ZYDIS_ATTRIB_HAS_REPNE ? "repne "
                                                 : "";
}

void x86_name(const struct decoded *decoded, char text[FORM_SIZE])
{
    const ZydisDecodedInstruction *head = &decoded->head;
    size_t count = size_min(head->operand_count_visible, x86_is_nop(decoded) ? 1 : SIZE_MAX);
    struct name name = {text, text + FORM_SIZE - 1};
    unsigned immediates = 0;

    add(&name, prefix_of(head->attributes));
    add(&name, ZydisMnemonicGetString(head->mnemonic));
    for (const ZydisDecodedOperand *operand = decoded->operands;
         operand < decoded->operands + count; operand++) {
        if (x86_is_write_mask(operand)) {
            add(&name, operand->reg.value == ZYDIS_REGISTER_K0 ? ""
                       : head->raw.evex.z                      ? "{k}{z}"
                                                               : "{k}");
            continue;
        }
        add(&name, operand == decoded->operands ? " " : ", ");
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            add_register(&name, operand);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            add_memory(&name, decoded, operand);
            add_broadcast_count(&name, decoded);
        } else if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT) {
            add_number(&name, "", (unsigned)operand->imm.value.u);
        } else {
            /* A nibble that shares its byte with a register has no size of its own. */
            add_number(&name, operand->imm.is_relative ? "rel" : "imm",
                       size_max(8, head->raw.imm[immediates++ % 2].size));
        }
    }
    add(&name, head->avx.rounding.mode != NO_MODE ? ", {er}" : head->avx.has_sae ? ", {sae}" : "");
    *name.end = '\0';
}
