/*
 * Runs every kernel that this CPU can, and checks its result. Needs only libc, so that it can be
 * cross-built and emulated. Prints a line for each kernel:
 *
 *     symbol name shape steps-per-trip instructions-per-step ok|wrong|unusable
 */
#include <stdio.h>
#include <stdlib.h>

#include "lib/probes/cpu/check.h"
#include "lib/probes/cpu/lookup.h"
#include "lib/probes/cpu/operation.h"

static size_t count_lines(const char *text)
{
    size_t count = 1;

    for (; text && *text; text++)
        count += *text == '\n';
    return count;
}

/* The check itself must be able to fail: an add may not pass for a multiply. */
static bool check_tells_operations_apart(struct op_state *state)
{
    struct cpu_op impostor = *cpu_find_op("add", LANE_i64);

    impostor.operation = &op_mul;
    return !op_check(&impostor, SHAPE_LATENCY, state) &&
           !op_check(&impostor, SHAPE_THROUGHPUT, state);
}

int main(void)
{
    static const char *const shapes[] = {"latency", "throughput"};
    struct op_state *state = op_states_new(1);
    bool all_right = state && check_tells_operations_apart(state);

    for (const struct cpu_op *op = op_set.ops; state && op < op_set.ops + op_set.op_count; op++) {
        char name[OP_NAME_SIZE] = "-";
        bool usable = cpu_has(op->feature);

        if (usable)
            op_name(op, name);
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
            if (usable ? !op_has_shape(op, shape)
                       : shape == SHAPE_LATENCY && op->kernels[0] == op->kernels[1])
                continue;
            bool right = !usable || op_check(op, shape, state);
            printf("%s_%s %s %s %zu %zu %s\n", op->symbol, shapes[shape], name, shapes[shape],
                   op_steps_per_trip(op, shape), count_lines(op->text),
                   !usable ? "unusable"
                   : right ? "ok"
                           : "wrong");
            all_right &= right;
        }
    }
    free(state);
    return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
