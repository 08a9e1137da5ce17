/* Operations that cross lanes or touch memory. */
#include <string.h>

#include "lib/probes/cpu/operation.h"

#define MIXED_X UINT64_C(0xb7e151628aed2a6b)

/*
 * Loads walk a ring in which slot i leads to i * 2 mod 61. No stride repeats, and no load in the
 * loop sees one value twice running, so neither address nor value prediction can help.
 */
enum { RING_MODULUS = 61 };

static size_t ring_next(size_t slot)
{
    return slot * 2 % RING_MODULUS;
}

static size_t ring_start(size_t chain, size_t lane)
{
    return 1 + (chain * 7 + lane) % (RING_MODULUS - 1);
}

static void seed_pointers(const struct cpu_op *op, struct op_state *state)
{
    for (size_t slot = 0; slot < RING_MODULUS; slot++)
        lane_set_bits(op->lane, state->memory, slot,
                      (uintptr_t)&state->memory[8 * ring_next(slot)]);
    lane_set_bits(op->lane, state->seeds[0], 0, (uintptr_t)&state->memory[8 * ring_start(0, 0)]);
}

static void chase_pointer(struct whole_step s)
{
    const void *pointer;

    memcpy(&pointer, s.x, sizeof pointer);
    memcpy(s.x, pointer, op_bytes(s.op));
}

static void seed_indexes(const struct cpu_op *op, struct op_state *state)
{
    for (size_t slot = 0; slot < RING_MODULUS; slot++)
        lane_set_bits(op->lane, state->memory, slot, ring_next(slot));
    for (size_t chain = 0; chain < CHAINS_MAX; chain++)
        for (size_t i = 0; i < op_lanes(op); i++)
            lane_set_bits(op->lane, state->seeds[chain], i, ring_start(chain, i));
}

static void chase_indexes(struct whole_step s)
{
    enum lane lane = s.op->lane;

    for (size_t i = 0; i < op_lanes(s.op); i++)
        lane_set_bits(lane, s.x, i,
                      lane_get_bits(lane, s.state->memory, lane_get_bits(lane, s.x, i)));
}

static void seed_memory(const struct cpu_op *op, struct op_state *state)
{
    (void)op;
    for (size_t i = 0; i < sizeof state->memory; i++)
        state->memory[i] = (uint8_t)(i % 251);
}

/* Chains use adjacent places, as a loop over an array does. */
static uint8_t *place_of(struct whole_step s)
{
    return s.state->memory + s.chain * op_bytes(s.op);
}

static void load(struct whole_step s)
{
    memcpy(s.x, place_of(s), op_bytes(s.op));
}

static void store(struct whole_step s)
{
    memcpy(place_of(s), s.x, op_bytes(s.op));
}

static void fetch_and_add(struct whole_step s)
{
    enum lane lane = s.op->lane;
    uint64_t old = lane_get_bits(lane, s.state->memory, 0);

    lane_set_bits(lane, s.state->memory, 0, old + lane_get_bits(lane, s.x, 0));
    lane_set_bits(lane, s.x, 0, old);
}

/* As in a lock-free update with no contention: load, add a, and an exchange that succeeds. */
static void compare_and_swap(struct whole_step s)
{
    enum lane lane = s.op->lane;

    load(s);
    lane_set_bits(lane, s.x, 0, lane_get_bits(lane, s.x, 0) + lane_get_bits(lane, s.state->a, 0));
    store(s);
}

static void move_lanes(struct whole_step s, size_t (*source)(size_t lane, size_t lanes))
{
    size_t lanes = op_lanes(s.op);
    uint8_t old[REGISTER_BYTES];

    memcpy(old, s.x, sizeof old);
    for (size_t i = 0; i < lanes; i++)
        lane_set_bits(s.op->lane, s.x, i, lane_get_bits(s.op->lane, old, source(i, lanes)));
}

static size_t neighbour(size_t lane, size_t lanes)
{
    return (lane ^ 1) % lanes;
}

static size_t successor(size_t lane, size_t lanes)
{
    return (lane + 1) % lanes;
}

static void swap_neighbours(struct whole_step s)
{
    move_lanes(s, neighbour);
}

static void rotate_lanes(struct whole_step s)
{
    move_lanes(s, successor);
}

