#include "lib/learn/vocabulary.h"

const uint32_t pointer_registers = 0xffc8; /* rbx, rsi, rdi and r8 to r15 */
const uint32_t value_registers = 0x27;     /* rax, rcx, rdx and rbp */
const uint32_t mask_registers = 0xfe;

/* clang-format off */
static const struct words integer[] = {
    {20, "add r32, r|add r64, r|add r32, m|add r64, m|sub r32, r|sub r64, r|sub r64, m"},
    {10, "add r32, imm|add r64, imm8|sub r32, imm8|and r32, imm|inc r32|neg r32|not r32"},
    {14, "and r32, r|or r32, r|or r64, r|xor r32, r|xor r64, r|xor r32, m|or r32, m"},
    {14, "shl r32, imm8|shr r32, imm8|shr r64, imm8|sar r32, imm8|sar r64, imm8|shl r64, imm8"},
    {3, "rol r32, imm8|ror r64, imm8|rorx r32, r|shrx r64, r|shlx r32, r|shr r32, cl|bswap r32"},
    {10, "lea r64, [base+disp]|lea r32, [base+index]|lea r64, [base+index*scale]|"
         "lea r32, [base+index+disp]|lea r64, [base+index*scale+disp]"},
    {8, "imul r32, r|imul r64, r|imul r32, m"},
    {6, "movzx r32, r8|movzx r32, r16|movsxd r64, r32|movsx r32, r16|cdqe"},
    {6, "cmp r32, r|cmp r64, r|cmp r32, imm|cmp r64, m|test r32, r32"},
    {5, "cmovl r32, r|cmovb r64, r|cmovnz r32, r|cmovs r64, r"},
    {2, "setz r8|setb r8|adc r64, r|sbb r32, r32|adc r64, imm8|xor r8, r8|add r16, r16"},
    {3, "mov r32, imm32|mov r64, imm64"},
    {2, "mul r64|mulx r64, r64, r|popcnt r64, r|tzcnt r32, r|lzcnt r32, r|bsr r32, r32|andn r32, r|"
        "bzhi r64, r|prefetcht0 |shld r64, r64, imm8|crc32 r32, r8"},
    {0, NULL}};
static const struct words integer_loads[] = {
    {5, "mov r64, m64"}, {4, "mov r32, m32"}, {5, "movzx r32, m8"},
    {3, "movzx r32, m16|movsx r32, m16|movsxd r64, m32"}, {0, NULL}};
static const struct words integer_stores[] = {
    {5, "mov m64, r64"}, {5, "mov m32, r32"}, {4, "mov m8, r8"}, {2, "mov m16, r16"},
    {1, "mov m64, imm32|mov m8, imm8|mov m32, imm32"},
    {2, "add m32, r32|add m64, r64|xor m8, r8|or m32, r32|add m32, imm8"}, {0, NULL}};
static const struct words integer_copies[] = {{1, "mov r32, r32|mov r64, r64"}, {0, NULL}};

const struct words loop_compares[] = {{1, "cmp r64, r64"}, {0, NULL}};
const struct words loop_advances[] = {{1, "add r64, r64"}, {0, NULL}};

const struct words straight_operations[] = {
    {6, "mov r32, r32|mov r64, r64"}, {3, "mov r32, imm32"}, {3, "lea r64, [base+disp]"},
    {3, "cmp r32, imm8|cmp r64, r|cmp r64, m|test r64, r64|test r32, r32|cmp m32, imm8|test m8, imm8"},
    {2, "add r64, imm8|sub r64, r64|and r32, imm|shr r32, imm8|movsxd r64, r32"},
    {3, "push r64|pop r64"}, {0, NULL}};

static const struct words packed[] = {
    {22, "paddw |paddd |psubw |psubd |paddq |paddb "},
    {8, "pand |por |pxor |pandn "},
    {8, "pminsw |pmaxsw |pmaxsd |pminub |pabsw |pavgb |paddusb |psubusw |paddsw |pcmpgtw |pcmpeqb |psignw "},
    {14, "pmaddwd |pmullw |pmaddubsw |pmulhrsw |pmulhuw |pmuludq "},
    {3, "pmulld "},
    {10, "psrad |psraw |psrlw |psllw |pslld |psrlq |psrlvd "},
    {12, "punpcklbw |punpckhwd |punpckldq |punpcklqdq |packssdw |packuswb "},
    {9, "pshufb |pshufd |pshuflw |palignr |psrldq "},
    {3, "pmovzxbw |pmovsxwd |pmovzxbd |pbroadcastd |pbroadcastw "},
    {5, "permq |perm2i128 |inserti128 |extracti128 |permd |inserti32x4 |extracti32x8 |permb |permt2w "},
    {3, "pblendw |pblendd |pblendvb |pternlogd "},
    {3, "psadbw |phaddd |phaddw |pdpwssd |pdpbusd "},
    {3, "movd |movq |pextrd |pextrw |pinsrd |pinsrw |pinsrb |pmovmskb "},
    {1, "aesenc |pclmulqdq |cvtdq2ps |cvttps2dq |mpsadbw |phminposuw |ptest "},
    {0, NULL}};
static const struct words packed_loads[] = {
    {12, "movdqu |movdqu32 "}, {4, "movq xmm, m|movd xmm, m"},
    {3, "pmovzxbw |pmovsxwd |pmovzxbd |pbroadcastd |broadcasti128 |broadcasti32x4 |movhps |pinsrd "}, {0, NULL}};
