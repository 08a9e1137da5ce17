#include "lib/probes/cpu/lookup.h"

#include <stdio.h>
#include <string.h>

#include "lib/probes/cpu/operation.h"

const struct cpu_op *cpu_find_op(const char *operation, enum lane lane)
{
    for (const struct cpu_op *op = op_set.ops; op < op_set.ops + op_set.op_count; op++)
        if (op->lane == lane && op->width_bytes == WIDTH_SCALAR && cpu_has(op->feature) &&
            strcmp(op->operation->name, operation) == 0)
            return op;
    return NULL;
}

const struct cpu_op *cpu_nop(void)
{
    const struct cpu_op *nop = cpu_find_op("nop", LANE_none);

    return nop ? nop : cpu_find_op("add", LANE_i64);
}

const struct cpu_op *cpu_other_nop(void)
{
    for (const struct cpu_op *op = cpu_nop() + 1; op < op_set.ops + op_set.op_count; op++)
        if (op->operation == &op_nop && cpu_has(op->feature))
            return op;
    return NULL;
}

const struct cpu_op *cpu_widest_multiply_add(enum lane lane)
{
    const struct cpu_op *widest = NULL;

    for (const struct cpu_op *op = op_set.ops; op < op_set.ops + op_set.op_count; op++)
        if (op->lane == lane && op->operation->multiply_add && cpu_has(op->feature) &&
            (!widest || op_bytes(op) > op_bytes(widest)))
            widest = op;
    return widest;
}

void op_name(const struct cpu_op *op, char name[OP_NAME_SIZE])
{
    int length = snprintf(name, OP_NAME_SIZE, "%s%s%s", op->operation->name,
                          op->lane == LANE_none ? "" : ".", lane_types[op->lane].name);

    if (op->width_bytes != WIDTH_SCALAR)
        snprintf(name + length, OP_NAME_SIZE - (size_t)length, "x%zu", op_lanes(op));
}

bool op_has_shape(const struct cpu_op *op, enum shape shape)
{
    return cpu_has(op->feature) &&
           op->operation->only != (shape == SHAPE_LATENCY ? ONLY_THROUGHPUT : ONLY_LATENCY);
}
