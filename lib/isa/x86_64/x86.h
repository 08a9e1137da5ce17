/* What the x86-64 files share. */
#pragma once

#include <Zydis/Zydis.h>

#include "lib/isa/isa.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R12 = 12, R13, R14, R15 };

/* The registers that kernels keep for themselves. run.c loads them. */
enum {
    SAVED_STACK = R12, /* only where the form uses the stack */
    GENERAL_TEMPORARY = R13,
    DATA_POINTER = R14,
    TRIP_COUNTER = R15,
    VECTOR_TEMPORARY = 14,
    VECTOR_CONSTANT = 15,
    MASK_CONSTANT = 7,
};

/* What a form's `registers` says. Loading more would wake units that the form leaves off. */
enum { LOAD_GENERAL, LOAD_SSE, LOAD_VEX_128, LOAD_VEX_256, LOAD_EVEX_128, LOAD_EVEX_256, LOAD_ZMM };

/* An instruction as Zydis gives it. */
struct decoded {
    ZydisDecodedInstruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_decode(const uint8_t *bytes, size_t size, struct decoded *decoded);
void x86_describe(const struct decoded *decoded, struct instruction *instruction);
void x86_name(const struct decoded *decoded, char name[FORM_SIZE]);

enum flow x86_flow(const ZydisDecodedInstruction *head);
int64_t x86_target(const ZydisDecodedInstruction *head);
bool x86_skim(const uint8_t *bytes, size_t size, struct outline *outline);
bool x86_is_taken(const uint8_t *bytes, const struct instruction *branch, uint64_t flags);
unsigned x86_retarget(uint8_t *bytes, const struct instruction *branch, int64_t distance);

/* Fills in what kernels need to know of a form, from its sample. */
void x86_classify(const struct decoded *decoded, struct isa_form *form);

/* The part of that which sets `registers` and `vector_bytes`. */
void x86_choose_registers(const struct decoded *decoded, struct isa_form *form);

static inline bool x86_is_nop(const struct decoded *decoded)
{
    return decoded->head.mnemonic == ZYDIS_MNEMONIC_NOP;
}

static inline bool x86_is_write_mask(const ZydisDecodedOperand *operand)
{
    return operand->encoding == ZYDIS_OPERAND_ENCODING_MASK;
}
