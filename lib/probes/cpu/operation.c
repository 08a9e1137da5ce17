#include "lib/probes/cpu/operation.h"

/* Chains and lanes start a little apart, so that mixing two of them up changes the result. */
static void seed_lane(const struct cpu_op *op, struct op_state *state, size_t index)
{
    const struct operation *operation = op->operation;
    enum lane lane = op->lane;
    unsigned shift = 64 - 8 * (unsigned)lane_types[lane].bytes;

    if (lane_types[lane].real && operation->real) {
        lane_set_real(lane, state->a, index, operation->real_a);
        lane_set_real(lane, state->b, index, operation->real_b);
        for (size_t chain = 0; chain < CHAINS_MAX; chain++)
            lane_set_real(lane, state->seeds[chain], index,
                          operation->real_x * (1 + (double)(chain + index % 8) / 32));
    } else {
        lane_set_bits(lane, state->a, index, operation->integer_a >> shift);
        for (size_t chain = 0; chain < CHAINS_MAX; chain++)
            lane_set_bits(lane, state->seeds[chain], index,
                          (operation->integer_x >> shift) + 2 * (chain + CHAINS_MAX * index));
    }
}

void operation_seed(const struct cpu_op *op, struct op_state *state)
{
    for (size_t index = 0; index < op_lanes(op); index++)
        seed_lane(op, state, index);
    if (op->operation->seed)
        op->operation->seed(op, state);
}

void operation_step(const struct cpu_op *op, struct op_state *state, size_t chain)
{
    const struct operation *operation = op->operation;
    enum lane lane = op->lane;
    uint8_t *x = state->results[chain];

    if (operation->whole) {
        operation->whole((struct whole_step){op, state, chain, x});
        return;
    }
    for (size_t i = 0, lanes = op_lanes(op); i < lanes; i++) {
        if (lane_types[lane].real) {
            struct real_step step = {lane_get_real(lane, x, i), lane_get_real(lane, state->a, i),
                                     lane_get_real(lane, state->b, i), lane == LANE_f32};

            lane_set_real(lane, x, i, operation->real(step));
        } else {
            struct integer_step step = {lane_get_bits(lane, x, i), lane_get_bits(lane, state->a, i),
                                        8 * (unsigned)lane_types[lane].bytes};

            lane_set_bits(lane, x, i, operation->integer(step));
        }
    }
}
