/*
 * A kernel in a form that belongs to no API. Each back end prints it in its own language, and
 * evaluate.h runs it on the host to learn what the device must answer.
 *
 * A program is a list of values, each computed once from earlier ones. Those from `loop_begin` up
 * to `loop_end` are the body of its one loop, which runs arguments[ARGUMENT_TRIPS] times: at least
 * once. What follows the loop may use the body's values, as its last trip left them, but no carry.
 */
#pragma once

#include "lib/base/base.h"

enum { LANES_MAX = 16, PROGRAM_VALUES_MAX = 2048 };

/* Every kernel takes these words by value, so that no compiler sees them. */
enum { ARGUMENT_TRIPS, ARGUMENT_SALT, ARGUMENT_CONSTANTS, ARGUMENT_COUNT = 8 };

enum gpu_type { GPU_U32, GPU_F16, GPU_F32, GPU_F64 };

/* Memory holds 32-bit words. An index counts whole vectors of the width that is moved. */
enum gpu_space {
    SPACE_OUTPUT,   /* device memory: a word for each thread */
    SPACE_TABLE,    /* device memory: TABLE_WORDS that kernels only read */
    SPACE_BULK,     /* device memory: larger than the caches, and at most 1 GiB */
    SPACE_CONSTANT, /* the table, through the constant address space */
    SPACE_GROUP,    /* the table's first `group_words`, copied to threadgroup memory */
};

enum { TABLE_WORDS = 1024 };

/* Operands have the result's type and lanes, unless it says otherwise. Integers wrap. */
enum gpu_op {
    OP_CONSTANT, /* the word `immediate` */
    OP_ARGUMENT, /* arguments[immediate] */
    OP_THREAD,   /* this thread's index in the whole grid */
    OP_TRIP,     /* how many trips came before this one */
    OP_CARRY,    /* a, then b of the trip before. Carries start the body; b is never one. */
    OP_ADD,
    OP_MUL,
    OP_FMA, /* floats: a * b + c, fused or not */
    OP_AND,
    OP_XOR,
    OP_SHR, /* a >> b, with b below 32 */
    OP_POPCOUNT,
    OP_SELECT,  /* scalars: the word a != 0 ? b : c */
    OP_CONVERT, /* by value: from u32 to f32, or between f32 and another float */
    OP_BITCAST, /* scalars: between u32 and f32 */
    OP_SPLAT,   /* the scalar a in every lane */
    OP_LANE,    /* lane `immediate` of the vector a */
    OP_LOAD,    /* words from the space `immediate`, at the scalar index a */
    OP_STORE,   /* the words b to there; it has b's type and lanes, and no result */
};

typedef uint16_t value_id;

struct gpu_value {
    enum gpu_op op;
    enum gpu_type type;
    unsigned lanes; /* 1, 2, 4, 8 or 16 */
    value_id a, b, c;
    uint32_t immediate;
};

struct program {
    struct gpu_value values[PROGRAM_VALUES_MAX];
    size_t count, loop_begin, loop_end;
    unsigned group_words; /* each group first copies so many, and waits until all have */
};

bool program_uses_type(const struct program *program, enum gpu_type type);
bool program_uses_space(const struct program *program, enum gpu_space space);

/* Building. Each appends a value, whose type and lanes follow from its operands. */
value_id emit_leaf(struct program *program, enum gpu_op op, uint32_t immediate);
value_id emit_unary(struct program *program, enum gpu_op op, enum gpu_type type, value_id a);
value_id emit_binary(struct program *program, enum gpu_op op, value_id a, value_id b);
value_id emit_ternary(struct program *program, enum gpu_op op, value_id a, value_id b, value_id c);
value_id emit_splat(struct program *program, value_id scalar, unsigned lanes);
value_id emit_lane(struct program *program, value_id vector, unsigned lane);
value_id emit_load(struct program *program, enum gpu_space space, value_id index, unsigned lanes);
void emit_store(struct program *program, enum gpu_space space, value_id index, value_id words);

/* These replace each of `state` with its carry, and later tie the carries to their new `state`. */
void emit_loop(struct program *program, value_id *state, size_t count);
void emit_loop_end(struct program *program, const value_id *state, size_t count);