static const struct words packed_stores[] = {
    {12, "movdqu m|movdqu32 m"}, {4, "movq m|movd m"}, {2, "movhps m|pextrd m|pextrw m|extracti128 m|extracti32x4 m"}, {0, NULL}};

static const struct words floats[] = {
    {16, "addps |addpd |subps "},
    {14, "mulps |mulpd "},
    {16, "fmadd231ps |fmadd213pd |fmadd132ps |fnmadd231pd "},
    {10, "shufps |unpcklps |unpckhpd |permilps |movshdup |movhlps "},
    {4, "perm2f128 |permpd |permps |insertf128 |extractf128 |permt2ps |extractf64x4 "},
    {5, "andps |xorps |orps |blendps |blendvps "},
    {5, "maxps |minpd |cmpps "},
    {4, "cvtdq2ps |cvttps2dq |cvtps2pd |cvtpd2ps |roundps "},
    {3, "paddd |pslld |pmulld |packssdw "},
    {2, "divps |sqrtps |divpd |rcpps |haddps "},
    {0, NULL}};
static const struct words float_loads[] = {
    {12, "movups "}, {3, "broadcastss |movddup "}, {2, "movss xmm, m|movsd xmm, m|movhpd |insertps |insertf128 "}, {0, NULL}};
static const struct words float_stores[] = {
    {12, "movups m"}, {2, "movss m|movlps m|movhpd m|extractf128 m"}, {0, NULL}};

static const struct words scalars[] = {
    {16, "addss |addsd |subsd "}, {16, "mulss |mulsd "}, {10, "fmadd231ss |fmadd213sd |fnmadd231sd "},
    {3, "maxss |minsd |andps |xorpd |unpcklpd "}, {2, "ucomisd |comiss "},
    {4, "cvtsi2sd xmm, xmm, r32|cvttss2si r32|cvtss2sd |cvtsd2ss |movq |movd "}, {2, "divsd |divss |sqrtsd "}, {0, NULL}};
static const struct words scalar_loads[] = {{1, "movss xmm, m|movsd xmm, m"}, {0, NULL}};
static const struct words scalar_stores[] = {{1, "movss m|movsd m"}, {0, NULL}};
static const struct words copies[] = {{1, "movaps xmm, xmm|movaps ymm, ymm|movaps zmm, zmm"}, {0, NULL}};

/* As compilers emit for a conditional store, and for a loop whose last trip is a partial one. */
#define MASKED(name, r, m)                                                                         \
    static const struct words name[] = {                                                           \
        {10, "vpcmpud k, " r "|vpcmpuq k, " r "|vcmpps k, " r "|vpcmpgtd k, " r "|vptestmd k, " r  \
             "|vpcmpd k{k}, " r},                                                                  \
        {5, "kunpckbw |kunpckwd |kandw |korw |kmovq k, k|knotw "},                                 \
        {6, "vpaddd " r "{k}, |vmovdqa32 " r "{k}|vpblendmd " r "{k}, |vmulps " r "{k}|vpmovm2d "},\
        {4, "vpbroadcastq " r ", r64|vpbroadcastd " r ", r32"},                                    \
        {12, "vporq |vpaddd |vpsubq |vpsrld |vpminsd |vpmovzxwd |vpmulld "},                       \
        {10, "vaddps |vmulps |vfmadd213ps |vpermt2ps |vcvtdq2ps "},                                \
        {1, "kmovd r32, k|kortestw |kmovd k, r32|vdivps "}, {0, NULL}};                            \
    static const struct words name##_loads[] = {                                                   \
        {3, "vmovdqu32 " r "{k}{z}, m|vmovups " r "{k}{z}, m"}, {1, "vmovups "}, {0, NULL}};       \
    static const struct words name##_stores[] = {                                                  \
        {3, "vmovdqu32 " m "{k}|vmovups " m "{k}"}, {1, "vmovups m"}, {0, NULL}};
MASKED(masked_256, "ymm", "m256")
MASKED(masked_512, "zmm", "m512")
static const struct words masked_copies[] = {{1, "vmovaps ymm, ymm|vmovaps zmm, zmm"}, {0, NULL}};

const struct style styles[] = {
    {30, 0, 1, "", integer, integer_loads, integer_stores, integer_copies},
    {13, 16, 2, "", packed, packed_loads, packed_stores, copies},
    {5, 16, 2, "v", packed, packed_loads, packed_stores, copies},
    {16, 32, 2, "v", packed, packed_loads, packed_stores, copies},
    {7, 64, 2, "v", packed, packed_loads, packed_stores, copies},
    {5, 16, 4, "", floats, float_loads, float_stores, copies},
    {3, 16, 4, "v", floats, float_loads, float_stores, copies},
    {14, 32, 4, "v", floats, float_loads, float_stores, copies},
    {7, 64, 4, "v", floats, float_loads, float_stores, copies},
    {4, 16, 4, "", scalars, scalar_loads, scalar_stores, copies},
    {5, 16, 4, "v", scalars, scalar_loads, scalar_stores, copies},
    {3, 32, 4, "", masked_256, masked_256_loads, masked_256_stores, masked_copies},
    {6, 64, 4, "", masked_512, masked_512_loads, masked_512_stores, masked_copies},
    {.weight = 0}};
/* clang-format on */
