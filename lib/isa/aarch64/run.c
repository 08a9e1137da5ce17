/* Enters generated code with every register in a known state. */
#include "lib/isa/aarch64/aarch64.h"

static const uint64_t FLUSH_DENORMALS = 1 << 24 | 1 << 19;

bool isa_is_mistaken(const struct isa_form *form)
{
    (void)form;
    return false;
}

/* SVE is spelled in numbers here, since Apple's assembler may lack it. */
size_t isa_vector_bytes(const struct isa_form *form)
{
    register size_t bytes __asm__("x0") = 16;

    if (form->registers == LOAD_SVE)
        __asm__ volatile(".inst 0x04bf5020" : "=r"(bytes)); /* rdvl x0, #1 */
    return bytes;
}

/* Without SVE the first such instruction traps, and it is the trap that says so. */
unsigned isa_block_registers(const uint8_t *bytes, size_t size)
{
    return size >= sizeof(uint32_t) && (aarch64_word(bytes) >> 25 & 15) == 2 ? LOAD_SVE : LOAD_NEON;
}

size_t isa_block_vector_bytes(unsigned registers)
{
    return registers == LOAD_SVE ? 32 : 16;
}

void isa_clean_up(void)
{
}

/* clang-format off */
#define FIRST "0,1,2,3,4,5,6,7"
#define REST "8,9,10,11,12,13,14,15,16,17,19,20,21,22,23,24,25,26"
#define VECTORS FIRST ",18," REST ",27,28,29,30,31"

/* ptrue pN.b, and ld1rd {zN.d}, p7/z, [x2] */
#define LOAD_SVE_REGISTERS ".irp n," FIRST "\n.inst 0x2518e3e0 + \\n\n.endr\n" \
                           ".irp n," VECTORS "\n.inst 0x85c0fc40 + \\n\n.endr\n"
#define LOAD_NEON_REGISTERS ".irp n," VECTORS "\nldr q\\n, [x2]\n.endr\n"

#define ENTER(load) \
    __asm__ volatile("mov x30, x0\nmov x27, x1\nmov x28, x3\n" load "ldr x25, [x2]\n" \
                     ".irp n," FIRST "," REST "\nmov x\\n, x25\n.endr\nblr x30" \
                     : "+r"(code), "+r"(data), "+r"(pattern), "+r"(count) \
                     : \
                     : "memory", "cc", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", \
                       "x13", "x14", "x15", "x16", "x17", "x19", "x20", "x21", "x22", "x23", "x24", \
                       "x25", "x26", "x27", "x28", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", \
                       "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", \
                       "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", \
                       "v29", "v30", "v31")
/* clang-format on */

/* Writing that register can stall a core, so the mode is left on for the next kernel. */
static void flush_denormals(void)
{
    uint64_t control;

    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    if (!(control & 1 << 24))
        __asm__ volatile("msr fpcr, %0" : : "r"(control | FLUSH_DENORMALS));
}

void isa_run(const struct kernel_call *call, uint64_t trips)
{
    bool sve = call->registers == LOAD_SVE;

    flush_denormals();

    register const void *code __asm__("x0") = call->code;
    register void *data __asm__("x1") = call->data;
    register const void *pattern __asm__("x2") = call->pattern;
    register uint64_t count __asm__("x3") = trips;
    if (sve)
        ENTER(LOAD_SVE_REGISTERS);
    else
        ENTER(LOAD_NEON_REGISTERS);
}
