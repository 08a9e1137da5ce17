#include "client/libprobed-code/branches.h"

/* Both are allowed where control flow is protected. Direct jumps would displace nothing of use. */
#ifdef __aarch64__
#define SCRATCH "x9"
#define INDIRECT_JUMP "adr x9, 1f\nbr x9\n1: hint #36\n"
#else
#define SCRATCH "rax"
#define INDIRECT_JUMP "lea 1f(%%rip), %%rax\nnotrack jmp *%%rax\n1:\n"
#endif

/* Several times as many as the largest indirect predictors hold. */
void branches_forget(void)
{
    __asm__ volatile(".rept 16384\n" INDIRECT_JUMP ".endr" ::: SCRATCH);
}

/* All are aligned alike. The comment in the assembly keeps a compiler from merging them. */
#define DEFINE_LOOP(n)                                                               \
    __attribute__((aligned(64))) static void loop_##n(void *context, uint64_t trips) \
    {                                                                                \
        const probed_candidate candidate = *(const probed_candidate *)context;       \
                                                                                     \
        __asm__ volatile("/* " #n " */");                                            \
        while (trips--)                                                              \
            candidate.function(candidate.context);                                   \
    }
#define NAME_LOOP(n) loop_##n,
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL(X) EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3)

ALL(DEFINE_LOOP)

struct kernel branches_call_loop(const probed_candidate *candidate, size_t index)
{
    static kernel_fn *const LOOPS[] = {ALL(NAME_LOOP)};

    return (struct kernel){LOOPS[index % COUNT(LOOPS)], (void *)candidate, 1};
}
