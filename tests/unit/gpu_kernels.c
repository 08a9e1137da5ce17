/* Properties that every kernel needs for its output to prove its work. */
#include "lib/base/text.h"
#include "lib/probes/gpu/evaluate.h"
#include "lib/probes/gpu/kernels.h"
#include "tests/unit/unit.h"

static struct program program;
static uint32_t arguments[ARGUMENT_COUNT];

static unsigned build(const struct kernel_spec *kernel, struct shape shape)
{
    memset(&program, 0, sizeof program);
    memcpy(arguments + ARGUMENT_CONSTANTS, kernel->constants, sizeof kernel->constants);
    arguments[ARGUMENT_BULK_WORDS] = 1 << 24;
    return kernel->build(&program, kernel, shape);
}

static struct answer evaluate(uint32_t trips, uint32_t thread)
{
    arguments[ARGUMENT_TRIPS] = trips;
    return program_evaluate(&program, arguments, thread);
}

START_TEST(floats_are_exact_up_to_the_most_trips)
{
    const struct kernel_spec *kernel = &gpu_kernels[_i];

    for (const struct shape *shape = kernel->shapes; shape->lanes; shape++) {
        uint32_t trips = kernel->space == SPACE_BULK ? STREAM_TRIPS
                         : shape == kernel->shapes   ? TRIPS_MAX
                                                     : 4;

        build(kernel, *shape);
        ck_assert_msg(evaluate(trips, 70000).exact, "%s", kernel->key);
    }
}
END_TEST

START_TEST(the_output_tells_trips_and_threads_apart)
{
    const struct kernel_spec *kernel = &gpu_kernels[_i];
    uint32_t trips = kernel->space == SPACE_BULK ? STREAM_TRIPS : 97;
    unsigned by_trips = 0, by_thread = 0;

    build(kernel, kernel->shapes[0]);
    for (uint32_t thread = 0; thread < 8; thread++) {
        struct answer whole = evaluate(trips, thread);
        struct answer early = evaluate(trips - 1, thread);

        by_trips += whole.words[0] != early.words[0] || whole.offset_bytes != early.offset_bytes;
        by_thread += whole.words[0] != evaluate(trips, thread + 1).words[0];
    }
    ck_assert_msg(by_trips >= 6 && by_thread >= 6, "%s: %u, %u", kernel->key, by_trips, by_thread);
}
END_TEST

static unsigned operand_count(enum gpu_op op)
{
    if (op <= OP_TRIP)
        return 0;
    if (op == OP_FMA || op == OP_SELECT)
        return 3;
    return op <= OP_SHR || op == OP_STORE ? 2 : 1;
}

static void mark_live(bool live[PROGRAM_VALUES_MAX])
{
    for (int pass = 0; pass < 3; pass++) {
        for (size_t id = program.count; id-- > 0;) {
            const struct gpu_value *value = &program.values[id];
            const value_id operands[] = {value->a, value->b, value->c};

            live[id] |= value->op == OP_STORE;
            for (unsigned i = 0; live[id] && i < operand_count(value->op); i++)
                live[operands[i]] = true;
        }
    }
}

/* The instruction that each step must have, by the start of the key. */
static enum gpu_op timed_op(const char *key)
{
    static const struct {
        const char *start;
        enum gpu_op op;
    } ops[] = {{"i32", OP_MUL},       {"iand", OP_AND},       {"shift", OP_SHR},
               {"cvt", OP_CONVERT},   {"fmamix", OP_CONVERT}, {"sel", OP_SELECT},
               {"popc", OP_POPCOUNT}, {"f", OP_FMA},          {"dot", OP_FMA},
               {"write", OP_STORE}};

    for (size_t i = 0; i < COUNT(ops); i++)
        if (text_starts(key, ops[i].start))
            return ops[i].op;
    return OP_LOAD;
}

START_TEST(each_counted_step_is_in_the_loop_and_reaches_the_output)
{
    const struct kernel_spec *kernel = &gpu_kernels[_i];

    for (const struct shape *shape = kernel->shapes; shape->lanes; shape++) {
        unsigned steps = build(kernel, *shape);
        bool live[PROGRAM_VALUES_MAX] = {0};
        unsigned found = 0;

        mark_live(live);
        for (size_t id = program.loop_begin; id < program.loop_end; id++)
            if (live[id] && program.values[id].op == timed_op(kernel->key))
                found += strstr(kernel->key, "load") ? 1 : program.values[id].lanes;
        ck_assert_msg(found == steps, "%s: %u of %u", kernel->key, found, steps);
    }
}
END_TEST

START_TEST(inexact_arithmetic_is_noticed)
{
    build(&gpu_kernels[0], gpu_kernels[0].shapes[0]);
    arguments[ARGUMENT_CONSTANTS] = 0xbf333333; /* -0.7 */
    ck_assert(!evaluate(1, 0).exact);
}
END_TEST

void add_tests(TCase *tests)
{
    int count = (int)gpu_kernel_count;

    tcase_add_loop_test(tests, floats_are_exact_up_to_the_most_trips, 0, count);
    tcase_add_loop_test(tests, the_output_tells_trips_and_threads_apart, 0, count);
    tcase_add_loop_test(tests, each_counted_step_is_in_the_loop_and_reaches_the_output, 0, count);
    tcase_add_test(tests, inexact_arithmetic_is_noticed);
}
