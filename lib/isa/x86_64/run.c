/* Enters generated code with every register in a known state. */
#include <cpuid.h>

#include "lib/base/text.h"
#include "lib/isa/x86_64/x86.h"

/* Every exception masked, and denormals flushed on the way in and out. */
static const uint32_t KERNEL_MXCSR = 0x9fc0;

bool isa_is_mistaken(const struct isa_form *form)
{
    enum { EBX = 1, ECX };
    static const struct {
        const char *mnemonic;
        unsigned leaf, word, bit;
    } overlaid[] = {{"lzcnt ", 0x80000001, ECX, 5}, {"tzcnt ", 7, EBX, 3},
                    {"cldemote ", 7, ECX, 25},      {"prefetchwt1 ", 7, ECX, 0},
                    {"clflushopt ", 7, EBX, 23},    {"clwb ", 7, EBX, 24}};

    for (size_t i = 0; i < COUNT(overlaid); i++) {
        unsigned words[4] = {0};

        if (!text_starts(form->name, overlaid[i].mnemonic))
            continue;
        __get_cpuid_count(overlaid[i].leaf, 0, &words[0], &words[1], &words[2], &words[3]);
        return !(words[overlaid[i].word] >> overlaid[i].bit & 1);
    }
    return false;
}

size_t isa_vector_bytes(const struct isa_form *form)
{
    return form->vector_bytes;
}

unsigned isa_block_registers(const uint8_t *bytes, size_t size)
{
    unsigned most = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")
                        ? LOAD_ZMM
                    : __builtin_cpu_supports("avx") ? LOAD_VEX_256
                                                    : LOAD_SSE;
    struct isa_form form = {0};
    struct decoded decoded;

    if (x86_decode(bytes, size, &decoded))
        x86_choose_registers(&decoded, &form);
    return (unsigned)size_min(form.registers, most);
}

size_t isa_block_vector_bytes(unsigned registers)
{
    return registers == LOAD_ZMM                                     ? 64
           : registers == LOAD_VEX_256 || registers == LOAD_EVEX_256 ? 32
                                                                     : 16;
}

void isa_clean_up(void)
{
    /* The flags, of which one makes unaligned accesses trap; and the x87 stack. */
    __asm__ volatile("sub $128, %%rsp\npush $0\npopf\nadd $128, %%rsp\nfninit" : : : "cc");
}

/* clang-format off */
#define LOW "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define HIGH "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define LOAD(move, kind, numbers) ".irp n," numbers "\n" move " (%%rsi), %%" kind "\\n\n.endr\n"
#define LOAD_EVEX(kind) \
    LOAD("vmovups", kind, LOW "," HIGH) ".irp n,1,2,3,4,5,6,7\nkxnorq %%k0, %%k0, %%k\\n\n.endr\n"

/* The stack pointer steps over the red zone. The compiler keeps nothing in the higher registers. */
#define ENTER(load, leave) \
    __asm__ volatile("sub $128, %%rsp\npush %%rbp\npush %%rax\n" \
                     "mov %%rdi, %%r14\nmov %%rdx, %%r15\n" load \
                     "mov (%%rsi), %%rax\n" \
                     ".irp r,rcx,rdx,rbx,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13\nmov %%rax, %%\\r\n.endr\n" \
                     "call *(%%rsp)\ncld\n" leave \
                     "pop %%rax\npop %%rbp\nadd $128, %%rsp" \
                     : "+a"(code), "+D"(data), "+S"(pattern), "+d"(trips) \
                     : \
                     : "memory", "cc", "rbx", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", \
                       "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

/* vzeroupper leaves the higher registers, and a wide value in one can keep the clock low. */
#define LEAVE_EVEX ".irp n," HIGH "\nvpxord %%xmm\\n, %%xmm\\n, %%xmm\\n\n.endr\nvzeroupper\n"
/* clang-format on */

void isa_run(const struct kernel_call *call, uint64_t trips)
{
    const void *code = call->code;
    const void *pattern = call->pattern;
    void *data = call->data;
    uint32_t mxcsr = __builtin_ia32_stmxcsr();

    __builtin_ia32_ldmxcsr(KERNEL_MXCSR);
    switch (call->registers) {
    case LOAD_GENERAL:
        ENTER("", "");
        break;
    case LOAD_SSE:
        ENTER(LOAD("movups", "xmm", LOW), "");
        break;
    case LOAD_VEX_128:
        ENTER(LOAD("vmovups", "xmm", LOW), "vzeroupper\n"); /* a gather marks the upper halves */
        break;
    case LOAD_VEX_256:
        ENTER(LOAD("vmovups", "ymm", LOW), "vzeroupper\n");
        break;
    case LOAD_EVEX_128:
        ENTER(LOAD_EVEX("xmm"), "vzeroupper\n");
        break;
    case LOAD_EVEX_256:
        ENTER(LOAD_EVEX("ymm"), LEAVE_EVEX);
        break;
    default:
        ENTER(LOAD_EVEX("zmm"), LEAVE_EVEX);
    }
    __builtin_ia32_ldmxcsr(mxcsr);
}
