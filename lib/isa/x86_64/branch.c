/* Where an instruction leads, and making a branch lead elsewhere. */
#include "lib/isa/x86_64/x86.h"

enum { JUMP_NEAR = 0xe9, ESCAPE = 0x0f, BRANCH_NEAR = 0x80, NOT_ZERO = 5 };

enum flow x86_flow(const ZydisDecodedInstruction *head)
{
    bool relative = head->raw.imm[0].is_relative;

    switch (head->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return relative ? FLOW_BRANCH : FLOW_SYSTEM;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return relative ? FLOW_JUMP : FLOW_INDIRECT;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_INTERRUPT:
        return FLOW_SYSTEM;
    default:
        return FLOW_NEXT;
    }
}

int64_t x86_target(const ZydisDecodedInstruction *head)
{
    return head->raw.imm[0].is_relative ? head->length + head->raw.imm[0].value.s : 0;
}

bool x86_skim(const uint8_t *bytes, size_t size, struct outline *outline)
{
    ZydisDecodedInstruction head;
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &head)))
        return false;

    bool traps = head.mnemonic == ZYDIS_MNEMONIC_UD2 || head.mnemonic == ZYDIS_MNEMONIC_UD1 ||
                 head.mnemonic == ZYDIS_MNEMONIC_INT3 || head.mnemonic == ZYDIS_MNEMONIC_HLT;
    *outline = (struct outline){head.length, traps ? FLOW_RETURN : x86_flow(&head),
                                x86_target(&head), head.mnemonic == ZYDIS_MNEMONIC_NOP};
    return true;
}

static size_t distance_bytes(const struct instruction *branch)
{
    return strstr(branch->form, "rel8") ? sizeof(int8_t) : sizeof(int32_t);
}

/* The opcode ends with the condition, whose lowest bit negates it. */
bool x86_is_taken(const uint8_t *bytes, const struct instruction *branch, uint64_t flags)
{
    unsigned condition = bytes[branch->length - distance_bytes(branch) - 1] & 15U;
    bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
    bool sign = flags >> 7 & 1, overflow = flags >> 11 & 1;
    const bool holds[] = {overflow,
                          carry,
                          zero,
                          carry || zero,
                          sign,
                          parity,
                          sign != overflow,
                          zero || sign != overflow};

    return !branch->flags_read || holds[condition / 2] != (condition & 1);
}

/* `loop` and `jrcxz` have no long form, and become a `jnz`. */
unsigned x86_retarget(uint8_t *bytes, const struct instruction *branch, int64_t distance)
{
    size_t size = distance_bytes(branch);
    unsigned length = branch->length;

    if (size == sizeof(int8_t) && distance - length != (int8_t)(distance - length)) {
        unsigned condition = branch->flags_read ? bytes[length - 2] & 15U : NOT_ZERO;

        length = 0;
        if (branch->flow == FLOW_BRANCH)
            bytes[length++] = ESCAPE;
        bytes[length++] = branch->flow == FLOW_BRANCH ? BRANCH_NEAR | condition : JUMP_NEAR;
        length += size = sizeof(int32_t);
    }
    distance -= length;
    memcpy(bytes + length - size, &distance, size);
    return length;
}