/* For an ISA whose only shuffle takes its order from a register. */
static void seed_neighbour_order(const struct cpu_op *op, struct op_state *state)
{
    for (size_t i = 0; i < op_lanes(op); i++)
        lane_set_bits(op->lane, state->a, i, neighbour(i, op_lanes(op)));
}

static void seed_lane_order(const struct cpu_op *op, struct op_state *state)
{
    for (size_t i = 0; i < op_lanes(op); i++)
        lane_set_bits(op->lane, state->a, i, successor(i, op_lanes(op)));
}

static void seed_byte_order(const struct cpu_op *op, struct op_state *state)
{
    for (size_t i = 0; i < op_bytes(op); i++)
        state->a[i] = (uint8_t)((i + lane_types[op->lane].bytes) % op_bytes(op));
}

/* Each step reads the last one's float as an integer. The values stay near 2^30. */
static void convert_to_real(struct whole_step s)
{
    for (size_t i = 0; i < op_lanes(s.op); i++)
        lane_set_real(LANE_f32, s.x, i, (int32_t)lane_get_bits(LANE_i32, s.x, i));
}

/* Small and positive, so that signedness and rounding, which differ by ISA, do not matter. */
static void seed_dot(const struct cpu_op *op, struct op_state *state)
{
    for (size_t i = 0; i < op_lanes(op); i++) {
        if (lane_types[op->lane].real) {
            lane_set_real(op->lane, state->a, i, (double)(1 + i % 5));
            lane_set_real(op->lane, state->b, i, 3);
        } else {
            lane_set_bits(op->lane, state->a, i, 1 + i % 5);
            lane_set_bits(op->lane, state->b, i, 3);
        }
    }
    memset(state->seeds, 0, sizeof state->seeds);
}

/* Products are summed into the 32-bit lane that lies over their inputs. */
static void dot(struct whole_step s)
{
    enum lane lane = s.op->lane;

    for (size_t i = 0; i < op_lanes(s.op); i++) {
        size_t sum = i * lane_types[lane].bytes / 4;

        if (lane_types[lane].real)
            lane_set_real(LANE_f32, s.x, sum,
                          lane_get_real(LANE_f32, s.x, sum) +
                              lane_get_real(lane, s.state->a, i) *
                                  lane_get_real(lane, s.state->b, i));
        else
            lane_set_bits(LANE_i32, s.x, sum,
                          lane_get_bits(LANE_i32, s.x, sum) +
                              lane_get_bits(lane, s.state->a, i) *
                                  lane_get_bits(lane, s.state->b, i));
    }
}

#define WHOLE(model, seeder) .whole = (model), .seed = (seeder), .integer_x = MIXED_X

/* clang-format off */
const struct operation
    op_load = {.name = "load", .only = ONLY_THROUGHPUT, WHOLE(load, seed_memory)},
    op_store = {.name = "store", .only = ONLY_THROUGHPUT, WHOLE(store, NULL)},
    op_chase_pointer = {.name = "load", .only = ONLY_LATENCY, WHOLE(chase_pointer, seed_pointers)},
    op_chase_index = {.name = "load", .only = ONLY_LATENCY, WHOLE(chase_indexes, seed_indexes)},
    op_store_forward = {.name = "store_forward", .only = ONLY_LATENCY, WHOLE(store, NULL)},
    op_atomic_add = {.name = "atomic_add", .only = ONLY_LATENCY, WHOLE(fetch_and_add, seed_memory)},
    op_atomic_cas = {.name = "atomic_cas", .only = ONLY_LATENCY, WHOLE(compare_and_swap, seed_memory), .integer_a = MIXED_X},
    op_gather = {.name = "gather", WHOLE(chase_indexes, seed_indexes)},
    op_shuffle = {.name = "shuffle", WHOLE(swap_neighbours, seed_neighbour_order)},
    op_permute = {.name = "permute", WHOLE(rotate_lanes, seed_lane_order)},
    op_permute_bytes = {.name = "permute", WHOLE(rotate_lanes, seed_byte_order)},
    op_cvt = {.name = "cvt", .whole = convert_to_real, .integer_x = MIXED_X / 4},
    op_dot = {.name = "dot", WHOLE(dot, seed_dot), .multiply_add = true};
/* clang-format on */
