/* The AArch64 ops, for ELF and Mach-O. kernel.h explains the rows. */
#include "lib/host/cpu_flags.h"
#include "lib/probes/cpu/ops/kernel.h"

/* clang-format off */
enum { BASE, ATOMICS, FP16, DOTPROD, BF16, SVE, SVE_BF16, SVE_BITPERM };

static const char *const features[] = {
    NULL, "atomics", "asimdhp", "asimddp", "bf16", "sve", "svebf16", "svebitperm",
};

/* A register with its arrangement, such as ".4s". Without \(), the dot would extend the name. */
#define CHAIN(s) "\\r\\()" s
#define A(s) "\\a\\()" s
#define B(s) "\\b\\()" s

/* How an instruction is spelled: for all lanes, or under SVE's predicate, which is all true. */
#define PLAIN(mnemonic, s, sources) mnemonic " " CHAIN(s) ", " sources
#define MASKED(mnemonic, s, sources) mnemonic " " CHAIN(s) ", p0/m, " sources
#define UNARY(E, mnemonic, s) E(mnemonic, s, CHAIN(s))
#define BINARY(E, mnemonic, s) E(mnemonic, s, CHAIN(s) ", " A(s))

/* `f` is the floating-point register of the same size: only vectors can count bits. */
#define INTEGER_FORMS(X, lane, R, bytes, f) \
    X(add,           lane, R, BASE,    "add \\r, \\r, \\a") \
    X(and,           lane, R, BASE,    "and \\r, \\r, \\a") \
    X(or,            lane, R, BASE,    "orr \\r, \\r, \\a") \
    X(xor,           lane, R, BASE,    "eor \\r, \\r, \\a") \
    X(shl,           lane, R, BASE,    "lsl \\r, \\r, #1") \
    X(shr,           lane, R, BASE,    "lsr \\r, \\r, #1") \
    X(sar,           lane, R, BASE,    "asr \\r, \\r, #1") \
    X(shl_var,       lane, R, BASE,    "lsl \\r, \\r, \\a") \
    X(rotate,        lane, R, BASE,    "ror \\r, \\r, #5") \
    X(mul,           lane, R, BASE,    "mul \\r, \\r, \\a") \
    X(div,           lane, R, BASE,    "udiv \\r, \\a, \\r") \
    X(popcnt,        lane, R, BASE,    "fmov " f "\\i, \\r\ncnt v\\i\\().8b, v\\i\\().8b\n" \
                                       "addv b\\i, v\\i\\().8b\nfmov \\r, " f "\\i") \
    X(clz,           lane, R, BASE,    "clz \\r, \\r") \
    X(select,        lane, R, BASE,    "csel \\r, \\a, \\r, pl") \
    X(load,          lane, R, BASE,    "ldr \\r, [x2, #\\i*" bytes "]") \
    X(store,         lane, R, BASE,    "str \\r, [x2, #\\i*" bytes "]") \
    X(store_forward, lane, R, BASE,    "str \\r, [x2]\nldr \\r, [x2]") \
    X(atomic_add,    lane, R, ATOMICS, "ldaddal \\r, \\r, [x2]") \
    X(atomic_add,    lane, R, BASE,    "1: ldaxr \\t, [x2]\nadd \\u, \\t, \\r\nstlxr w6, \\u, [x2]\n" \
                                       "cbnz w6, 1b\nmov \\r, \\t") \
    X(atomic_cas,    lane, R, ATOMICS, "ldr \\t, [x2]\nadd \\r, \\t, \\a\ncasal \\t, \\r, [x2]") \
    X(atomic_cas,    lane, R, BASE,    "1: ldr \\t, [x2]\nadd \\r, \\t, \\a\nldaxr \\u, [x2]\ncmp \\u, \\t\n" \
                                       "b.ne 1b\nstlxr w6, \\r, [x2]\ncbnz w6, 1b")

