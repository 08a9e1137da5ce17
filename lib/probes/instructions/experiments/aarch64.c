#include "lib/probes/instructions/experiments.h"

const struct filler_forms filler_forms[RESOURCE_COUNT] = {
    [RESOURCE_ISSUE] = {.narrow = {"mov v.16b, v.16b"}, .beside = "mov x, x"},
    [RESOURCE_ALU] = {.narrow = {"add x, x, x"}},
    [RESOURCE_SHIFT] = {.narrow = {"lsl x, x, x"}},
    [RESOURCE_COMPLEX_ADD] = {.narrow = {"adds x, x, x"}},
    [RESOURCE_MULTIPLY] = {.narrow = {"mul x, x, x"}},
    [RESOURCE_VECTOR] = {.narrow = {"add v.4s, v.4s, v.4s"}},
    [RESOURCE_FLOAT_MULTIPLY] = {.narrow = {"fmul v.4s, v.4s, v.4s"}},
    [RESOURCE_FLOAT_ADD] = {.narrow = {"fadd v.4s, v.4s, v.4s"}},
    [RESOURCE_SHUFFLE] = {.narrow = {"zip1 v.4s, v.4s, v.4s"}},
    [RESOURCE_HORIZONTAL] = {.narrow = {"addv s, v.4s"}},
    [RESOURCE_VECTOR_SHIFT] = {.narrow = {"shl v.4s, v.4s, #imm"}},
    [RESOURCE_VECTOR_MULTIPLY] = {.narrow = {"mul v.4s, v.4s, v.4s"}},
    [RESOURCE_TO_GENERAL] = {.narrow = {"fmov x, d"}},
    [RESOURCE_FROM_GENERAL] = {.narrow = {"fmov d, x"}},
    [RESOURCE_DIVIDE] = {.narrow = {"fdiv v.4s, v.4s, v.4s"}},
    [RESOURCE_LOAD] = {.narrow = {"ldur x, [x, #imm]"}},
    [RESOURCE_VECTOR_LOAD] = {.narrow = {"ldur q, [x, #imm]"}},
    [RESOURCE_STORE] = {.narrow = {"stur x, [x, #imm]"}},
    [RESOURCE_VECTOR_STORE] = {.narrow = {"stur q, [x, #imm]"}},
};

/* The code stands in this function, which jumps over it. */
#define TRIAL(trial, text)                                        \
    do {                                                          \
        const uint8_t *end;                                       \
        __asm__("adr %0, 8f\nadr %1, 9f\nb 9f\n8:\n" text "\n9:"  \
                : "=r"(trials[trial].bytes), "=r"(end));          \
        trials[trial].size = (size_t)(end - trials[trial].bytes); \
    } while (0)

#define FILLERS ".rept 6\nmov x9, x8\nmov v9.16b, v8.16b\n.endr\n"
#define LINK ".rept 2\neor x0, x0, x3\n.endr\n"

void trials_list(struct trial_code trials[TRIAL_COUNT])
{
    TRIAL(TRIAL_FILLERS, FILLERS);
    TRIAL(TRIAL_COMPARE, FILLERS "cmp x0, x1\nb.eq 9f");
    TRIAL(TRIAL_ARITHMETIC, FILLERS "subs x0, x0, #1\nb.eq 9f");
    TRIAL(TRIAL_LOOP, FILLERS "b.ne 8b");
    TRIAL(TRIAL_FETCH, ".rept 16\nnop\n.endr");
    TRIAL(TRIAL_POINTER_LOAD, "ldr x0, [x0]");
    TRIAL(TRIAL_INDEXED_LOAD, "ldr x0, [x1, x0, lsl #3]");
    TRIAL(TRIAL_SELF_MOVE, "mov w0, w0");
    TRIAL(TRIAL_LINK, LINK);
    TRIAL(TRIAL_FORWARD_WHOLE, LINK "str x0, [x1]\nldr x0, [x1]");
    TRIAL(TRIAL_FORWARD_PART, "str x0, [x1]\nldr w0, [x1, #4]");
    TRIAL(TRIAL_FORWARD_ROUND_TRIP,
          "str x0, [x1]\nldr d0, [x1]\nstr d0, [x1, #8]\nldr x0, [x1, #8]");
    TRIAL(TRIAL_FORWARD_FAILURE, "str w0, [x1]\nldr x0, [x1]");
    TRIAL(TRIAL_FORWARD_FAILURES, "str w3, [x1]\nldr x0, [x1]");
    TRIAL(TRIAL_STORE_LINES, "str x0, [x1]\nstr x0, [x1, #64]");
    TRIAL(TRIAL_SAME_LOAD, "ldr x0, [x1]");
}
