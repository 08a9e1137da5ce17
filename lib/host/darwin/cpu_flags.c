#include "lib/host/cpu_flags.h"

#include <errno.h>
#include <string.h>

#include "lib/host/darwin/sysctl.h"

/*
 * A name's second row is for macOS 11, which lacks the FEAT_ sysctls. SVE has no row: Apple's cores
 * run it only in SME's streaming mode.
 */
static const struct {
    const char *name, *sysctl;
} flags[] = {
    {"atomics", "hw.optional.arm.FEAT_LSE"},
    {"atomics", "hw.optional.armv8_1_atomics"},
    {"asimdhp", "hw.optional.arm.FEAT_FP16"},
    {"asimdhp", "hw.optional.neon_fp16"},
    {"asimddp", "hw.optional.arm.FEAT_DotProd"},
    {"bf16", "hw.optional.arm.FEAT_BF16"},
    {"i8mm", "hw.optional.arm.FEAT_I8MM"},
    {"sme", "hw.optional.arm.FEAT_SME"},
    {"smef32f32", "hw.optional.arm.SME_F32F32"},
    {"smef16f32", "hw.optional.arm.SME_F16F32"},
    {"smeb16f32", "hw.optional.arm.SME_B16F32"},
    {"smei8i32", "hw.optional.arm.SME_I8I32"},
    {"smef64f64", "hw.optional.arm.FEAT_SME_F64F64"},
    {"smei16i64", "hw.optional.arm.FEAT_SME_I16I64"},
    {"sme2", "hw.optional.arm.FEAT_SME2"},
    {"avx512f", "hw.optional.avx512f"}, /* XCR0 shows it only after a thread's first use */
};

bool os_cpu_flag(const char *name)
{
    for (size_t i = 0; i < COUNT(flags); i++)
        if (strcmp(flags[i].name, name) == 0 && sysctl_number(flags[i].sysctl) != 0)
            return true;
    return false;
}

/* No Mac has a CPU with Intel AMX. */
bool os_request_tiles(void)
{
    errno = ENOTSUP;
    return false;
}
