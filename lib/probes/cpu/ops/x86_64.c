/* The x86-64 ops, in Intel syntax. kernel.h explains the rows. */
#include <cpuid.h>

#include "lib/host/cpu_flags.h"
#include "lib/probes/cpu/ops/kernel.h"

/* clang-format off */
enum {
    BASE, SSE4_1, POPCNT, LZCNT, BMI2, AVX, FMA, AVX2, AVX_VNNI, AVX512, AVX512_VNNI, AVX512_BF16,
    AVX512_FP16,
    LONG_NOPS = BASE, /* only to name a second kernel of no-ops */
};

static const char *const features[] = {
    NULL, "sse4_1", "popcnt", "lzcnt", "bmi2", "avx", "fma", "avx2", "avx_vnni", "avx512f",
    "avx512_vnni", "avx512_bf16", "avx512_fp16",
};

#define MEMORY "rdi+" TEXT(STATE_MEMORY)

/* How an instruction is spelled: with two operands, or in VEX or EVEX with three. */
#define OLD_BINARY(mnemonic) mnemonic " \\r, \\a"
#define OLD_UNARY(mnemonic) mnemonic " \\r, \\r"
#define OLD_PLAIN(text) text
#define OLD_SHIFT(mnemonic) mnemonic " \\r, 1"
#define OLD_WITH_B(mnemonic) mnemonic " \\r, \\b"
#define VEX_BINARY(mnemonic) "v" mnemonic " \\r, \\r, \\a"
#define VEX_UNARY(mnemonic) "v" mnemonic " \\r, \\r"
#define VEX_PLAIN(text) "v" text
#define VEX_SHIFT(mnemonic) "v" mnemonic " \\r, \\r, 1"
#define VEX_WITH_B(mnemonic) "v" mnemonic " \\r, \\r, \\b"

