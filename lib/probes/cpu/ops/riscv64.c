/* The RISC-V ops, on a baseline of RV64GC. kernel.h explains the rows. */
#include "lib/host/cpu_flags.h"
#include "lib/probes/cpu/ops/kernel.h"

/* clang-format off */
enum { BASE, ZBA, ZBB, ZICOND, ZACAS, V, ZVFH };

static const char *const features[] = {NULL, "zba", "zbb", "zicond", "zacas", "v", "zvfh"};

/* Instructions that older assemblers lack. PAUSE is a fence that orders nothing, so runs anywhere. */
#define CZERO_EQZ ".insn r 0x33, 5, 7, "
#define CZERO_NEZ ".insn r 0x33, 7, 7, "
#define AMOCAS_AQRL(size) ".insn r 0x2f, " size ", 0x17, "
#define PAUSE ".insn i 0x0f, 0, x0, x0, 0x10"

/* `w` is the suffix for arithmetic and `m` for memory. `size` is the logarithm of the bytes. */
#define INTEGER_FORMS(X, lane, w, m, size) \
    X(add,           lane, R64, BASE,   "add" w " \\r, \\r, \\a") \
    X(and,           lane, R64, BASE,   "and \\r, \\r, \\a") \
    X(or,            lane, R64, BASE,   "or \\r, \\r, \\a") \
    X(xor,           lane, R64, BASE,   "xor \\r, \\r, \\a") \
    X(shl,           lane, R64, BASE,   "slli" w " \\r, \\r, 1") \
    X(shr,           lane, R64, BASE,   "srli" w " \\r, \\r, 1") \
    X(sar,           lane, R64, BASE,   "srai" w " \\r, \\r, 1") \
    X(shl_var,       lane, R64, BASE,   "sll" w " \\r, \\r, \\a") \
    X(rotate,        lane, R64, ZBB,    "rori" w " \\r, \\r, 5") \
    X(rotate,        lane, R64, BASE,   "srli" w " \\t, \\r, 5\nslli" w " \\r, \\r, (8<<" size ")-5\nor \\r, \\r, \\t") \
    X(mul,           lane, R64, BASE,   "mul" w " \\r, \\r, \\a") \
    X(div,           lane, R64, BASE,   "divu" w " \\r, \\a, \\r") \
    X(popcnt,        lane, R64, ZBB,    "cpop" w " \\r, \\r") \
    X(clz,           lane, R64, ZBB,    "clz" w " \\r, \\r") \
    X(select,        lane, R64, ZICOND, CZERO_EQZ "\\t, \\a, a1\n" CZERO_NEZ "\\r, \\r, a1\nor \\r, \\r, \\t") \
    X(load,          lane, R64, BASE,   "l" m " \\r, \\i<<" size "(a2)") \
    X(store,         lane, R64, BASE,   "s" m " \\r, \\i<<" size "(a2)") \
    X(store_forward, lane, R64, BASE,   "s" m " \\r, 0(a2)\nl" m " \\r, 0(a2)") \
    X(atomic_add,    lane, R64, BASE,   "amoadd." m ".aqrl \\r, \\r, (a2)") \
    X(atomic_cas,    lane, R64, ZACAS,  "l" m " \\t, 0(a2)\nadd" w " \\r, \\t, \\a\n" AMOCAS_AQRL(size) "\\t, a2, \\r") \
    X(atomic_cas,    lane, R64, BASE,   "1: l" m " \\t, 0(a2)\nadd" w " \\r, \\t, \\a\nlr." m ".aqrl \\u, (a2)\n" \
                                        "bne \\u, \\t, 1b\nsc." m ".rl \\u, \\r, (a2)\nbnez \\u, 1b")