#define REAL_FORMS(X, lane, R, E, s, feature) \
    X(add,  lane, R, feature, BINARY(PLAIN, "fadd", s)) \
    X(mul,  lane, R, feature, BINARY(PLAIN, "fmul", s)) \
    X(div,  lane, R, feature, BINARY(E, "fdiv", s)) \
    X(sqrt, lane, R, feature, UNARY(E, "fsqrt", s)) \
    X(min,  lane, R, feature, BINARY(E, "fmin", s)) \
    X(max,  lane, R, feature, BINARY(E, "fmax", s))

#define SCALAR_REAL_FORMS(X, lane, R) \
    REAL_FORMS(X, lane, R, PLAIN, "", BASE) \
    X(fma,          lane, R, BASE, "fmadd \\r, \\r, \\a, \\r") \
    X(fma_acc,      lane, R, BASE, "fmadd \\r, \\a, \\b, \\r") \
    X(cvt_int,      lane, R, BASE, "fcvtzs x4, \\r\nscvtf \\r, x4") \
    X(mul_denormal, lane, R, BASE, "fmul \\r, \\r, \\a")

#define VECTOR_REAL_FORMS(X, lane, R, E, s, feature) \
    REAL_FORMS(X, lane, R, E, s, feature) \
    X(fma,     lane, R, feature, BINARY(E, "fmla", s)) \
    X(fma_acc, lane, R, feature, E("fmla", s, A(s) ", " B(s)))

/* `b`, `h`, `s` and `d` are the arrangements for lanes of 1, 2, 4 and 8 bytes. */
#define VECTOR_FORMS(X, R, E, b, h, s, d, shift, feature, dot_feature, bf16_feature, f16_feature) \
    VECTOR_REAL_FORMS(X, f32, R, E, s, feature) \
    VECTOR_REAL_FORMS(X, f64, R, E, d, feature) \
    X(cvt,     f32,  R, feature,      UNARY(E, "scvtf", s)) \
    X(cvt_int, f32,  R, feature,      UNARY(E, "fcvtzs", s) "\n" UNARY(E, "scvtf", s)) \
    X(add,     i32,  R, feature,      BINARY(PLAIN, "add", s)) \
    X(add,     i64,  R, feature,      BINARY(PLAIN, "add", d)) \
    X(mul,     i32,  R, feature,      BINARY(E, "mul", s)) \
    X(shl,     i32,  R, feature,      UNARY(PLAIN, shift, s) ", #1") \
    X(shl,     i64,  R, feature,      UNARY(PLAIN, shift, d) ", #1") \
    X(dot,     i8,   R, dot_feature,  PLAIN("sdot", s, A(b) ", " B(b))) \
    X(dot,     bf16, R, bf16_feature, PLAIN("bfdot", s, A(h) ", " B(h))) \
    X(fma_acc, f16,  R, f16_feature,  E("fmla", h, A(h) ", " B(h)))

