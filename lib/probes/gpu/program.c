#include "lib/probes/gpu/program.h"

#include <assert.h>

bool program_uses_type(const struct program *program, enum gpu_type type)
{
    for (size_t i = 0; i < program->count; i++)
        if (program->values[i].type == type)
            return true;
    return false;
}

bool program_uses_space(const struct program *program, enum gpu_space space)
{
    for (size_t i = 0; i < program->count; i++) {
        const struct gpu_value *value = &program->values[i];

        if ((value->op == OP_LOAD || value->op == OP_STORE) && value->immediate == space)
            return true;
    }
    return false;
}

static value_id append(struct program *program, struct gpu_value value)
{
    assert(program->count < PROGRAM_VALUES_MAX);
    program->values[program->count] = value;
    return (value_id)program->count++;
}

static struct gpu_value shaped_like(const struct program *program, value_id model, enum gpu_op op,
                                    value_id a)
{
    const struct gpu_value *value = &program->values[model];

    return (struct gpu_value){.op = op, .type = value->type, .lanes = value->lanes, .a = a};
}

value_id emit_leaf(struct program *program, enum gpu_op op, uint32_t immediate)
{
    return append(program, (struct gpu_value){.op = op, .lanes = 1, .immediate = immediate});
}

value_id emit_unary(struct program *program, enum gpu_op op, enum gpu_type type, value_id a)
{
    struct gpu_value value = shaped_like(program, a, op, a);

    if (op == OP_CONVERT && value.type == type)
        return a;
    value.type = type;
    return append(program, value);
}

value_id emit_binary(struct program *program, enum gpu_op op, value_id a, value_id b)
{
    return emit_ternary(program, op, a, b, 0);
}

value_id emit_ternary(struct program *program, enum gpu_op op, value_id a, value_id b, value_id c)
{
    struct gpu_value value = shaped_like(program, b, op, a);

    value.b = b;
    value.c = c;
    return append(program, value);
}

value_id emit_splat(struct program *program, value_id scalar, unsigned lanes)
{
    struct gpu_value value = shaped_like(program, scalar, OP_SPLAT, scalar);

    value.lanes = lanes;
    return lanes == 1 ? scalar : append(program, value);
}

value_id emit_lane(struct program *program, value_id vector, unsigned lane)
{
    struct gpu_value value = shaped_like(program, vector, OP_LANE, vector);

    if (value.lanes == 1)
        return vector;
    value.lanes = 1;
    value.immediate = lane;
    return append(program, value);
}

value_id emit_load(struct program *program, enum gpu_space space, value_id index, unsigned lanes)
{
    return append(
        program, (struct gpu_value){.op = OP_LOAD, .lanes = lanes, .a = index, .immediate = space});
}

void emit_store(struct program *program, enum gpu_space space, value_id index, value_id words)
{
    program->values[emit_binary(program, OP_STORE, index, words)].immediate = space;
}

void emit_loop(struct program *program, value_id *state, size_t count)
{
    program->loop_begin = program->count;
    for (size_t i = 0; i < count; i++)
        state[i] = append(program, shaped_like(program, state[i], OP_CARRY, state[i]));
}

void emit_loop_end(struct program *program, const value_id *state, size_t count)
{
    program->loop_end = program->count;
    for (size_t i = 0; i < count; i++) {
        assert(program->values[state[i]].op != OP_CARRY);
        program->values[program->loop_begin + i].b = state[i];
    }
}
