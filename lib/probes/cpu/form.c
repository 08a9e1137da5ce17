#include "lib/probes/cpu/form.h"

#include <stdlib.h>
#include <string.h>

bool isa_has(unsigned feature)
{
    static uint64_t detected; /* CPUID costs a trip to the hypervisor */

    if (!detected)
        detected = isa.detect() | 1;
    return detected >> feature & 1;
}

bool isa_has_named(const char *feature)
{
    for (unsigned i = 1; i < isa.feature_count; i++)
        if (strcmp(isa.features[i], feature) == 0)
            return isa_has(i);
    return false;
}

size_t form_bytes(const struct form *form)
{
    if (form->width_bytes == WIDTH_SCALABLE)
        return isa.scalable_bytes();
    return form->width_bytes ? (size_t)form->width_bytes : lane_types[form->lane].bytes;
}

size_t form_lanes(const struct form *form)
{
    return form_bytes(form) / lane_types[form->lane].bytes;
}

struct form_state *form_states_new(size_t count)
{
    return aligned_alloc(_Alignof(struct form_state), count * sizeof(struct form_state));
}