/* NEON comes first, so that it keeps the keys where SVE is no wider. */
#define OPS(X) \
    INTEGER_FORMS(X, i64, R64, "8", "d") \
    INTEGER_FORMS(X, i32, R32, "4", "s") \
    X(mulh,          i64,  R64,  BASE, "umulh \\r, \\r, \\a") \
    X(mulh,          i32,  R32,  BASE, "umull \\q, \\r, \\a\nlsr \\q, \\q, #32") \
    X(chase_pointer, i64,  R64,  BASE, "ldr \\r, [\\r]") \
    X(chase_index,   i32,  R32,  BASE, "ldr \\r, [x2, \\q, lsl #2]") \
    X(mix,           i64,  MIX,  BASE, "add \\r, \\r, \\a\nldr \\t, [x2]\neor v\\i\\().16b, v30.16b, v31.16b\n" \
                                       "add \\r, \\r, \\a\nldr \\u, [x2, #8]\n" \
                                       "eor v1\\i\\().16b, v30.16b, v31.16b\nadd \\r, \\r, \\a") \
    X(spin_hint,     none, R64,  BASE, "yield") \
    X(indirect_call, none, CALL, BASE, "blr x6\nnop") /* spaced out for the predictor */ \
    SCALAR_REAL_FORMS(X, f32, F32) \
    SCALAR_REAL_FORMS(X, f64, F64) \
    X(cvt_narrow,    f64, F64,  BASE, "fcvt s\\i, \\r\nfcvt \\r, s\\i") \
    VECTOR_FORMS(X, NEON, PLAIN, ".16b", ".8h", ".4s", ".2d", "shl", BASE, DOTPROD, BF16, FP16) \
    X(cvt_narrow,    f64, NEON, BASE, PLAIN("fcvtn", ".2s", CHAIN(".2d")) "\n" PLAIN("fcvtl", ".2d", CHAIN(".2s"))) \
    X(shuffle,       i32, NEON, BASE, UNARY(PLAIN, "rev64", ".4s")) \
    X(permute_bytes, i32, NEON, BASE, PLAIN("tbl", ".16b", "{" CHAIN(".16b") "}, " A(".16b"))) \
    X(load,          f32, NEON, BASE, "ldr \\q, [x2, #\\i*16]") \
    X(store,         f32, NEON, BASE, "str \\q, [x2, #\\i*16]") \
    VECTOR_FORMS(X, Z, MASKED, ".b", ".h", ".s", ".d", "lsl", SVE, SVE, SVE_BF16, SVE) \
    X(cvt_narrow,    f64, Z, SVE,         MASKED("fcvt", ".s", CHAIN(".d")) "\n" MASKED("fcvt", ".d", CHAIN(".s"))) \
    X(shuffle,       i32, Z, SVE,         UNARY(MASKED, "revw", ".d")) \
    X(permute,       i32, Z, SVE,         PLAIN("tbl", ".s", "{" CHAIN(".s") "}, " A(".s"))) \
    X(gather,        i32, Z, SVE,         "ld1w {" CHAIN(".s") "}, p0/z, [x2, " CHAIN(".s") ", uxtw #2]") \
    X(load,          f32, Z, SVE,         "ldr \\r, [x2, #\\i, mul vl]") \
    X(store,         f32, Z, SVE,         "str \\r, [x2, #\\i, mul vl]") \
    X(deposit,       i64, Z, SVE_BITPERM, BINARY(PLAIN, "bdep", ".d")) \
    X(extract,       i64, Z, SVE_BITPERM, BINARY(PLAIN, "bext", ".d"))

/*
 * x0 holds the state, x1 the trips and x2 the state's memory. The loop's flags always say "not
 * negative", which the select relies on. .arch changes what the assembler accepts, not what the
 * compiler emits. Predicates need no clobber: callers do not expect them to be kept.
 */
#define ASM_ARGUMENTS(first, second) \
    register void *state __asm__("x0") = (first); \
    register uint64_t trips __asm__("x1") = (second)
#define EXTENSIONS ".arch armv9.1-a+sve2-bitperm\n"
#define ASM_BEGIN EXTENSIONS "add x2, x0, #" TEXT(STATE_MEMORY) "\ncmp x1, #0\n"
#define ASM_LOOP "subs x1, x1, #1\nb.ne 2b\n"
#define ASM_END ""
#define ASM_CLOBBERS "cc", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", \
    "x14", "x15", "x16", "x17", "x19", "x20", "x21", "x22", "x23", "x30", "v0", "v1", "v2", "v3", "v4", \
    "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", \
    "v20", "v21", "v22", "v23", "v30", "v31"

/* Through a pointer, since SVE's offsets count in vectors. \q is the name that loads take. */
#define MOVE_CHAINS(each, move, offset) "mov x4, #" TEXT(offset) "\nadd x4, x0, x4\n" \
    FOR_CHAINS(each, move " \\q, [x4]\nadd x4, x4, #" TEXT(REGISTER_BYTES))
