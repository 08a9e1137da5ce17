#include "lib/probes/cpu/calibration.h"

#include "lib/probes/cpu/check.h"
#include "lib/probes/cpu/lookup.h"
#include "lib/probes/cpu/operation.h"
#include "lib/probes/cpu/scalar.h"

struct kernel op_kernel(const struct cpu_op *op, enum shape shape, struct op_state *state)
{
    size_t steps = op_steps_per_trip(op, shape);

    /* Where issue slots are what is counted, the loop's own branch counts too. */
    if (op->operation->issue_slots)
        steps = steps * op->operation->issue_slots + 1;
    op_seed(op, state);
    return (struct kernel){op->kernels[shape], state, (double)steps};
}

void calibration_install(struct sampler *sampler, struct op_state *nop_state)
{
    sampler->chain = (struct kernel){scalar_chain, NULL, CHAIN_STEPS_PER_TRIP};
    sampler->nops = op_kernel(cpu_nop(), SHAPE_THROUGHPUT, nop_state);
    if (cpu_other_nop())
        sampler->other_nops = op_kernel(cpu_other_nop(), SHAPE_THROUGHPUT, nop_state);
    sampler->window = (struct kernel){scalar_window, NULL, 1};
    sampler->dense = (struct kernel){op_set.dense, NULL, 1};
}
