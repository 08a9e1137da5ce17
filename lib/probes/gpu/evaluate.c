#include "lib/probes/gpu/evaluate.h"

#include <math.h>

#include "lib/base/random.h"

/* A double holds every type exactly. */
struct thread {
    const struct program *program;
    const uint32_t *arguments;
    uint32_t index, trip;
    struct answer answer;
    double values[PROGRAM_VALUES_MAX][LANES_MAX];
};

uint32_t memory_word(enum gpu_space space, size_t index)
{
    uint64_t seed = space == SPACE_BULK ? TABLE_WORDS + index % BULK_PERIOD_WORDS : index;

    return (uint32_t)random_next(&seed);
}

union f32 {
    float number;
    uint32_t bits;
};

static bool fits(enum gpu_type type, double number)
{
    enum { BITS_THAT_F16_LACKS = 0x1fff };
    union f32 single = {(float)number};

    if (type == GPU_F16 && number != 0 &&
        (single.bits & BITS_THAT_F16_LACKS || fabs(number) > 65504 || fabs(number) < 0x1p-14))
        return false;
    return type == GPU_U32 || single.number == number;
}

static uint32_t compute_word(enum gpu_op op, uint32_t a, uint32_t b)
{
    switch (op) {
    case OP_ADD:
        return a + b;
    case OP_MUL:
        return a * b;
    case OP_AND:
        return a & b;
    case OP_XOR:
        return a ^ b;
    case OP_SHR:
        return a >> b;
    default:
        return (uint32_t)__builtin_popcount(a);
    }
}

static double compute(const struct thread *thread, const struct gpu_value *value, unsigned lane)
{
    const double *a = thread->values[value->a];
    const double *b = thread->values[value->b];
    const double *c = thread->values[value->c];

    switch (value->op) {
    case OP_CONSTANT:
        return value->immediate;
    case OP_ARGUMENT:
        return thread->arguments[value->immediate];
    case OP_THREAD:
        return thread->index;
    case OP_TRIP:
        return thread->trip;
    case OP_CARRY:
        return (thread->trip ? b : a)[lane];
    case OP_FMA:
        /* A product that does not fit would make the answer depend on fusing. */
        return fits(value->type, a[lane] * b[lane]) ? a[lane] * b[lane] + c[lane] : NAN;
    case OP_SELECT:
        return a[0] != 0 ? b[0] : c[0];
    case OP_CONVERT:
        return a[lane];
    case OP_BITCAST:
        if (value->type == GPU_U32)
            return (union f32){.number = (float)a[0]}.bits;
        return (union f32){.bits = (uint32_t)a[0]}.number;
    case OP_SPLAT:
        return a[0];
    case OP_LANE:
        return a[value->immediate];
    case OP_LOAD:
        return memory_word(value->immediate, (size_t)a[0] * value->lanes + lane);
    default:
        if (value->type != GPU_U32)
            return value->op == OP_ADD ? a[lane] + b[lane] : a[lane] * b[lane];
        return compute_word(value->op, (uint32_t)a[lane],
                            value->op == OP_POPCOUNT ? 0 : (uint32_t)b[lane]);
    }
}

static void store(struct thread *thread, const struct gpu_value *value)
{
    struct answer *answer = &thread->answer;

    answer->space = value->immediate;
    answer->size_bytes = value->lanes * sizeof(uint32_t);
    answer->offset_bytes = (size_t)thread->values[value->a][0] * answer->size_bytes;
    for (unsigned lane = 0; lane < value->lanes; lane++)
        answer->words[lane] = (uint32_t)thread->values[value->b][lane];
}

static void run(struct thread *thread, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++) {
        const struct gpu_value *value = &thread->program->values[i];

        if (value->op == OP_STORE)
            store(thread, value);
        for (unsigned lane = 0; value->op != OP_STORE && lane < value->lanes; lane++) {
            thread->values[i][lane] = compute(thread, value, lane);
            if (value->type != GPU_U32)
                thread->answer.exact &= fits(value->type, thread->values[i][lane]);
        }
    }
}

struct answer program_evaluate(const struct program *program,
                               const uint32_t arguments[ARGUMENT_COUNT], uint32_t index)
{
    struct thread thread = {
        .program = program, .arguments = arguments, .index = index, .answer.exact = true};

    run(&thread, 0, program->loop_begin);
    for (; thread.trip < arguments[ARGUMENT_TRIPS]; thread.trip++)
        run(&thread, program->loop_begin, program->loop_end);
    run(&thread, program->loop_end, program->count);
    return thread.answer;
}