#define LOAD_CHAINS(each) MOVE_CHAINS(each, "ldr", STATE_SEEDS)
#define STORE_CHAINS(each) MOVE_CHAINS(each, "str", STATE_RESULTS)

/* General registers, less x18, which belongs to the platform. */
#define GENERAL(m, i, n, r) m " " #i ", " r #n ", x" #n "\n"
#define GENERAL_EACH(m, r) \
    GENERAL(m, 0, 7, r) GENERAL(m, 1, 8, r) GENERAL(m, 2, 9, r) GENERAL(m, 3, 10, r) \
    GENERAL(m, 4, 11, r) GENERAL(m, 5, 12, r) GENERAL(m, 6, 13, r) GENERAL(m, 7, 14, r) \
    GENERAL(m, 8, 15, r) GENERAL(m, 9, 16, r) GENERAL(m, 10, 17, r) GENERAL(m, 11, 19, r) \
    GENERAL(m, 12, 20, r) GENERAL(m, 13, 21, r) GENERAL(m, 14, 22, r) GENERAL(m, 15, 23, r)

#define R64_WIDTH WIDTH_SCALAR
#define R64_CHAINS 16
#define R64_NAMES "a=x3, t=x4, u=x5"
#define R64_FIRST(m) GENERAL(m, 0, 7, "x")
#define R64_EACH(m) GENERAL_EACH(m, "x")
#define R64_ENTER LOAD_CHAINS(R64_EACH) "ldr x3, [x0]\n"
#define R64_LEAVE STORE_CHAINS(R64_EACH)

#define R32_WIDTH WIDTH_SCALAR
#define R32_CHAINS R64_CHAINS
#define R32_NAMES "a=w3, t=w4, u=w5"
#define R32_FIRST(m) GENERAL(m, 0, 7, "w")
#define R32_EACH(m) GENERAL_EACH(m, "w")
#define R32_ENTER R64_ENTER
#define R32_LEAVE R64_LEAVE

/* Few chains, so that the loop fits a micro-op cache. */
#define MIX_WIDTH WIDTH_SCALAR
#define MIX_CHAINS 5
#define MIX_NAMES R64_NAMES
#define MIX_FIRST R64_FIRST
#define MIX_EACH(m) GENERAL(m, 0, 7, "x") GENERAL(m, 1, 8, "x") GENERAL(m, 2, 9, "x") \
    GENERAL(m, 3, 10, "x") GENERAL(m, 4, 11, "x")
#define MIX_ENTER R64_ENTER
#define MIX_LEAVE R64_LEAVE

/* x6 points to a function that adds. */
#define CALL_WIDTH WIDTH_SCALAR
#define CALL_CHAINS 1
#define CALL_NAMES R64_NAMES
#define CALL_FIRST R64_FIRST
#define CALL_EACH R64_FIRST
#define CALL_ENTER R64_ENTER "adr x6, 3f\nb 4f\n.p2align 6\n3: bti c\nadd x7, x7, x3\nret\n4:\n"
#define CALL_LEAVE R64_LEAVE

/* Vector registers. Four pipes with a latency of four need 16 chains, and some to spare. */
#define VECTOR(m, i, r, q) m " " #i ", " r #i ", " q #i "\n"
#define VECTOR_EACH(m, r, q) \
    VECTOR(m, 0, r, q) VECTOR(m, 1, r, q) VECTOR(m, 2, r, q) VECTOR(m, 3, r, q) VECTOR(m, 4, r, q) \
    VECTOR(m, 5, r, q) VECTOR(m, 6, r, q) VECTOR(m, 7, r, q) VECTOR(m, 8, r, q) VECTOR(m, 9, r, q) \
    VECTOR(m, 10, r, q) VECTOR(m, 11, r, q) VECTOR(m, 12, r, q) VECTOR(m, 13, r, q) VECTOR(m, 14, r, q) \
    VECTOR(m, 15, r, q) VECTOR(m, 16, r, q) VECTOR(m, 17, r, q) VECTOR(m, 18, r, q) VECTOR(m, 19, r, q) \
    VECTOR(m, 20, r, q) VECTOR(m, 21, r, q) VECTOR(m, 22, r, q) VECTOR(m, 23, r, q)