#define SCALAR_REAL_FORMS(X, lane, R, s) \
    X(add,          lane, R, BASE, "fadd." s " \\r, \\r, \\a") \
    X(mul,          lane, R, BASE, "fmul." s " \\r, \\r, \\a") \
    X(fma,          lane, R, BASE, "fmadd." s " \\r, \\r, \\a, \\r") \
    X(fma_acc,      lane, R, BASE, "fmadd." s " \\r, \\a, \\b, \\r") \
    X(div,          lane, R, BASE, "fdiv." s " \\r, \\r, \\a") \
    X(sqrt,         lane, R, BASE, "fsqrt." s " \\r, \\r") \
    X(min,          lane, R, BASE, "fmin." s " \\r, \\r, \\a") \
    X(max,          lane, R, BASE, "fmax." s " \\r, \\r, \\a") \
    X(cvt_int,      lane, R, BASE, "fcvt.l." s " a4, \\r, rtz\nfcvt." s ".l \\r, a4") \
    X(mul_denormal, lane, R, BASE, "fmul." s " \\r, \\r, \\a")

#define VECTOR_FORMS(X, real, integer, R) \
    X(add,     real,    R, V, "vfadd.vv \\r, \\r, \\a") \
    X(mul,     real,    R, V, "vfmul.vv \\r, \\r, \\a") \
    X(fma,     real,    R, V, "vfmacc.vv \\r, \\r, \\a") \
    X(fma_acc, real,    R, V, "vfmacc.vv \\r, \\a, \\b") \
    X(div,     real,    R, V, "vfdiv.vv \\r, \\r, \\a") \
    X(sqrt,    real,    R, V, "vfsqrt.v \\r, \\r") \
    X(min,     real,    R, V, "vfmin.vv \\r, \\r, \\a") \
    X(max,     real,    R, V, "vfmax.vv \\r, \\r, \\a") \
    X(add,     integer, R, V, "vadd.vv \\r, \\r, \\a") \
    X(shl,     integer, R, V, "vsll.vi \\r, \\r, 1")

/* The only general shuffle, and it may not overwrite its source. */
#define VRGATHER "vrgather.vv \\t, \\r, \\a\nvmv.v.v \\r, \\t"

#define OPS(X) \
    INTEGER_FORMS(X, i64, "", "d", "3") \
    INTEGER_FORMS(X, i32, "w", "w", "2") \
    X(mulh,          i64,  R64,  BASE, "mulhu \\r, \\r, \\a") \
    X(mulh,          i32,  R64,  BASE, "mul \\r, \\r, \\a\nsrli \\r, \\r, 32") \
    X(chase_pointer, i64,  R64,  BASE, "ld \\r, 0(\\r)") \
    X(chase_index,   i32,  R64,  ZBA,  "sh2add \\r, \\r, a2\nlw \\r, 0(\\r)") \
    X(chase_index,   i32,  R64,  BASE, "slli \\r, \\r, 2\nadd \\r, \\r, a2\nlw \\r, 0(\\r)") \
    X(mix,           i64,  MIX,  BASE, "add \\r, \\r, \\a\nld \\t, 0(a2)\nfsgnjx.d f\\i, f30, f31\n" \
                                       "add \\r, \\r, \\a\nld \\u, 8(a2)\nfsgnjx.d f1\\i, f30, f31\n" \
                                       "add \\r, \\r, \\a") \
    X(spin_hint,     none, R64,  BASE, PAUSE) \
    X(indirect_call, none, CALL, BASE, "jalr a5\nnop") /* spaced out for the predictor */ \
    SCALAR_REAL_FORMS(X, f32, F32, "s") \
    SCALAR_REAL_FORMS(X, f64, F64, "d") \
    X(cvt_narrow, f64, F64, BASE, "fcvt.s.d \\r, \\r\nfcvt.d.s \\r, \\r") \
    VECTOR_FORMS(X, f32, i32, V32) \
    VECTOR_FORMS(X, f64, i64, V64) \
    X(cvt,        f32, V32,    V,    "vfcvt.f.x.v \\r, \\r") \
    X(cvt_int,    f32, TRUNC,  V,    "vfcvt.x.f.v \\r, \\r\nvfcvt.f.x.v \\r, \\r") \
    X(cvt_narrow, f64, HALF,   V,    "vfncvt.f.f.w \\t, \\r\nvfwcvt.f.f.v \\r, \\t") \
    X(mul,        i32, V32,    V,    "vmul.vv \\r, \\r, \\a") \
    X(shuffle,    i32, V32,    V,    VRGATHER) \
    X(permute,    i32, V32,    V,    VRGATHER) \
    X(gather,     i32, V32,    V,    "vsll.vi \\t, \\r, 2\nvluxei32.v \\r, (a2), \\t") \
    X(load,       f32, PLACED, V,    "vle32.v \\r, (\\q)") \
    X(store,      f32, PLACED, V,    "vse32.v \\r, (\\q)") \
    X(fma_acc,    f16, V16,    ZVFH, "vfmacc.vv \\r, \\a, \\b")