#define INTEGER_FORMS(X, lane, R, bytes) \
    X(add,           lane, R, BASE,   "add \\r, \\a") \
    X(and,           lane, R, BASE,   "and \\r, \\a") \
    X(or,            lane, R, BASE,   "or \\r, \\a") \
    X(xor,           lane, R, BASE,   "xor \\r, \\a") \
    X(shl,           lane, R, BASE,   "shl \\r, 1") \
    X(shr,           lane, R, BASE,   "shr \\r, 1") \
    X(sar,           lane, R, BASE,   "sar \\r, 1") \
    X(shl_var,       lane, R, BMI2,   "shlx \\r, \\r, \\a") \
    X(shl_var,       lane, R, BASE,   "shl \\r, cl") \
    X(rotate,        lane, R, BASE,   "ror \\r, 5") \
    X(mul,           lane, R, BASE,   "imul \\r, \\a") \
    X(mulh,          lane, R##T, BMI2,   "mulx \\r, \\t, \\r") \
    X(mulh,          lane, R##T, BASE,   "mov \\t, \\a\nmul \\r\nmov \\r, \\u") \
    X(div,           lane, R##T, BASE,   "mov \\t, \\a\nxor edx, edx\ndiv \\r\nmov \\r, \\t") \
    X(popcnt,        lane, R, POPCNT, "popcnt \\r, \\r") \
    X(clz,           lane, R, LZCNT,  "lzcnt \\r, \\r") \
    X(select,        lane, R, BASE,   "cmovns \\r, \\a") \
    X(deposit,       lane, R, BMI2,   "pdep \\r, \\r, \\a") \
    X(extract,       lane, R, BMI2,   "pext \\r, \\r, \\a") \
    X(load,          lane, R, BASE,   "mov \\r, [" MEMORY "+\\i*" bytes "]") \
    X(store,         lane, R, BASE,   "mov [" MEMORY "+\\i*" bytes "], \\r") \
    X(store_forward, lane, R, BASE,   "mov [" MEMORY "], \\r\nmov \\r, [" MEMORY "]") \
    X(atomic_add,    lane, R, BASE,   "lock xadd [" MEMORY "], \\r") \
    X(atomic_cas,    lane, R##T, BASE,   "mov \\t, [" MEMORY "]\nlea \\r, [rax+rcx]\nlock cmpxchg [" MEMORY "], \\r")

/* `s` is the mnemonics' suffix: ss, sd, ps or pd. */
#define REAL_FORMS(X, lane, R, E, s, feature, fma_feature) \
    X(add,     lane, R, feature,     E##_BINARY("add" s)) \
    X(mul,     lane, R, feature,     E##_BINARY("mul" s)) \
    X(fma,     lane, R, fma_feature, "vfmadd231" s " \\r, \\r, \\a") \
    X(fma_acc, lane, R, fma_feature, "vfmadd231" s " \\r, \\a, \\b") \
    X(mul_add, lane, R, feature,     E##_BINARY("mul" s) "\n" E##_WITH_B("add" s)) \
    X(div,     lane, R, feature,     E##_BINARY("div" s)) \
    X(sqrt,    lane, R, feature,     E##_UNARY("sqrt" s)) \
    X(min,     lane, R, feature,     E##_BINARY("min" s)) \
    X(max,     lane, R, feature,     E##_BINARY("max" s))

#define SCALAR_REAL_FORMS(X, lane, s) \
    REAL_FORMS(X, lane, SCALAR, OLD, s, BASE, FMA) \
    X(cvt_int,      lane, SCALAR, BASE, "cvtt" s "2si rax, \\r\ncvtsi2" s " \\r, rax") \
    X(mul_denormal, lane, SCALAR, BASE, "mul" s " \\r, \\a")

#define VECTOR_FORMS(X, R, E, feature, fma_feature, integer_feature, mul_feature) \
    REAL_FORMS(X, f32, R, E, "ps", feature, fma_feature) \
    REAL_FORMS(X, f64, R, E, "pd", feature, fma_feature) \
    X(cvt,        f32, R, feature,         E##_UNARY("cvtdq2ps")) \
    X(cvt_int,    f32, R, feature,         E##_UNARY("cvttps2dq") "\n" E##_UNARY("cvtdq2ps")) \
    X(cvt_narrow, f64, R, feature,         E##_PLAIN("cvtpd2ps \\q, \\r\n") E##_PLAIN("cvtps2pd \\r, \\q")) \
    X(add,        i32, R, integer_feature, E##_BINARY("paddd")) \
    X(add,        i64, R, integer_feature, E##_BINARY("paddq")) \
    X(mul,        i32, R, mul_feature,     E##_BINARY("pmulld")) \
    X(shl,        i32, R, integer_feature, E##_SHIFT("pslld")) \
    X(shl,        i64, R, integer_feature, E##_SHIFT("psllq")) \
    X(shuffle,    i32, R, integer_feature, E##_PLAIN("pshufd \\r, \\r, 0xb1")) \
    X(load,       f32, R, feature,         E##_PLAIN("movaps \\r, [" MEMORY "+\\i*" TEXT(R##_WIDTH) "]")) \
    X(store,      f32, R, feature,         E##_PLAIN("movaps [" MEMORY "+\\i*" TEXT(R##_WIDTH) "], \\r")) \
    X(dot,        i8,  R, AVX512_VNNI,     "vpdpbusd \\r, \\a, \\b") \
    X(dot,        bf16, R, AVX512_BF16,    "vdpbf16ps \\r, \\a, \\b") \
    X(fma_acc,    f16, R, AVX512_FP16,     "vfmadd231ph \\r, \\a, \\b")

/* A gather consumes its mask, and may not overwrite its indexes. */
#define AVX2_FORMS(X, R, T) \
    X(gather, i32, T, AVX2,     "vpcmpeqd \\t, \\t, \\t\nvpxor \\u, \\u, \\u\n" \
                                "vpgatherdd \\u, [" MEMORY "+\\r*4], \\t\nvmovdqa \\r, \\u") \
    X(dot,    i8,  R, AVX_VNNI, "%{vex%} vpdpbusd \\r, \\a, \\b")

#define OPS(X) \
    INTEGER_FORMS(X, i64, R64, "8") \
    INTEGER_FORMS(X, i32, R32, "4") \
    X(chase_pointer, i64,  R64,  BASE, "mov \\r, [\\r]") \
    X(chase_index,   i32,  R32,  BASE, "mov \\r, [" MEMORY "+\\q*4]") \
    X(mix,           i64,  MIX,  BASE, "add \\r, \\a\nmov \\t, [rdi]\npor xmm\\i, xmm15\nadd \\r, \\a\n" \
                                       "mov \\u, [rdi+8]\npor xmm1\\i, xmm15\nadd \\r, \\a") \
    X(spin_hint,     none, R64,  BASE, "pause") \
    X(indirect_call, none, CALL, BASE, "call rax\nnop dword ptr [rax+rax+256]") /* spaced out for the predictor */ \
    SCALAR_REAL_FORMS(X, f32, "ss") \
    SCALAR_REAL_FORMS(X, f64, "sd") \
    X(cvt_narrow, f64, SCALAR, BASE, "cvtsd2ss \\r, \\r\ncvtss2sd \\r, \\r") \
    VECTOR_FORMS(X, XMM, OLD, BASE, FMA, BASE, SSE4_1) \
    AVX2_FORMS(X, XMM, XMMT) \
    VECTOR_FORMS(X, YMM, VEX, AVX, FMA, AVX2, AVX2) \
    AVX2_FORMS(X, YMM, YMMT) \
    X(permute, i32, YMM, AVX2, "vpermd \\r, \\a, \\r") \
    VECTOR_FORMS(X, ZMM, VEX, AVX512, AVX512, AVX512, AVX512) \
    X(permute, i32, ZMM, AVX512, "vpermd \\r, \\a, \\r") \
    X(gather,  i32, ZMM, AVX512, "kxnorw k1, k0, k0\nvpxord \\u, \\u, \\u\n" \
                                 "vpgatherdd \\u %{k1%}, [" MEMORY "+\\r*4]\nvmovdqa32 \\r, \\u")

/*
 * rdi holds the state and rbp the trips, saved by hand since it may be the frame pointer. The
 * loop's flags always say "not negative", which the select relies on.
 */
#define ASM_ARGUMENTS(first, second) \
    register void *state __asm__("rdi") = (first); \
    register uint64_t trips __asm__("rsi") = (second)
#define ASM_BEGIN ".intel_syntax noprefix\nmov [rdi+" TEXT(STATE_SPARE) "], rbp\nmov rbp, rsi\n"
#define ASM_LOOP "sub rbp, 1\njnz 2b\n"
#define ASM_END "mov rbp, [rdi+" TEXT(STATE_SPARE) "]\n.att_syntax\n"
#define ASM_CLOBBERS "cc", "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", \
    "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
    "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

#define SEED "[rdi+" TEXT(STATE_SEEDS) "+\\i*" TEXT(REGISTER_BYTES) "]"
#define RESULT "[rdi+" TEXT(STATE_RESULTS) "+\\i*" TEXT(REGISTER_BYTES) "]"

/*
 * General registers. \q is the 64-bit name. The sets that end in T give up two chains for scratch
 * registers, and there rdx starts as a, for mulx.
 */
#define NUMBERED(m, i, n, d) m " " #i ", r" #n d ", r" #n "\n"
#define GENERAL_5(m, e, d) m " 0, " e "bx, rbx\n" m " 1, " e "si, rsi\n" \
    NUMBERED(m, 2, 8, d) NUMBERED(m, 3, 9, d) NUMBERED(m, 4, 10, d)
#define GENERAL_10(m, e, d) GENERAL_5(m, e, d) NUMBERED(m, 5, 11, d) \
    NUMBERED(m, 6, 12, d) NUMBERED(m, 7, 13, d) NUMBERED(m, 8, 14, d) NUMBERED(m, 9, 15, d)
#define GENERAL_12(m, e, d) GENERAL_10(m, e, d) m " 10, " e "ax, rax\n" m " 11, " e "dx, rdx\n"

#define R64_WIDTH WIDTH_SCALAR
#define R64_CHAINS 12
#define R64_NAMES "a=rcx"
#define R64_FIRST(m) m " 0, rbx, rbx\n"
#define R64_EACH(m) GENERAL_12(m, "r", "")
#define R64_ENTER FOR_CHAINS(R64_EACH, "mov \\r, " SEED) "mov rcx, [rdi]\ntest rbp, rbp\n"
#define R64_LEAVE FOR_CHAINS(R64_EACH, "mov " RESULT ", \\r")

#define R32_WIDTH WIDTH_SCALAR
#define R32_CHAINS R64_CHAINS
#define R32_NAMES "a=ecx"
#define R32_FIRST(m) m " 0, ebx, rbx\n"
#define R32_EACH(m) GENERAL_12(m, "e", "d")
#define R32_ENTER R64_ENTER
#define R32_LEAVE R64_LEAVE

#define R64T_WIDTH WIDTH_SCALAR
#define R64T_CHAINS 10
#define R64T_NAMES "a=rcx, t=rax, u=rdx"
#define R64T_FIRST R64_FIRST
#define R64T_EACH(m) GENERAL_10(m, "r", "")
#define R64T_ENTER R64_ENTER "mov rdx, rcx\n"
#define R64T_LEAVE R64_LEAVE

#define R32T_WIDTH WIDTH_SCALAR
#define R32T_CHAINS R64T_CHAINS
#define R32T_NAMES "a=ecx, t=eax, u=edx"
#define R32T_FIRST R32_FIRST
#define R32T_EACH(m) GENERAL_10(m, "e", "d")
#define R32T_ENTER R64T_ENTER
#define R32T_LEAVE R64_LEAVE

/* Few chains, so that the loop fits a micro-op cache. */
#define MIX_WIDTH WIDTH_SCALAR
#define MIX_CHAINS 5
#define MIX_NAMES R64T_NAMES
#define MIX_FIRST R64_FIRST
#define MIX_EACH(m) GENERAL_5(m, "r", "")
#define MIX_ENTER R64_ENTER
#define MIX_LEAVE R64_LEAVE

/* rax points to a function that adds. The stack pointer steps over the red zone. */
#define CALL_WIDTH WIDTH_SCALAR
#define CALL_CHAINS 1
#define CALL_NAMES R64_NAMES
#define CALL_FIRST R64_FIRST
#define CALL_EACH R64_FIRST
#define CALL_ENTER R64_ENTER "sub rsp, 128\nlea rax, [rip+3f]\njmp 4f\n.p2align 6\n3: endbr64\nadd rbx, rcx\nret\n4:\n"
#define CALL_LEAVE "add rsp, 128\n" R64_LEAVE

/*
 * Vector registers. \q is the register that holds half as much. The sets that end in T give up two
 * chains for scratch registers. One is register 4, since QEMU 7.2 ignores it as a gather's index.
 */
#define VECTOR_IN(m, i, n, r, q) m " " #i ", " r #n ", " q #n "\n"
#define VECTOR(m, i, r, q) VECTOR_IN(m, i, i, r, q)
#define VECTOR_12(m, r, q) \
    VECTOR(m, 0, r, q) VECTOR(m, 1, r, q) VECTOR(m, 2, r, q) VECTOR(m, 3, r, q) VECTOR_IN(m, 4, 12, r, q) \
    VECTOR(m, 5, r, q) VECTOR(m, 6, r, q) VECTOR(m, 7, r, q) VECTOR(m, 8, r, q) VECTOR(m, 9, r, q) \
    VECTOR(m, 10, r, q) VECTOR(m, 11, r, q)
#define VECTOR_14(m, r, q) VECTOR_12(m, r, q) VECTOR_IN(m, 12, 4, r, q) VECTOR(m, 13, r, q)
#define VECTOR_24(m, r, q) VECTOR_12(m, r, q) VECTOR_IN(m, 12, 24, r, q) VECTOR_IN(m, 13, 25, r, q) \
    VECTOR_IN(m, 14, 26, r, q) VECTOR_IN(m, 15, 27, r, q) VECTOR(m, 16, r, q) VECTOR(m, 17, r, q) \
    VECTOR(m, 18, r, q) VECTOR(m, 19, r, q) VECTOR(m, 20, r, q) VECTOR(m, 21, r, q) \
    VECTOR(m, 22, r, q) VECTOR(m, 23, r, q)
#define VECTOR_NAMES(r) "a=" r "14, b=" r "15, t=" r "4, u=" r "13"
#define VECTOR_ENTER(each, move, r) FOR_CHAINS(each, move " \\r, " SEED) \
    move " " r "14, [rdi]\n" move " " r "15, [rdi+" TEXT(STATE_B) "]\n"

#define XMM_WIDTH 16
#define XMM_CHAINS 14
#define XMM_NAMES VECTOR_NAMES("xmm")
#define XMM_FIRST(m) VECTOR(m, 0, "xmm", "xmm")
#define XMM_EACH(m) VECTOR_14(m, "xmm", "xmm")
#define XMM_ENTER VECTOR_ENTER(XMM_EACH, "movaps", "xmm")
#define XMM_LEAVE FOR_CHAINS(XMM_EACH, "movaps " RESULT ", \\r")

#define SCALAR_WIDTH WIDTH_SCALAR
#define SCALAR_CHAINS XMM_CHAINS
#define SCALAR_NAMES XMM_NAMES
#define SCALAR_FIRST XMM_FIRST
#define SCALAR_EACH XMM_EACH
#define SCALAR_ENTER XMM_ENTER
#define SCALAR_LEAVE XMM_LEAVE

#define YMM_WIDTH 32
#define YMM_CHAINS XMM_CHAINS
#define YMM_NAMES VECTOR_NAMES("ymm")
#define YMM_FIRST(m) VECTOR(m, 0, "ymm", "xmm")
#define YMM_EACH(m) VECTOR_14(m, "ymm", "xmm")
#define YMM_ENTER VECTOR_ENTER(YMM_EACH, "vmovaps", "ymm")
#define YMM_LEAVE FOR_CHAINS(YMM_EACH, "vmovaps " RESULT ", \\r") "vzeroupper\n"

/* After a gather of any width, Zen 4 makes SSE code wait for the registers' upper halves. */
#define XMMT_WIDTH XMM_WIDTH
#define XMMT_CHAINS 12
#define XMMT_NAMES XMM_NAMES
#define XMMT_FIRST XMM_FIRST
#define XMMT_EACH(m) VECTOR_12(m, "xmm", "xmm")
#define XMMT_ENTER XMM_ENTER
#define XMMT_LEAVE XMM_LEAVE "vzeroupper\n"

#define YMMT_WIDTH YMM_WIDTH
#define YMMT_CHAINS XMMT_CHAINS
#define YMMT_NAMES YMM_NAMES
#define YMMT_FIRST YMM_FIRST
#define YMMT_EACH(m) VECTOR_12(m, "ymm", "xmm")
#define YMMT_ENTER YMM_ENTER
#define YMMT_LEAVE YMM_LEAVE

/* Registers 16 to 31 need no clobber: the compiler is not told that they exist. */
#define ZMM_WIDTH 64
#define ZMM_CHAINS 24
#define ZMM_NAMES VECTOR_NAMES("zmm")
#define ZMM_FIRST(m) VECTOR(m, 0, "zmm", "ymm")
#define ZMM_EACH(m) VECTOR_24(m, "zmm", "ymm")
#define ZMM_ENTER VECTOR_ENTER(ZMM_EACH, "vmovaps", "zmm")
#define ZMM_LEAVE FOR_CHAINS(ZMM_EACH, "vmovaps " RESULT ", \\r") "vzeroupper\n"

/*
 * How a micro-op cache packs no-ops decides which length fills the issue slots. Zen 5 runs 6.7 of
 * four bytes a cycle, and 8 of six bytes. Other cores' caches deliver too few of the longer ones.
 * The sampler times both.
 */
#define NOP "nop dword ptr [rax+1]"
#define LONG_NOP "nop word ptr [rax+rax+1]"

OPS(OP_KERNELS)
NOP_KERNEL(LONG_NOPS, LONG_NOP)
NOP_KERNEL(BASE, NOP)

static const struct cpu_op ops[] = {OPS(OP_ROW) NOP_ROW(BASE, NOP) NOP_ROW(LONG_NOPS, LONG_NOP)};

enum { EAX, EBX, ECX, EDX };
enum { XCR0_YMM = 0x06, XCR0_ZMM = 0xe6 };

/* A feature counts only if the one that it builds on does, and the OS saves its registers. */
static const struct {
    unsigned feature, leaf, subleaf, word, mask, builds_on, xcr0;
} tests[] = {
    {SSE4_1,      1,          0, ECX, 1U << 19, BASE,   0},
    {POPCNT,      1,          0, ECX, 1U << 23, BASE,   0},
    {LZCNT,       0x80000001, 0, ECX, 1U << 5,  BASE,   0},
    {BMI2,        7,          0, EBX, 1U << 8,  BASE,   0},
    {AVX,         1,          0, ECX, 1U << 28, BASE,   XCR0_YMM},
    {FMA,         1,          0, ECX, 1U << 12, AVX,    0},
    {AVX2,        7,          0, EBX, 1U << 5,  AVX,    0},
    {AVX_VNNI,    7,          1, EAX, 1U << 4,  AVX2,   0},
    {AVX512,      7,          0, EBX, 1U << 16, AVX2,   XCR0_ZMM},
    {AVX512_VNNI, 7,          0, ECX, 1U << 11, AVX512, 0},
    {AVX512_BF16, 7,          1, EAX, 1U << 5,  AVX512, 0},
    {AVX512_FP16, 7,          0, EDX, 1U << 23, AVX512, 0},
};
/* clang-format on */

static unsigned enabled_registers(void)
{
    unsigned words[4];

    if (!__get_cpuid(1, &words[EAX], &words[EBX], &words[ECX], &words[EDX]) ||
        !(words[ECX] & bit_OSXSAVE))
        return 0;
    __asm__("xgetbv" : "=a"(words[EAX]), "=d"(words[EDX]) : "c"(0));
    /* macOS sets the AVX-512 bits only on first use. */
    return words[EAX] | (os_cpu_flag("avx512f") ? XCR0_ZMM : 0);
}

static uint64_t detect(void)
{
    unsigned xcr0 = enabled_registers();
    uint64_t found = 1 << BASE;

    for (size_t i = 0; i < COUNT(tests); i++) {
        unsigned words[4];

        if (found >> tests[i].builds_on & 1 && (xcr0 & tests[i].xcr0) == tests[i].xcr0 &&
            __get_cpuid_count(tests[i].leaf, tests[i].subleaf, &words[EAX], &words[EBX],
                              &words[ECX], &words[EDX]) &&
            words[tests[i].word] & tests[i].mask)
            found |= UINT64_C(1) << tests[i].feature;
    }
    return found;
}

/* A hypervisor may present hardware threads as cores. */
static bool hides_siblings(void)
{
    unsigned words[4];

    return __get_cpuid(1, &words[EAX], &words[EBX], &words[ECX], &words[EDX]) && words[ECX] >> 31;
}

/*
 * Loads with adds, and vector adds in the slots that are left. Hardly any instruction asks more of
 * a power budget. The vectors are narrow, so that they neither wake units nor lower the clock.
 */
static void dense(void *unused, uint64_t trips)
{
    static const _Alignas(64) uint64_t line[8] = {1, 2, 3, 4, 5, 6, 7, 8};

    (void)unused;
    __asm__ volatile(".p2align 6\n"
                     "2:\n"
                     ".rept 16\n"
                     "add (%1), %%r8\nadd 8(%1), %%r9\nadd 16(%1), %%r10\n"
                     "paddd %%xmm6, %%xmm0\npaddd %%xmm6, %%xmm1\nadd %1, %%rdi\n"
                     "add 24(%1), %%r11\nadd 32(%1), %%rax\nadd 40(%1), %%rdx\n"
                     "paddd %%xmm6, %%xmm2\npaddd %%xmm6, %%xmm3\nadd %1, %%rbx\n"
                     ".endr\n"
                     ".p2align 5\n" /* Skylake does not cache a jump that touches such a boundary */
                     "sub $1, %0\njnz 2b"
                     : "+c"(trips)
                     : "S"(line), "m"(line)
                     : "cc", "rax", "rbx", "rdx", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1",
                       "xmm2", "xmm3");
}

const struct op_set op_set = {.name = "x86_64",
                              .features = features,
                              .feature_count = COUNT(features),
                              .detect = detect,
                              .hides_siblings = hides_siblings,
                              .dense = dense,
                              .ops = ops,
                              .op_count = COUNT(ops)};