#define VECTOR_NAMES(r) "a=" r "30, b=" r "31"
#define VECTOR_ENTER(each, q) LOAD_CHAINS(each) \
    "ldr " q "30, [x0]\nadd x4, x0, #" TEXT(STATE_B) "\nldr " q "31, [x4]\n"

#define NEON_WIDTH 16
#define NEON_CHAINS 24
#define NEON_NAMES VECTOR_NAMES("v")
#define NEON_FIRST(m) VECTOR(m, 0, "v", "q")
#define NEON_EACH(m) VECTOR_EACH(m, "v", "q")
#define NEON_ENTER VECTOR_ENTER(NEON_EACH, "q")
#define NEON_LEAVE STORE_CHAINS(NEON_EACH)

/* Loaded at their own size: some cores stall on reading a register that was written at another. */
#define F32_WIDTH WIDTH_SCALAR
#define F32_CHAINS NEON_CHAINS
#define F32_NAMES VECTOR_NAMES("s")
#define F32_FIRST(m) VECTOR(m, 0, "s", "s")
#define F32_EACH(m) VECTOR_EACH(m, "s", "s")
#define F32_ENTER VECTOR_ENTER(F32_EACH, "s")
#define F32_LEAVE STORE_CHAINS(F32_EACH)

#define F64_WIDTH WIDTH_SCALAR
#define F64_CHAINS NEON_CHAINS
#define F64_NAMES VECTOR_NAMES("d")
#define F64_FIRST(m) VECTOR(m, 0, "d", "d")
#define F64_EACH(m) VECTOR_EACH(m, "d", "d")
#define F64_ENTER VECTOR_ENTER(F64_EACH, "d")
#define F64_LEAVE STORE_CHAINS(F64_EACH)

#define Z_WIDTH WIDTH_SCALABLE
#define Z_CHAINS NEON_CHAINS
#define Z_NAMES VECTOR_NAMES("z")
#define Z_FIRST(m) VECTOR(m, 0, "z", "z")
#define Z_EACH(m) VECTOR_EACH(m, "z", "z")
#define Z_ENTER VECTOR_ENTER(Z_EACH, "z") "ptrue p0.b\n"
#define Z_LEAVE STORE_CHAINS(Z_EACH)

#define NOP "nop"

OPS(OP_KERNELS)
NOP_KERNEL(BASE, NOP)

static const struct cpu_op ops[] = {OPS(OP_ROW) NOP_ROW(BASE, NOP)};
/* clang-format on */

static uint64_t detect(void)
{
    uint64_t found = 1 << BASE;

    for (unsigned feature = BASE + 1; feature < COUNT(features); feature++) {
        /* A core with SME alone can report SVE's extensions, which then need streaming mode. */
        unsigned builds_on = feature > SVE ? SVE : BASE;

        if (found >> builds_on & 1 && os_cpu_flag(features[feature]))
            found |= UINT64_C(1) << feature;
    }
    return found;
}

static size_t scalable_bytes(void)
{
    size_t bytes;

    __asm__ volatile(EXTENSIONS "cntb %0" : "=r"(bytes));
    return bytes;
}

const struct op_set op_set = {.name = "aarch64",
                              .features = features,
                              .feature_count = COUNT(features),
                              .detect = detect,
                              .scalable_bytes = scalable_bytes,
                              .ops = ops,
                              .op_count = COUNT(ops)};