/* Before version 17, clang has no .option arch, but obeys the attribute wherever it stands. */
#if defined(__clang__) && __clang_major__ < 17
#define ASM_BEGIN_EXTENSIONS ".option push\n.attribute arch, \"rv64gcv_zba_zbb\"\n"
#define ASM_END ".attribute arch, \"rv64gc\"\n.option pop\n"
#else
#define ASM_BEGIN_EXTENSIONS ".option push\n.option arch, +v, +zba, +zbb\n"
#define ASM_END ".option pop\n"
#endif

/*
 * a0 holds the state, a2 its memory, and a1 the trips: never 0 in the loop, which the select relies
 * on. The loop ends in a jump, since a branch reaches only 4 KiB. Vector registers need no clobber,
 * which older compilers could not spell: callers do not expect them to be kept.
 */
#define ASM_ARGUMENTS(first, second) \
    register void *state __asm__("a0") = (first); \
    register uint64_t trips __asm__("a1") = (second)
#define ASM_BEGIN ASM_BEGIN_EXTENSIONS "addi a2, a0, " TEXT(STATE_MEMORY) "\n"
#define ASM_LOOP "addi a1, a1, -1\nbeqz a1, 5f\nj 2b\n5:\n"
#define ASM_CLOBBERS "ra", "a2", "a3", "a4", "a5", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", \
    "x24", "x25", "x26", "x27", "x28", "x29", "x30", "x31", "f0", "f1", "f2", "f3", "f4", "f5", "f6", \
    "f7", "f8", "f9", "f10", "f11", "f12", "f13", "f14", "f15", "f16", "f17", "f18", "f19", "f20", \
    "f21", "f22", "f23", "f30", "f31"

/* Through a pointer, since offsets reach only 2 KiB and vectors have none. */
#define MOVE_CHAINS(each, move, offset) "li a4, " TEXT(offset) "\nadd a4, a0, a4\n" \
    FOR_CHAINS(each, move " \\r, (a4)\naddi a4, a4, " TEXT(REGISTER_BYTES))
#define LOAD_CHAINS(each, load) MOVE_CHAINS(each, load, STATE_SEEDS)
#define STORE_CHAINS(each, store) MOVE_CHAINS(each, store, STATE_RESULTS)

/* Each of the first 16 chains has a general register, x16 to x31: as \r, or else as \q. */
#define GENERAL(m, r, i, n) m " " #i ", x" #n ", x" #n "\n"
#define NUMBERED(m, r, i, n) m " " #i ", " r #i ", x" #n "\n"
#define EACH_OF_16(C, m, r) \
    C(m, r, 0, 16) C(m, r, 1, 17) C(m, r, 2, 18) C(m, r, 3, 19) C(m, r, 4, 20) C(m, r, 5, 21) \
    C(m, r, 6, 22) C(m, r, 7, 23) C(m, r, 8, 24) C(m, r, 9, 25) C(m, r, 10, 26) C(m, r, 11, 27) \
    C(m, r, 12, 28) C(m, r, 13, 29) C(m, r, 14, 30) C(m, r, 15, 31)
