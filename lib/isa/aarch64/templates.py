"""The AArch64 forms, as assembly. generate.py turns them into forms.inc.

In a template, (a|b) gives alternatives, and $0, $1 and so on are filled from each of its variants.
A combination that does not exist is left out. A capital letter is a register that a kernel chooses:

    X W B H S D Q V Z P   as in assembly; read, or with = written, or with + both
    G                     a governing predicate
    A; I J Y              an address's base; its index, in an X, W or Z register
    L2 M2                 a list of so many V or Z registers
    ^                     the first register again

A number after # stands for any immediate, unless it is written #!n.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Template:
    text: str
    variants: str = ""  # separated by spaces, with commas between the parts of each
    traits: str = ""  # as in table.h
    free: int = 0  # bits that may have any value, where the assembler cannot show them
    name: str = ""  # if it is better known by an alias


T = Template
GP = "X W"
FP = "S D"
INT = "8b 16b 4h 8h 2s 4s 2d"
FLOAT = "2s 4s 2d"
BYTES = "8b 16b"
WIDE = "8h,8b 4s,4h 2d,2s 8h,16b 4s,8h 2d,4s"
LANES = "16b,b 8b,b 8h,h 4h,h 4s,s 2s,s 2d,d"
SIZES = "b h s d"
ELEMENTS = "b,b,1 h,h,1 w,s,2 d,d,3"
NARROW = "b,h,1 b,s,1 b,d,1 h,s,1 h,d,1 w,d,2"  # in memory, in the register, the index's shift
DATA = "X W B H S D Q"
SHIFT = "(lsl|lsr|asr|ror) #3"
EXTEND = "W, (uxtb|uxth|uxtw|sxtb|sxth|sxtw) #2"
MODES = "([A, #16]|[A+, #16]!|[A+], #16|[A, I]|[A, I, lsl #$1]|[A, J, (sxtw|uxtw) #$1])"
VECTOR_MODES = "[A, (#1, mul vl|I|I, lsl #$2)]"
STRUCTURE_MODES = "[A, (#12, mul vl|I|I, lsl #$2)]"  # the offset is a multiple of the list's length
GATHER_MODES = "[A, Y.$1(|, lsl #$2|, (sxtw|uxtw)(| #$2))]"
GATHERED = "b,s,1 b,d,1 h,s,1 h,d,1 w,s,2 w,d,2 d,d,3"
ACCESSES = "X,3 W,2 B,0 H,1 S,2 D,3 Q,4"
CONDITIONS = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
ORDERS = "(|a|l|al)(|b|h)"
ROUND = "frint(a|i|m|n|p|x|z)"
TO_INTEGER = "fcvt(a|m|n|p|z)(s|u)"
IMM19 = 0xFFFFE0
BIT_FIELD = 0x3FFC00
BIT_MASK = 0x3FFE0

BASE = [
    T(f"(add|sub) $0=, $0, (#5|$0|$0, {SHIFT}|{EXTEND})", GP),
    T(f"(adds|subs) $0=, $0, (#5|$0|$0, {SHIFT}|{EXTEND})", GP, "SETS"),
    T(f"(cmp|cmn) $0, (#5|$0|$0, {SHIFT}|{EXTEND})", GP, "SETS"),
    T(f"(and|orr|eor) $0=, $0, (#7|$0|$0, {SHIFT})", GP),
    T(f"(bic|orn|eon) $0=, $0, ($0|$0, {SHIFT})", GP),
    T(f"ands $0=, $0, (#7|$0|$0, {SHIFT})", GP, "SETS"),
    T("bics $0=, $0, $0", GP, "SETS"),
    T(f"tst $0, (#7|$0|$0, {SHIFT})", GP, "SETS"),
    T(f"(neg|mvn) $0=, ($0|$0, {SHIFT})", GP),
    T("negs $0=, $0", GP, "SETS"),
    T("(adc|sbc) $0=, $0, $0", GP, "TESTS"),
    T("(adcs|sbcs) $0=, $0, $0", GP, "TESTS SETS"),
    T("(mov|clz|cls|rbit|rev|rev16|rev32) $0=, $0", GP),
    T("(movz|movn) $0=, #5", GP, free=0x600000, name="mov $0, #imm"),
    T("movk $0+, #5", GP, free=0x600000),
    T("(lsl|lsr|asr|ror|mul|mneg|smulh|umulh) $0=, $0, $0", GP),
    T("(lsr|asr|ror) $0=, $0, #5", GP),
    T("lsl $0=, $0, #5", GP, "SHIFTS_LEFT", free=BIT_FIELD),
    T("(ubfx|sbfx) $0=, $0, #3, #5", GP, free=BIT_FIELD),
    T("(ubfiz|sbfiz) $0=, $0, #3, #5", GP, "INSERTS", free=BIT_FIELD),
    T("bfxil $0+, $0, #3, #5", GP, free=BIT_FIELD),
    T("bfi $0+, $0, #3, #5", GP, "INSERTS", free=BIT_FIELD),
    T("extr $0=, $0, $0, #5", GP),
    T("(sxtb|sxth|sxtw) $0=, W", GP),
    T("(uxtb|uxth) W=, W"),
    T("(madd|msub) $0=, $0, $0, $0", GP),
    T("(s|u)(maddl|msubl) X=, W, W, X"),
    T("(s|u)mull X=, W, W"),
    T("(s|u)div $0=, $0, $0", GP, "DIVIDES"),
    T("(csel|csinc|csinv|csneg) $0=, $0, $0, cond", GP, "TESTS"),
    T("(cinc|cinv|cneg) $0=, $0, cond", GP, "TESTS"),
    T("(cset|csetm) $0=, cond", GP, "TESTS"),
    T("(ccmp|ccmn) $0, ($0|#5), #4, cond", GP, "TESTS SETS"),
    T("(adr|adrp) X=, label", free=0x60000000 | IMM19),
    T(f"ldr $0=, {MODES}", ACCESSES, "LOADS"),
    T(f"str $0, {MODES}", ACCESSES, "STORES"),
    T(f"ldr$2 $0=, {MODES}", "W,0,b W,1,h W,0,sb W,1,sh X,0,sb X,1,sh X,2,sw", "LOADS"),
    T(f"str$2 $0, {MODES}", "W,0,b W,1,h", "STORES"),
    T("(ldrb|ldrsb) $0=, [A, J, (sxtw|uxtw)]", GP, "LOADS"),
    T("strb W, [A, J, (sxtw|uxtw)]", traits="STORES"),
    T("ldur(|b|h|sb|sh|sw) $0=, [A, #16]", DATA, "LOADS"),
    T("stur(|b|h) $0, [A, #16]", DATA, "STORES"),
    T("ldr $0=, label", DATA, free=IMM19),
    T("(ldp|ldpsw|ldnp) $0=, $0=, ([A, #32]|[A+, #32]!|[A+], #32)", DATA, "LOADS"),
    T("(stp|stnp) $0, $0, ([A, #32]|[A+, #32]!|[A+], #32)", DATA, "STORES"),
    T("(ldar|ldxr|ldaxr)(|b|h) $0=, [A]", GP, "LOADS"),
    T("stlr(|b|h) $0, [A]", GP, "STORES"),
    T("(stxr|stlxr)(|b|h) W=, $0, [A]", GP, "STORES OPAQUE"),
    T("prfm (pldl1keep|pldl1strm|pldl2keep|pstl1keep), [A, #16]", traits="LOADS"),
    T("(nop|yield|isb|dmb (ish|ishld|ishst|sy)|dsb (ish|sy)|bti (c|j|jc)|xpaclri)"),
    T("mrs X=, (tpidr_el0|fpcr|fpsr)"),
    T("b label", traits="JUMPS", free=0x3FFFFFF),
    T(f"b.{CONDITIONS} label", traits="TESTS BRANCHES", free=IMM19),
    T("(cbz|cbnz) $0, label", GP, "BRANCHES", IMM19),
    T("(tbz|tbnz) (W, #5|X, #37), label", traits="BRANCHES", free=0x7FFE0),
    T("br X", traits="JUMPS"),
    T("bl label", traits="CALLS", free=0x3FFFFFF),
    T("blr X", traits="CALLS"),
    T("ret", traits="RETURNS"),
    T("svc #5", traits="SYSTEM_CALL"),
    T("(udf #5|brk #5|msr (fpcr|fpsr), X|dc zva, X|paciasp|autiasp)", traits="SYSTEM"),
]


def floating_point(scalar: str, vector: str, lanes: str) -> list[Template]:
    binary = "f(add|sub|mul|nmul|abd|min|max|minnm|maxnm|recps|rsqrts|cmeq|cmge|cmgt)"
    unary = f"(fabs|fneg|frecpe|frsqrte|{ROUND}|{TO_INTEGER}|scvtf|ucvtf)"
    return [
        T(f"{binary} $0=, $0, $0", scalar, "FLOAT"),
        T(f"(fmov|{unary}) $0=, $0", scalar, "FLOAT"),
        T("(fdiv $0=, $0|fsqrt $0=), $0", scalar, "FLOAT DIVIDES"),
        T("f(madd|msub|nmadd|nmsub) $0=, $0, $0, $0", scalar, "FLOAT"),
        T("(fcmp|fcmpe) $0, ($0|#!0.0)", scalar, "FLOAT SETS"),
        T("(fccmp|fccmpe) $0, $0, #4, cond", scalar, "FLOAT TESTS SETS"),
        T("fcsel $0=, $0, $0, cond", scalar, "FLOAT TESTS"),
        T("fmov $0=, #1.0", scalar, "FLOAT"),
        T(f"(fmov|{TO_INTEGER}) (W|X)=, $0", scalar, "FLOAT"),
        T("(fmov|scvtf|ucvtf) $0=, (W|X)", scalar, "FLOAT"),
        T(f"({binary}|faddp|fmaxp|fminp) V=.$0, V.$0, V.$0", vector, "FLOAT"),
        T(f"{unary} V=.$0, V.$0", vector, "FLOAT"),
        T("(fdiv V=.$0, V.$0|fsqrt V=.$0), V.$0", vector, "FLOAT DIVIDES"),
        T("(fmla|fmls) V+.$0, V.$0, V.$0", vector, "FLOAT"),
        T("(fmla V+|fmls V+|fmul V=).$0, V.$0, V.$1[1]", lanes, "FLOAT"),
        T("fcm(eq|ge|gt|le|lt) V=.$0, V.$0, #!0.0", vector, "FLOAT"),
        T("fmov V=.$0, #1.0", vector, "FLOAT"),
    ]


NEON = [
    *floating_point(FP, FLOAT, "2s,s 4s,s 2d,d"),
    T("fcvt (H|S|D)=, (H|S|D)", traits="FLOAT"),
    T("(fcvtl|fcvtl2) V=.$0, V.$1", WIDE, "FLOAT"),
    T("(fcvtn V=|fcvtn2 V+).$1, V.$0", WIDE, "FLOAT"),
    T("(faddp|fmaxv|fminv|fmaxnmv|fminnmv) (S|D)=, V.$0", FLOAT, "FLOAT"),
    T("(fmov X=, V.d[1]|fmov V+.d[1], X)"),
    T("(add|sub|mul|addp|cm(eq|ge|gt|hi|hs|tst)|sqdmulh|sqrdmulh) V=.$0, V.$0, V.$0", INT),
    T("(s|u)(min|max|minp|maxp|abd|qadd|qsub|hadd|rhadd|shl) V=.$0, V.$0, V.$0", INT),
    T("(zip|uzp|trn)(1|2) V=.$0, V.$0, V.$0", INT),
    T("(mla|mls|saba|uaba) V+.$0, V.$0, V.$0", INT),
    T("(mla V+|mul V=).$0, V.$0, V.$1[1]", LANES),
    T("(and|orr|eor|bic|orn) V=.$0, V.$0, V.$0", BYTES),
    T("(bsl|bit|bif) V+.$0, V.$0, V.$0", BYTES),
    T("(mov|mvn|cnt|rbit) V=.$0, V.$0", BYTES),
    T("ext V=.$0, V.$0, V.$0, #5", BYTES),
    T("(tbl V=|tbx V+).$0, L(1|2|3|4).16b, V.$0", BYTES),
    T("(abs|neg|clz|rev16|rev32|rev64) V=.$0, V.$0", INT),
    T("cm(eq|ge|gt|le|lt) V=.$0, V.$0, #!0", INT),
    T("(shl|sshr|ushr|srshr|urshr) V=.$0, V.$0, #5", INT),
    T("(ssra|usra|sli|sri) V+.$0, V.$0, #5", INT),
    T("((add|sub) D=, D, D|(shl|sshr|ushr) D=, D, #5|addp D=, V.2d)"),
    T("(addv|(s|u)(maxv|minv|addlv)) (B|H|S|D)=, V.$0", INT),
    T("(s|u)(addl|subl|mull|abdl)(|2) V=.$0, V.$1, V.$1", WIDE),
    T("(s|u)(mlal|mlsl)(|2) V+.$0, V.$1, V.$1", WIDE),
    T("(s|u)(addw|subw)(|2) V=.$0, V.$0, V.$1", WIDE),
    T("((s|u)xtl(|2) V=|(s|u)addlp V=|(s|u)adalp V+).$0, V.$1", WIDE),
    T("(s|u)shll(|2) V=.$0, V.$1, #5", WIDE),
    T("(xtn|sqxtn|uqxtn|sqxtun)( V=|2 V+).$1, V.$0", WIDE),
    T("(addhn|subhn|raddhn|rsubhn)( V=|2 V+).$1, V.$0, V.$0", WIDE),
    T("(shrn|rshrn|sqshrn|uqshrn)( V=|2 V+).$1, V.$0, #5", WIDE),
    T("(movi|mvni) V=.$0, (#5|#5, lsl #8)", INT),
    T("movi (D=|V=.2d), #0xff00"),
    T("dup V=.$0, (W|X|V.$1[1])", LANES),
    T("mov V+.$0[1], (W|X|V.$0[1])", SIZES),
    T("(mov (B|H|S|D)=|mov (W|X)=|smov (W|X)=), V.$0[1]", SIZES),
    T("umov W=, V.(b|h)[1]"),
    T("ld(1|2|3|4) L(1|2|3|4)=.$0, ([A]|[A+], (#8|#16|#24|#32|#48|#64))", INT, "LOADS"),
    T("st(1|2|3|4) L(1|2|3|4).$0, ([A]|[A+], (#8|#16|#24|#32|#48|#64))", INT, "STORES"),
    T("ld1r L1=.$0, [A]", INT, "LOADS"),
    T("ld1 L1+.$0[1], [A]", SIZES, "LOADS"),
    T("st1 L1.$0[1], [A]", SIZES, "STORES"),
]

SVE = [
    T("movprfx (Z=, Z|Z=.$0, G/z, Z.$0|Z+.$0, G/m, Z.$0)", SIZES, "PREFIX"),
    T("(add|sub|zip1|zip2|uzp1|uzp2|trn1|trn2|(s|u)q(add|sub)) Z=.$0, Z.$0, Z.$0", SIZES),
    T("((and|orr|eor|bic) Z=.d, Z.d|mov Z=.d), Z.d"),
    T("((and|orr|eor) Z+.d, ^.d|dupm Z=.d), #7", free=BIT_MASK),
    T("(add|sub|subr|mul|and|orr|eor|bic|(lsl|lsr|asr)(|r)) Z+.$0, G/m, ^.$0, Z.$0", SIZES),
    T("(s|u)(min|max|abd|mulh) Z+.$0, G/m, ^.$0, Z.$0", SIZES),
    T("(s|u)div(|r) Z+.$0, G/m, ^.$0, Z.$0", SIZES, "DIVIDES"),
    T("((lsl|lsr|asr) Z=.$0, Z.$0|(lsl|lsr|asr|asrd) Z+.$0, G/m, ^.$0), #5", SIZES),
    T("(add|sub|subr|mul|(s|u)(min|max|qadd|qsub)) Z+.$0, ^.$0, #5", SIZES),
    T("(abs|neg|not|cnot|cnt|clz|rbit|rev(b|h|w)|(s|u)xt(b|h|w)) Z+.$0, G/m, Z.$0", SIZES),
    T("(mla|mls|mad|msb) Z+.$0, G/m, Z.$0, Z.$0", SIZES),
    T("(sdot|udot) Z+.$0, Z.$1, Z.$1", "s,b d,h"),
    T("adr Z=.$0, [Z.$0, Z.$0(|, lsl #2|, (sxtw|uxtw)(| #2))]", "s d"),
    T("(sel Z=.$0, G, Z.$0|compact Z=.$0, G|rev Z=.$0|splice Z+.$0, G, ^.$0), Z.$0", SIZES),
    T("(s|u)unpk(lo|hi) Z=.$0, Z.$1", "h,b s,h d,s"),
    T("(tbl Z=.$0, {Z.$0}, Z.$0|insr Z+.$0, (W|X|B|H|S|D))", SIZES),
    T("(ext Z+.b, ^.b, Z.b, #5|mov Z=.q, Q)"),
    T("mov (Z=.$0|Z+.$0, G/m), (W|X|B|H|S|D|#5)", SIZES),
    T("(mov Z=.$0, G/z, #5|index Z=.$0, (#0|W|X), (#1|W|X))", SIZES),
    T("((s|u)(addv|minv|maxv)|andv|orv|eorv) (B|H|S|D)=, G, Z.$0", SIZES),
    T("(lastb (W|X|B|H|S|D)=, G|clastb (W|X|B|H|S|D)+, G, ^), Z.$0", SIZES),
    T("cmp(eq|ne|gt|ge|hi|hs) P=.$0, G/z, Z.$0, Z.$0", SIZES, "SETS"),
    T("cmp(eq|ne|gt|ge|lt|le|hi|hs|lo|ls) P=.$0, G/z, Z.$0, #5", SIZES, "SETS"),
    T("while(lo|ls|lt|le) P=.$0, (X, X|W, W)", SIZES, "SETS"),
    T("(ptrue P=.$0(|, #14)|rev P=.$0, P.$0|(zip|uzp)(1|2) P=.$0, P.$0, P.$0)", SIZES),
    T("((mov P=.b|punpk(lo|hi) P=.h|not P=.b, G/z), P.b|pfalse P=.b)"),
    T("((and|orr|eor|bic) P=.b, G/z|sel P=.b, G), P.b, P.b"),
    T("ptest G, P.b", traits="SETS"),
    T("cntp X=, G, P.$0", SIZES),
    T("(cnt$0 X=|(inc|dec|uqdec)$0 X+|uqdec$0 W+|(inc|dec)$0 Z+.$1)(|, all, mul #2)", ELEMENTS),
    T("((addvl|addpl) X=, X|rdvl X=), #1"),
    T("f(add|sub|mul) Z=.$0, Z.$0, Z.$0", SIZES, "FLOAT"),
    T("f(add|sub|subr|mul|abd|min|max|minnm|maxnm) Z+.$0, G/m, ^.$0, Z.$0", SIZES, "FLOAT"),
    T("f(add|sub|subr|min|max|minnm|maxnm) Z+.$0, G/m, ^.$0, #1.0", SIZES, "FLOAT", 0x20),
    T("fmul Z+.$0, G/m, ^.$0, #2.0", SIZES, "FLOAT", 0x20),
    T("fmov (Z=.$0|Z+.$0, G/m), #1.0", SIZES, "FLOAT"),
    T("(fdiv(|r) Z+.$0, G/m, ^.$0|fsqrt Z+.$0, G/m), Z.$0", SIZES, "FLOAT DIVIDES"),
    T("f(|n)(mla|mls|mad|msb) Z+.$0, G/m, Z.$0, Z.$0", SIZES, "FLOAT"),
    T("fcmla Z+.$0, G/m, Z.$0, Z.$0, #90", SIZES, "FLOAT", 0x6000),
    T("fcadd Z+.$0, G/m, ^.$0, Z.$0, #90", SIZES, "FLOAT", 0x10000),
    T(f"(fabs|fneg|{ROUND}) Z+.$0, G/m, Z.$0", SIZES, "FLOAT"),
    T("(fcvt|fcvtz(s|u)|(s|u)cvtf) Z+.(h|s|d), G/m, Z.$0", SIZES, "FLOAT"),
    T("(fcm(eq|ne|gt|ge|uo)|fac(gt|ge)) P=.$0, G/z, Z.$0, Z.$0", SIZES, "FLOAT"),
    T("fcm(eq|ne|gt|ge|lt|le) P=.$0, G/z, Z.$0, #!0.0", SIZES, "FLOAT"),
    T("(f(add|min|max|minnm|maxnm)v (H|S|D)=, G|fadda (H|S|D)+, G, ^), Z.$0", SIZES, "FLOAT"),
    T(f"ld1(|s)$0 {{Z=.$1}}, G/z, {VECTOR_MODES}", f"{ELEMENTS} {NARROW}", "LOADS"),
    T(f"st1$0 {{Z.$1}}, G, {VECTOR_MODES}", f"{ELEMENTS} {NARROW}", "STORES"),
    T(f"(ld2$0 M2|ld3$0 M3|ld4$0 M4)=.$1, G/z, {STRUCTURE_MODES}", ELEMENTS, "LOADS"),
    T(f"(st2$0 M2|st3$0 M3|st4$0 M4).$1, G, {STRUCTURE_MODES}", ELEMENTS, "STORES"),
    T("ld1r$0 {Z=.$1}, G/z, [A, #16]", ELEMENTS, "LOADS"),
    T("ldr (Z|P)=, [A, #1, mul vl]", traits="LOADS"),
    T("str (Z|P), [A, #1, mul vl]", traits="STORES"),
    T(f"ld1$0 {{Z=.$1}}, G/z, {GATHER_MODES}", GATHERED, "LOADS"),
    T(f"st1$0 {{Z.$1}}, G, {GATHER_MODES}", GATHERED, "STORES OPAQUE"),
]

EXTENSIONS = {
    "base": BASE,
    "asimd": NEON,
    "fp16": floating_point("H", "4h 8h", "4h,h 8h,h"),
    "dotprod": [T("(s|u)dot V+.$0, V.$1, (V.$1|V.4b[1])", "2s,8b 4s,16b")],
    "i8mm": [T("(smmla|ummla|usdot) V+.4s, V.16b, V.16b")],
    "bf16": [T("(bfdot|bfmmla|bfmlalb|bfmlalt) V+.4s, V.8h, V.8h")],
    "crc32": [T("crc32(|c)(b|h|w|x) W=, W, (W|X)")],
    "aes": [
        T("((aese|aesd) V+|(aesmc|aesimc) V=).16b, V.16b"),
        T("(pmull V=.1q, V.1d, V.1d|pmull2 V=.1q, V.2d, V.2d)"),
    ],
    "sha2": [
        T("(sha1(c|m|p) Q+, S|sha256(h|h2) Q+, Q|(sha1su0|sha256su1) V+.4s, V.4s), V.4s"),
        T("((sha1su1|sha256su0) V+.4s, V.4s|sha1h S=, S)"),
    ],
    "sha3": [
        T("(eor3|bcax) V=.16b, V.16b, V.16b, V.16b"),
        T("(rax1 V=.2d, V.2d|sha512(h|h2) Q+, Q|sha512su1 V+.2d, V.2d|sha512su0 V+.2d), V.2d"),
    ],
    "lse": [
        T(f"(ldadd|ldclr|ldset|ldeor|swp){ORDERS} $0, $0=, [A]", GP, "LOADS STORES"),
        T(f"cas{ORDERS} $0+, $0, [A]", GP, "LOADS STORES"),
    ],
    "rcpc": [T("ldapr(|b|h) $0=, [A]", GP, "LOADS")],
    "sve": SVE,
}
