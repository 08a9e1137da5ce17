#include "lib/probes/instructions/experiments.h"

/* An old encoding that overwrites a source would form a chain, so some need AVX. */
const struct filler_forms filler_forms[RESOURCE_COUNT] = {
    [RESOURCE_ISSUE] = {.narrow = {"vmovaps xmm, xmm", "movaps xmm, xmm"},
                        .beside = "mov r64, r64"},
    [RESOURCE_ALU] = {.narrow = {"movsxd r64, r32"}, .rival = "mov r32, imm32"},
    [RESOURCE_SHIFT] = {.narrow = {"rorx r64, r64, imm8"}},
    [RESOURCE_COMPLEX_ADD] = {.narrow = {"lea r64, [base+index*scale]"}},
    [RESOURCE_MULTIPLY] = {.narrow = {"imul r64, r64, imm8"}},
    [RESOURCE_VECTOR] = {.narrow = {"vpaddd xmm, xmm, xmm", "pabsd xmm, xmm"},
                         .wide = "vpaddd zmm, zmm, zmm"},
    [RESOURCE_FLOAT_MULTIPLY] = {.narrow = {"vmulps xmm, xmm, xmm"},
                                 .wide = "vmulps zmm, zmm, zmm"},
    [RESOURCE_FLOAT_ADD] = {.narrow = {"vaddps xmm, xmm, xmm", "cvtdq2ps xmm, xmm"},
                            .wide = "vaddps zmm, zmm, zmm"},
    [RESOURCE_SHUFFLE] = {.narrow = {"vpshufb xmm, xmm, xmm", "pshufd xmm, xmm, imm8"},
                          .wide = "vpshufb zmm, zmm, zmm"},
    [RESOURCE_HORIZONTAL] = {.narrow = {"vpsadbw xmm, xmm, xmm"}, .wide = "vpsadbw zmm, zmm, zmm"},
    [RESOURCE_VECTOR_SHIFT] = {.narrow = {"vpslld xmm, xmm, imm8"},
                               .wide = "vpslld zmm, zmm, imm8"},
    [RESOURCE_VECTOR_MULTIPLY] = {.narrow = {"vpmullw xmm, xmm, xmm"},
                                  .wide = "vpmullw zmm, zmm, zmm"},
    [RESOURCE_TO_GENERAL] = {.narrow = {"vmovd r32, xmm", "movd r32, xmm"}},
    [RESOURCE_FROM_GENERAL] = {.narrow = {"vmovd xmm, r32", "movd xmm, r32"}},
    [RESOURCE_MASK] = {.narrow = {"kandw k, k, k"}},
    [RESOURCE_DIVIDE] = {.narrow = {"vdivps xmm, xmm, xmm", "sqrtps xmm, xmm"}},
    [RESOURCE_LOAD] = {.narrow = {"mov r64, m64"}},
    [RESOURCE_VECTOR_LOAD] = {.narrow = {"vmovups xmm, m128", "movups xmm, m128"},
                              .wide = "vmovups zmm, m512"},
    [RESOURCE_STORE] = {.narrow = {"mov m64, r64"}},
    [RESOURCE_VECTOR_STORE] = {.narrow = {"vmovups m128, xmm", "movups m128, xmm"},
                               .wide = "vmovups m512, zmm"},
};

/* The code stands in this function, which jumps over it. */
#define TRIAL(trial, text)                                                       \
    do {                                                                         \
        const uint8_t *end;                                                      \
        __asm__("lea 8f(%%rip), %0\nlea 9f(%%rip), %1\njmp 9f\n8:\n" text "\n9:" \
                : "=r"(trials[trial].bytes), "=r"(end));                         \
        trials[trial].size = (size_t)(end - trials[trial].bytes);                \
    } while (0)

/* The shortest encodings, which even a core's decoders can supply at its full width. */
#define FILLERS ".rept 6\nmov %%esi, %%edi\nmovaps %%xmm6, %%xmm7\n.endr\n"
#define LINK(name) ".rept 2\nxor %%rcx, %%" name "\n.endr\n"

void trials_list(struct trial_code trials[TRIAL_COUNT])
{
    TRIAL(TRIAL_FILLERS, FILLERS);
    TRIAL(TRIAL_COMPARE, FILLERS "cmp %%rax, %%rbx\nje 9f");
    TRIAL(TRIAL_ARITHMETIC, FILLERS "sub $1, %%rax\nje 9f");
    TRIAL(TRIAL_LOOP, FILLERS "jne 8b");
    TRIAL(TRIAL_PUSH, FILLERS "push %%rax\nmov 64(%%rbp), %%rbx\npop %%rcx");
    TRIAL(TRIAL_PUSH_SYNC, FILLERS "push %%rax\nmov 64(%%rsp), %%rbx\npop %%rcx");
    TRIAL(TRIAL_NO_INDEX, FILLERS "vpor (%%rax), %%xmm1, %%xmm2");
    TRIAL(TRIAL_INDEX, FILLERS "vpor (%%rax,%%rbx), %%xmm1, %%xmm2");
    TRIAL(TRIAL_FETCH, ".rept 4\nnopw 256(%%rax,%%rax)\n.endr\n"
                       ".rept 4\nnopl 256(%%rax)\n.endr");
    TRIAL(TRIAL_POINTER_LOAD, "mov (%%rax), %%rax");
    TRIAL(TRIAL_INDEXED_LOAD, "mov (%%rbx,%%rax,2), %%rax");
    TRIAL(TRIAL_SELF_MOVE, "mov %%eax, %%eax");
    TRIAL(TRIAL_LINK, LINK("rax"));
    TRIAL(TRIAL_STACK_SYNC, LINK("rsp") "pop %%rax");
    TRIAL(TRIAL_FORWARD_WHOLE, LINK("rax") "mov %%rax, (%%rbx)\nmov (%%rbx), %%rax");
    TRIAL(TRIAL_FORWARD_PUSH, LINK("rax") "push %%rax\npop %%rax");
    TRIAL(TRIAL_FORWARD_PART, "mov %%rax, (%%rbx)\nmov 4(%%rbx), %%eax");
    TRIAL(TRIAL_FORWARD_ROUND_TRIP, "mov %%rax, (%%rbx)\nmovq (%%rbx), %%xmm0\n"
                                    "movq %%xmm0, 8(%%rbx)\nmov 8(%%rbx), %%rax");
    TRIAL(TRIAL_FORWARD_FAILURE, "mov %%eax, (%%rbx)\nmov (%%rbx), %%rax");
    TRIAL(TRIAL_FORWARD_FAILURES, "mov %%ecx, (%%rbx)\nmov (%%rbx), %%rax");
    TRIAL(TRIAL_STORE_LINES, "mov %%rax, (%%rbx)\nmov %%rax, 64(%%rbx)");
    TRIAL(TRIAL_SAME_LOAD, "mov (%%rbx), %%rax");
}