#define EACH_OF_24(m, r) EACH_OF_16(NUMBERED, m, r) \
    NUMBERED(m, r, 16, 0) NUMBERED(m, r, 17, 0) NUMBERED(m, r, 18, 0) NUMBERED(m, r, 19, 0) \
    NUMBERED(m, r, 20, 0) NUMBERED(m, r, 21, 0) NUMBERED(m, r, 22, 0) NUMBERED(m, r, 23, 0)

/* A 32-bit operand starts with its high half clear, which its mulh relies on. */
#define R64_WIDTH WIDTH_SCALAR
#define R64_CHAINS 16
#define R64_NAMES "a=a3, t=a4, u=a5"
#define R64_FIRST(m) GENERAL(m, "x", 0, 16)
#define R64_EACH(m) EACH_OF_16(GENERAL, m, "x")
#define R64_ENTER LOAD_CHAINS(R64_EACH, "ld") "ld a3, (a0)\n"
#define R64_LEAVE STORE_CHAINS(R64_EACH, "sd")

/* Few chains, so that the loop fits a micro-op cache. */
#define MIX_WIDTH WIDTH_SCALAR
#define MIX_CHAINS 5
#define MIX_NAMES R64_NAMES
#define MIX_FIRST R64_FIRST
#define MIX_EACH(m) GENERAL(m, "x", 0, 16) GENERAL(m, "x", 1, 17) GENERAL(m, "x", 2, 18) \
    GENERAL(m, "x", 3, 19) GENERAL(m, "x", 4, 20)
#define MIX_ENTER R64_ENTER
#define MIX_LEAVE R64_LEAVE

/* a5 points to a function that adds. */
#define CALL_WIDTH WIDTH_SCALAR
#define CALL_CHAINS 1
#define CALL_NAMES R64_NAMES
#define CALL_FIRST R64_FIRST
#define CALL_EACH R64_FIRST
#define CALL_ENTER R64_ENTER "lla a5, 3f\nj 4f\n.p2align 6\n3: add x16, x16, a3\nret\n4:\n"
#define CALL_LEAVE R64_LEAVE

#define OPERANDS(load, r) load " " r "30, (a0)\naddi a4, a0, " TEXT(STATE_B) "\n" load " " r "31, (a4)\n"

#define F64_WIDTH WIDTH_SCALAR
#define F64_CHAINS 24
#define F64_NAMES "a=f30, b=f31"
#define F64_FIRST(m) NUMBERED(m, "f", 0, 16)
#define F64_EACH(m) EACH_OF_24(m, "f")
#define F64_ENTER LOAD_CHAINS(F64_EACH, "fld") OPERANDS("fld", "f")
#define F64_LEAVE STORE_CHAINS(F64_EACH, "fsd")

#define F32_WIDTH WIDTH_SCALAR
#define F32_CHAINS F64_CHAINS
#define F32_NAMES F64_NAMES
#define F32_FIRST F64_FIRST
#define F32_EACH F64_EACH
#define F32_ENTER LOAD_CHAINS(F32_EACH, "flw") OPERANDS("flw", "f")
#define F32_LEAVE STORE_CHAINS(F32_EACH, "fsw")

/* Vectors are single registers, never groups. The lane's size is a mode, so each has its own set. */
#define VECTOR_ENTER(bits, group) "vsetvli a5, zero, e" bits ", " group ", ta, ma\n" \
    LOAD_CHAINS(V32_EACH, "vl1re" bits ".v") OPERANDS("vl1re" bits ".v", "v")

