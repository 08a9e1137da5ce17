/* A model cannot change CPUID, so it is described to the code below detection. */
#include <errno.h>

#include "lib/base/text.h"
#include "lib/probes/matrix/sweep.h"
#include "lib/probes/matrix/units/intel_amx.h"
#include "tests/matrix/driver.h"

static struct intel_amx_system described;

static bool grant(void)
{
    return true;
}

static bool refuse(void)
{
    errno = ENOSPC;
    return false;
}

static size_t list_modes(struct mode modes[MODES_MAX])
{
    return intel_amx_list_modes(&described, modes);
}

/* Generation 1 has bf16 and int8, and 2 has fp16 too. The family may name a fault. */
const struct unit *driver_unit(unsigned model, const char *family, probed_error *error)
{
    static struct unit unit;

    if (model == 0)
        return sweep_find_unit(family, error);
    described =
        (struct intel_amx_system){.leaf_7_edx = 1 << 22 | 1 << 24 | 1 << 25,
                                  .leaf_7_1_eax = model > 1 ? 1 << 21 : 0,
                                  .xcr0 = text_equal(family, "disabled") ? 0xe7 : 0x600e7,
                                  .request_tiles = text_equal(family, "refused") ? refuse : grant};
    unit = intel_amx;
    unit.list_modes = list_modes;
    return intel_amx_enable(&described, error) ? &unit : NULL;
}
