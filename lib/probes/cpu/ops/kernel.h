/*
 * Turns an ISA's table into kernels and `struct cpu_op` rows. A row is
 *
 *     X(operation, lane, registers, feature, "text of one step")
 *
 * The text becomes an assembler macro, run for each chain in turn. In it, \r is the chain's
 * register, \i its number, \a and \b the operands, \t and \u scratch, and \q the chain's register
 * under a second name that the ISA defines.
 *
 * For each set of registers R, the ISA's file defines:
 *
 *     R_WIDTH, R_CHAINS   the vector's bytes, and the number of chains
 *     R_NAMES             defaults for the macro's a, b, t and u
 *     R_EACH(macro)       "macro i, r, q" for every chain; R_FIRST(macro) for the first alone
 *     R_ENTER, R_LEAVE    load the operands and seeds; store the results
 *
 * and for all of them ASM_BEGIN, ASM_END, ASM_LOOP (which jumps back to label 2), ASM_ARGUMENTS and
 * ASM_CLOBBERS.
 */
#pragma once

#include "lib/probes/cpu/operation.h"

#define TEXT_OF(token) #token
#define TEXT(macro) TEXT_OF(macro)

/* Runs some text once for each chain. */
#define FOR_CHAINS(each, text) \
    ".macro once i, r, q\n" text "\n.endm\n" each("once") ".purgem once\n"

/* clang-format off */
#define KERNEL(symbol, registers, text, steps, each) \
    static void symbol(void *state_argument, uint64_t trips_argument) \
    { \
        ASM_ARGUMENTS(state_argument, trips_argument); \
        __asm__ volatile(ASM_BEGIN \
                         ".macro step i, r, q, " registers##_NAMES "\n" text "\n.endm\n" \
                         registers##_ENTER \
                         ".p2align 6\n" \
                         "2:\n" \
                         ".rept " TEXT(steps) "\n" each("step") ".endr\n" \
                         ASM_LOOP \
                         registers##_LEAVE \
                         ".purgem step\n" \
                         ASM_END \
                         : "+r"(state), "+r"(trips) : : "memory", ASM_CLOBBERS); \
    }

#define OP_KERNELS(operation, lane, registers, feature, text) \
    KERNEL(op_##operation##_##lane##_##registers##_##feature##_latency, registers, text, \
           LATENCY_STEPS, registers##_FIRST) \
    KERNEL(op_##operation##_##lane##_##registers##_##feature##_throughput, registers, text, \
           THROUGHPUT_STEPS, registers##_EACH)

#define OP_ROW(operation, lane, registers, feature, text) \
    {&op_##operation, LANE_##lane, registers##_WIDTH, registers##_CHAINS, feature, \
     {op_##operation##_##lane##_##registers##_##feature##_latency, \
      op_##operation##_##lane##_##registers##_##feature##_throughput}, \
     "op_" #operation "_" #lane "_" #registers "_" #feature, text},

#define NOP_KERNEL(feature, text) \
    KERNEL(op_nop_none_R64_##feature##_throughput, R64, text, NOP_STEPS, R64_FIRST)
#define NOP_ROW(feature, text) \
    {&op_nop, LANE_none, WIDTH_SCALAR, 1, feature, \
     {op_nop_none_R64_##feature##_throughput, op_nop_none_R64_##feature##_throughput}, \
     "op_nop_none_R64_" #feature, text},
/* clang-format on */