#define V32_WIDTH WIDTH_SCALABLE
#define V32_CHAINS 24
#define V32_NAMES "a=v30, b=v31, t=v28"
#define V32_FIRST(m) NUMBERED(m, "v", 0, 16)
#define V32_EACH(m) EACH_OF_24(m, "v")
#define V32_ENTER VECTOR_ENTER("32", "m1")
#define V32_LEAVE STORE_CHAINS(V32_EACH, "vs1r.v")

#define V16_WIDTH WIDTH_SCALABLE
#define V16_CHAINS V32_CHAINS
#define V16_NAMES V32_NAMES
#define V16_FIRST V32_FIRST
#define V16_EACH V32_EACH
#define V16_ENTER VECTOR_ENTER("16", "m1")
#define V16_LEAVE V32_LEAVE

#define V64_WIDTH WIDTH_SCALABLE
#define V64_CHAINS V32_CHAINS
#define V64_NAMES V32_NAMES
#define V64_FIRST V32_FIRST
#define V64_EACH V32_EACH
#define V64_ENTER VECTOR_ENTER("64", "m1")
#define V64_LEAVE V32_LEAVE

/* Conversions take the mode of their narrow side: half a register of 32-bit lanes. */
#define HALF_WIDTH WIDTH_SCALABLE
#define HALF_CHAINS V32_CHAINS
#define HALF_NAMES V32_NAMES
#define HALF_FIRST V32_FIRST
#define HALF_EACH V32_EACH
#define HALF_ENTER VECTOR_ENTER("32", "mf2")
#define HALF_LEAVE V32_LEAVE

/* Rounds towards zero by mode, since vfcvt.rtz aborts QEMU 7.2 and so could not be tested. */
#define TRUNC_WIDTH WIDTH_SCALABLE
#define TRUNC_CHAINS V32_CHAINS
#define TRUNC_NAMES V32_NAMES
#define TRUNC_FIRST V32_FIRST
#define TRUNC_EACH V32_EACH
#define TRUNC_ENTER V32_ENTER "fsrmi a3, 1\n"
#define TRUNC_LEAVE "fsrm a3\n" V32_LEAVE

/* \q points to the chain's place in memory, so that a step needs no arithmetic. */
#define PLACED_WIDTH WIDTH_SCALABLE
#define PLACED_CHAINS 16
#define PLACED_NAMES V32_NAMES
#define PLACED_FIRST V32_FIRST
#define PLACED_EACH(m) EACH_OF_16(NUMBERED, m, "v")
#define PLACED_ENTER V32_ENTER "slli a5, a5, 2\n" FOR_CHAINS(PLACED_EACH, "mv \\q, a2\nadd a2, a2, a5")
#define PLACED_LEAVE V32_LEAVE

#define NOP "nop"

OPS(OP_KERNELS)
NOP_KERNEL(BASE, NOP)

static const struct cpu_op ops[] = {OPS(OP_ROW) NOP_ROW(BASE, NOP)};
/* clang-format on */

/* 0 on a core with the 0.7 draft, which rejects this mode but which some kernels report as "v". */
static size_t scalable_bytes(void)
{
    size_t bytes;

    __asm__ volatile(ASM_BEGIN_EXTENSIONS "vsetvli %0, zero, e8, m1, ta, ma\n" ASM_END
                     : "=r"(bytes));
    return bytes;
}

static uint64_t detect(void)
{
    uint64_t found = 1 << BASE;

    for (unsigned feature = BASE + 1; feature < COUNT(features); feature++)
        if (os_cpu_flag(features[feature]))
            found |= UINT64_C(1) << feature;

    size_t bytes = found >> V & 1 ? scalable_bytes() : 0;
    if (bytes == 0 || bytes > REGISTER_BYTES)
        found &= ~(UINT64_C(1) << V | UINT64_C(1) << ZVFH);
    return found;
}

const struct op_set op_set = {.name = "riscv64",
                              .features = features,
                              .feature_count = COUNT(features),
                              .detect = detect,
                              .scalable_bytes = scalable_bytes,
                              .ops = ops,
                              .op_count = COUNT(ops)};
