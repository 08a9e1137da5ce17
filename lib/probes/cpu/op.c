#include "lib/probes/cpu/op.h"

#include <stdlib.h>
#include <string.h>

bool cpu_has(unsigned feature)
{
    static uint64_t detected; /* CPUID costs a trip to the hypervisor */

    if (!detected)
        detected = op_set.detect() | 1;
    return detected >> feature & 1;
}

bool cpu_has_named(const char *feature)
{
    for (unsigned i = 1; i < op_set.feature_count; i++)
        if (strcmp(op_set.features[i], feature) == 0)
            return cpu_has(i);
    return false;
}

size_t op_bytes(const struct cpu_op *op)
{
    if (op->width_bytes == WIDTH_SCALABLE)
        return op_set.scalable_bytes();
    return op->width_bytes ? (size_t)op->width_bytes : lane_types[op->lane].bytes;
}

size_t op_lanes(const struct cpu_op *op)
{
    return op_bytes(op) / lane_types[op->lane].bytes;
}

struct op_state *op_states_new(size_t count)
{
    return aligned_alloc(_Alignof(struct op_state), count * sizeof(struct op_state));
}
