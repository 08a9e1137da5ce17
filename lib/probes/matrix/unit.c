#include "lib/probes/matrix/unit.h"

#include <stdlib.h>
#include <string.h>

static void fill(enum lane lane, void *vector, size_t size_bytes, unsigned value)
{
    for (size_t i = 0; i < size_bytes / lane_types[lane].bytes; i++) {
        if (lane_types[lane].real)
            lane_set_real(lane, vector, i, value);
        else
            lane_set_bits(lane, vector, i, value);
    }
}

unsigned mode_most_accumulators(const struct mode *mode)
{
    return (unsigned)size_min(mode->accumulators, ACCUMULATORS_MAX);
}

struct kernel mode_kernel(const struct unit *unit, const struct mode *mode, unsigned accumulators,
                          enum spacing spacing, struct workspace *workspace)
{
    fill(mode->input, workspace->x, sizeof workspace->x, 2);
    fill(mode->input, workspace->y, sizeof workspace->y, 3);
    workspace->accumulators = accumulators;
    return (struct kernel){unit->prepare(mode, spacing, workspace), workspace,
                           MATRIX_STEPS * accumulators};
}

bool mode_check(const struct unit *unit, const struct mode *mode, unsigned accumulators,
                enum spacing spacing, struct workspace *workspace)
{
    size_t used_bytes =
        size_min(sizeof workspace->z, (size_t)mode->accumulators * mode->accumulator_bytes);
    uint8_t expected[sizeof(uint64_t)];
    size_t right = 0;

    fill(mode->sum, expected, sizeof expected, mode->expected);
    memset(workspace->z, 0, used_bytes);
    mode_kernel(unit, mode, accumulators, spacing, workspace).run(workspace, 1);
    for (size_t i = 0; i < used_bytes / lane_types[mode->sum].bytes; i++) {
        uint64_t bits = lane_get_bits(mode->sum, workspace->z, i);

        if (bits != 0 && bits != lane_get_bits(mode->sum, expected, 0))
            return false;
        right += bits != 0;
    }
    return right == (size_t)mode->cells * accumulators;
}

struct workspace *workspaces_new(size_t count, probed_error *error)
{
    struct workspace *workspaces =
        aligned_alloc(_Alignof(struct workspace), count * sizeof *workspaces);

    if (!workspaces)
        (void)FAIL_MEMORY(error);
    return workspaces;
}
