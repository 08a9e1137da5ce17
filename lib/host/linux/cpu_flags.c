#include "lib/host/cpu_flags.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "lib/base/base.h"

/* From RISC-V's asm/unistd.h and asm/hwprobe.h, which headers older than Linux 6.4 lack. */
enum { SYSCALL_RISCV_HWPROBE = 258, HWPROBE_KEY_IMA_EXT_0 = 4 };

/* From x86-64's asm/unistd.h and asm/prctl.h, which other architectures lack. */
enum { SYSCALL_X86_ARCH_PRCTL = 158, REQUEST_PERMISSION = 0x1023, FEATURE_TILE_DATA = 18 };

static uint64_t hwcap(void)
{
    return getauxval(AT_HWCAP);
}

static uint64_t hwcap2(void)
{
    return getauxval(AT_HWCAP2);
}

/* The extensions that every online CPU has. None, if the kernel cannot say. */
static uint64_t hwprobe(void)
{
    struct {
        int64_t key;
        uint64_t value;
    } pair = {HWPROBE_KEY_IMA_EXT_0, 0};

    if (syscall(SYSCALL_RISCV_HWPROBE, &pair, 1UL, 0UL, NULL, 0UL) != 0 || pair.key < 0)
        return 0;
    /* Some kernels extend bit 31 as a sign, and so claim every later extension. */
    return pair.value >> 32 == UINT32_MAX ? (uint32_t)pair.value : pair.value;
}

/*
 * The bits are each architecture's own, from the kernel's asm/hwcap.h and asm/hwprobe.h. RISC-V's
 * "v" comes from hwcap, which alone says whether this process may use vectors.
 */
static const struct {
    const char *arch, *name;
    uint64_t (*word)(void);
    unsigned bit;
} flags[] = {
    /* clang-format off */
    {"aarch64", "atomics",    hwcap,   8},
    {"aarch64", "asimdhp",    hwcap,   10},
    {"aarch64", "asimddp",    hwcap,   20},
    {"aarch64", "sve",        hwcap,   22},
    {"aarch64", "svebitperm", hwcap2,  4},
    {"aarch64", "svebf16",    hwcap2,  12},
    {"aarch64", "bf16",       hwcap2,  14},
    {"aarch64", "sme",        hwcap2,  23},
    {"aarch64", "smei16i64",  hwcap2,  24},
    {"aarch64", "smef64f64",  hwcap2,  25},
    {"aarch64", "smei8i32",   hwcap2,  26},
    {"aarch64", "smef16f32",  hwcap2,  27},
    {"aarch64", "smeb16f32",  hwcap2,  28},
    {"aarch64", "smef32f32",  hwcap2,  29},
    {"aarch64", "sme2",       hwcap2,  37},
    {"riscv64", "v",          hwcap,   'v' - 'a'},
    {"riscv64", "zba",        hwprobe, 3},
    {"riscv64", "zbb",        hwprobe, 4},
    {"riscv64", "zvfh",       hwprobe, 30},
    {"riscv64", "zacas",      hwprobe, 34},
    {"riscv64", "zicond",     hwprobe, 35},
    /* clang-format on */
};

bool os_cpu_flag(const char *name)
{
    for (size_t i = 0; i < COUNT(flags); i++)
        if (strcmp(flags[i].arch, PROBED_ARCH) == 0 && strcmp(flags[i].name, name) == 0)
            return flags[i].word() >> flags[i].bit & 1;
    return false;
}

bool os_request_tiles(void)
{
    return syscall(SYSCALL_X86_ARCH_PRCTL, (long)REQUEST_PERMISSION, (long)FEATURE_TILE_DATA) == 0;
}
