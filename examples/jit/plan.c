#include "plan.h"

#include <math.h>

size_t plan_variants(const probed_profile *profile, const struct loop *loop,
                     struct variant variants[VARIANTS_MAX])
{
    /* Two registers wide, since that is where some widening instructions come in. */
    double lanes = 2 * probed_value(profile, "advice.vector.bits", 256) / loop->element_bits;
    size_t count = 1;

    variants[0] = (struct variant){0};
    for (unsigned form = 0; form < FORMS_MAX && loop->forms[form].ir; form++) {
        for (unsigned width = 1; width <= fmin(fmax(1, lanes), WIDTH_MAX); width *= 2) {
            for (unsigned interleave = 1; interleave <= INTERLEAVE_MAX; interleave *= 2) {
                uint64_t step = (uint64_t)width * interleave;

                if (step <= loop->length)
                    variants[count++] = (struct variant){form, width, interleave, TAIL_REMAINDER};
                if (width > 1 && step < 2 * loop->length)
                    variants[count++] = (struct variant){form, width, interleave, TAIL_MASKED};
            }
        }
    }
    return count;
}

/* Each loop takes as many whole steps as fit, and leaves the rest to the next. */
double plan_cycles(const probed_table *table, const struct loop *loop, const struct code *code)
{
    uint64_t left = loop->length;
    double cycles = 0;

    for (size_t i = 0; i < code->loop_count && left > 0; i++) {
        const struct machine_loop *each = &code->loops[i];
        uint64_t trips = (left + (each->is_masked ? each->step - 1 : 0)) / each->step;
        probed_block_cost cost;

        if (trips == 0)
            continue;
        if (!probed_predict(table, each->bytes, each->size, &cost, sizeof cost, NULL))
            return INFINITY;
        cycles += cost.cycles * (double)trips;
        left -= each->is_masked ? left : trips * each->step;
    }
    return left > 0 ? INFINITY : cycles;
}
