#include "lib/probes/cpu/calibration.h"

#include "lib/probes/cpu/check.h"
#include "lib/probes/cpu/lookup.h"
#include "lib/probes/cpu/operation.h"
#include "lib/probes/cpu/scalar.h"

struct kernel form_kernel(const struct form *form, enum shape shape, struct form_state *state)
{
    size_t steps = form_steps_per_trip(form, shape);

    /* Where issue slots are what is counted, the loop's own branch counts too. */
    if (form->operation->issue_slots)
        steps = steps * form->operation->issue_slots + 1;
    form_seed(form, state);
    return (struct kernel){form->kernels[shape], state, (double)steps};
}

void calibration_install(struct sampler *sampler, struct form_state *nop_state)
{
    sampler->chain = (struct kernel){scalar_chain, NULL, CHAIN_STEPS_PER_TRIP};
    sampler->nops = form_kernel(isa_nop(), SHAPE_THROUGHPUT, nop_state);
    if (isa_other_nop())
        sampler->other_nops = form_kernel(isa_other_nop(), SHAPE_THROUGHPUT, nop_state);
    sampler->window = (struct kernel){scalar_window, NULL, 1};
    sampler->dense = (struct kernel){isa.dense, NULL, 1};
}
