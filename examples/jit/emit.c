/*
 * The vectors and accumulators are spelled out, and no instruction has a fast-math flag, so LLVM
 * keeps the order of operations that the plan chose.
 */
#include "emit.h"

#include <string.h>

struct emitter {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef builder;
    LLVMTypeRef f32, i64, pointer;
    LLVMValueRef coefficients; /* a global array */
    unsigned degree;
    LLVMValueRef function;
    LLVMValueRef index, count; /* a function's loops carry on from each other, up to the count */
};

struct loop {
    LLVMBasicBlockRef test, done;
    LLVMValueRef index;
    unsigned step;
};

static LLVMBasicBlockRef block(struct emitter *e, const char *name)
{
    return LLVMAppendBasicBlockInContext(e->context, e->function, name);
}

static LLVMValueRef integer(struct emitter *e, uint64_t value)
{
    return LLVMConstInt(e->i64, value, false);
}

static LLVMTypeRef floats(struct emitter *e, unsigned lanes)
{
    return lanes > 1 ? LLVMVectorType(e->f32, lanes) : e->f32;
}

/* Variables are declared in the entry block, where the optimiser turns them into phis. */
static LLVMValueRef variable(struct emitter *e, LLVMValueRef initial, const char *name)
{
    LLVMValueRef slot = LLVMBuildAlloca(e->builder, LLVMTypeOf(initial), name);

    LLVMBuildStore(e->builder, initial, slot);
    return slot;
}

static LLVMValueRef get(struct emitter *e, LLVMValueRef slot)
{
    return LLVMBuildLoad2(e->builder, LLVMGetAllocatedType(slot), slot, "");
}

static void set(struct emitter *e, LLVMValueRef slot, LLVMValueRef value)
{
    LLVMBuildStore(e->builder, value, slot);
}

/* The last parameter is the count. */
static void function_begin(struct emitter *e, const char *name, LLVMTypeRef result,
                           LLVMTypeRef *params, unsigned param_count)
{
    e->function =
        LLVMAddFunction(e->module, name, LLVMFunctionType(result, params, param_count, 0));
    LLVMPositionBuilderAtEnd(e->builder, block(e, "entry"));
    e->count = LLVMGetLastParam(e->function);
    e->index = variable(e, integer(e, 0), "index");
}

/* for (; index + step <= count; index += step) */
static struct loop loop_begin(struct emitter *e, unsigned step)
{
    struct loop loop = {.test = block(e, "test"), .step = step};
    LLVMBasicBlockRef body = block(e, "body");

    loop.done = block(e, "done");
    LLVMBuildBr(e->builder, loop.test);
    LLVMPositionBuilderAtEnd(e->builder, loop.test);
    loop.index = get(e, e->index);

    LLVMValueRef next = LLVMBuildNUWAdd(e->builder, loop.index, integer(e, step), "");
    LLVMValueRef fits = LLVMBuildICmp(e->builder, LLVMIntULE, next, e->count, "");
    LLVMBuildCondBr(e->builder, fits, body, loop.done);
    LLVMPositionBuilderAtEnd(e->builder, body);
    return loop;
}

static void loop_end(struct emitter *e, struct loop loop)
{
    set(e, e->index, LLVMBuildNUWAdd(e->builder, loop.index, integer(e, loop.step), ""));
    LLVMBuildBr(e->builder, loop.test);
    LLVMPositionBuilderAtEnd(e->builder, loop.done);
}

/* Of this iteration's nth vector. With opaque pointers the cast folds away. */
static LLVMValueRef address(struct emitter *e, LLVMValueRef array, struct loop loop, unsigned nth,
                            LLVMTypeRef type)
{
    LLVMValueRef offset = integer(e, nth);
    LLVMValueRef first = LLVMBuildInBoundsGEP2(e->builder, e->f32, array, &loop.index, 1, "");

    first = LLVMBuildPointerCast(e->builder, first, LLVMPointerType(type, 0), "");
    return LLVMBuildInBoundsGEP2(e->builder, type, first, &offset, 1, "");
}

static LLVMValueRef load(struct emitter *e, LLVMValueRef array, struct loop loop, unsigned nth,
                         unsigned lanes)
{
    LLVMTypeRef type = floats(e, lanes);
    LLVMValueRef value = LLVMBuildLoad2(e->builder, type, address(e, array, loop, nth, type), "x");

    LLVMSetAlignment(value, sizeof(float));
    return value;
}

static void store(struct emitter *e, LLVMValueRef array, struct loop loop, unsigned nth,
                  LLVMValueRef value)
{
    LLVMValueRef to = address(e, array, loop, nth, LLVMTypeOf(value));

    LLVMSetAlignment(LLVMBuildStore(e->builder, value, to), sizeof(float));
}

/* a * b + c, fused where the target can. */
static LLVMValueRef muladd(struct emitter *e, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c)
{
    LLVMTypeRef type = LLVMTypeOf(a);
    unsigned id = LLVMLookupIntrinsicID("llvm.fmuladd", strlen("llvm.fmuladd"));

    return LLVMBuildCall2(e->builder, LLVMIntrinsicGetType(e->context, id, &type, 1),
                          LLVMGetIntrinsicDeclaration(e->module, id, &type, 1),
                          (LLVMValueRef[]){a, b, c}, 3, "");
}

/* Folds the upper half onto the lower until one lane is left. */
static LLVMValueRef add_lanes(struct emitter *e, LLVMValueRef vector, unsigned lanes)
{
    LLVMValueRef picks[LANES_MAX];

    if (lanes == 1)
        return vector;
    for (unsigned i = 0; i < lanes; i++)
        picks[i] = LLVMConstInt(LLVMInt32TypeInContext(e->context), i, false);
    for (unsigned half = lanes / 2; half > 0; half /= 2) {
        LLVMValueRef low = LLVMConstVector(picks, half), high = LLVMConstVector(picks + half, half);

        low = LLVMBuildShuffleVector(e->builder, vector, vector, low, "");
        high = LLVMBuildShuffleVector(e->builder, vector, vector, high, "");
        vector = LLVMBuildFAdd(e->builder, low, high, "");
    }
    return LLVMBuildExtractElement(e->builder, vector, integer(e, 0), "");
}

static void square_loop(struct emitter *e, LLVMValueRef *sums, unsigned count, unsigned lanes)
{
    struct loop loop = loop_begin(e, count * lanes);

    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef x = load(e, LLVMGetParam(e->function, 0), loop, i, lanes);

        set(e, sums[i], muladd(e, x, x, get(e, sums[i])));
    }
    loop_end(e, loop);
}

/* Adds the upper half of the accumulators to the lower, and returns how many are left. */
static unsigned fold(struct emitter *e, LLVMValueRef *sums, unsigned count)
{
    unsigned left = (count + 1) / 2;

    for (unsigned i = left; i < count; i++)
        set(e, sums[i - left],
            LLVMBuildFAdd(e->builder, get(e, sums[i - left]), get(e, sums[i]), ""));
    return left;
}

/* All the accumulators only from min_trips on. What is left goes to half as many, and so down. */
static void emit_sum_squares(struct emitter *e, const struct plan *plan)
{
    LLVMValueRef sums[ACCUMULATORS_MAX] = {0};

    function_begin(e, "sum_squares", e->f32, (LLVMTypeRef[]){e->pointer, e->i64}, 2);
    LLVMValueRef total = variable(e, LLVMConstNull(e->f32), "total");
    for (unsigned i = 0; i < plan->accumulators; i++)
        sums[i] = variable(e, LLVMConstNull(floats(e, plan->lanes)), "accumulator");

    LLVMBasicBlockRef wide = block(e, "wide"), rest = block(e, "rest");
    LLVMValueRef pays =
        LLVMBuildICmp(e->builder, LLVMIntUGE, e->count, integer(e, plan->min_trips), "pays");
    LLVMBuildCondBr(e->builder, pays, wide, rest);

    LLVMPositionBuilderAtEnd(e->builder, wide);
    square_loop(e, sums, plan->accumulators, plan->lanes);
    unsigned count = fold(e, sums, plan->accumulators);
    LLVMBuildBr(e->builder, rest);

    LLVMPositionBuilderAtEnd(e->builder, rest);
    for (; count > 1; count = fold(e, sums, count))
        square_loop(e, sums, count, plan->lanes);
    square_loop(e, sums, 1, plan->lanes);
    set(e, total, add_lanes(e, get(e, sums[0]), plan->lanes));
    square_loop(e, &total, 1, 1);
    LLVMBuildRet(e->builder, get(e, total));
}

/*
 * Not marked constant, so that the loads stay in the loop. Hoisted, the coefficients fill the
 * registers, and the scheduler then undoes the interleaving to relieve the pressure.
 */
static void emit_coefficients(struct emitter *e, const struct polynomial *p)
{
    LLVMValueRef values[DEGREE_MAX + 1];

    for (unsigned i = 0; i <= p->degree; i++)
        values[i] = LLVMConstReal(e->f32, p->coefficients[i]);

    LLVMValueRef table = LLVMConstArray(e->f32, values, p->degree + 1);
    e->degree = p->degree;
    e->coefficients = LLVMAddGlobal(e->module, LLVMTypeOf(table), "coefficients");
    LLVMSetInitializer(e->coefficients, table);
    LLVMSetLinkage(e->coefficients, LLVMInternalLinkage);
}

/* In every lane. */
static LLVMValueRef coefficient(struct emitter *e, unsigned term, unsigned lanes)
{
    LLVMValueRef indices[] = {integer(e, 0), integer(e, term)};
    LLVMValueRef at = LLVMBuildInBoundsGEP2(e->builder, LLVMGlobalGetValueType(e->coefficients),
                                            e->coefficients, indices, 2, "");
    LLVMValueRef value = LLVMBuildLoad2(e->builder, e->f32, at, "c");

    if (lanes == 1)
        return value;
    LLVMValueRef zeros = LLVMConstNull(LLVMVectorType(LLVMInt32TypeInContext(e->context), lanes));
    LLVMValueRef poison = LLVMGetPoison(floats(e, lanes));
    value = LLVMBuildInsertElement(e->builder, poison, value, integer(e, 0), "");
    return LLVMBuildShuffleVector(e->builder, value, poison, zeros, "");
}

/* c0 + x (c1 + x (c2 + x c3)), in place, for several x in step. */
static void horner(struct emitter *e, LLVMValueRef *x, unsigned count, unsigned lanes)
{
    LLVMValueRef sums[INTERLEAVE];

    for (unsigned term = e->degree + 1; term-- > 0;) {
        LLVMValueRef c = coefficient(e, term, lanes);

        for (unsigned i = 0; i < count; i++)
            sums[i] = term == e->degree ? c : muladd(e, sums[i], x[i], c);
    }
    memcpy(x, sums, count * sizeof(LLVMValueRef));
}

/* (c0 + c1 x) + x^2 (c2 + c3 x), in place: each level pairs up the terms, and squares x. */
static void estrin(struct emitter *e, LLVMValueRef *x, unsigned count, unsigned lanes)
{
    for (; count > 0; count--, x++) {
        LLVMValueRef terms[DEGREE_MAX + 1];

        for (unsigned i = 0; i <= e->degree; i++)
            terms[i] = coefficient(e, i, lanes);
        for (unsigned last = e->degree; last > 0; last /= 2) {
            for (unsigned i = 0; i <= last; i += 2)
                terms[i / 2] = i < last ? muladd(e, terms[i + 1], *x, terms[i]) : terms[i];
            *x = LLVMBuildFMul(e->builder, *x, *x, "power");
        }
        *x = terms[0];
    }
}

static void emit_chain(struct emitter *e, const struct plan *plan)
{
    function_begin(e, "chain", e->f32, (LLVMTypeRef[]){e->f32, e->i64}, 2);
    LLVMValueRef last = variable(e, LLVMGetParam(e->function, 0), "last");

    struct loop loop = loop_begin(e, 1);
    LLVMValueRef x = get(e, last);
    (plan->chain.scheme == HORNER ? horner : estrin)(e, &x, 1, 1);
    set(e, last, x);
    loop_end(e, loop);
    LLVMBuildRet(e->builder, get(e, last));
}

static void array_loop(struct emitter *e, enum scheme scheme, unsigned count, unsigned lanes)
{
    struct loop loop = loop_begin(e, count * lanes);
    LLVMValueRef x[INTERLEAVE];

    for (unsigned i = 0; i < count; i++)
        x[i] = load(e, LLVMGetParam(e->function, 1), loop, i, lanes);
    (scheme == HORNER ? horner : estrin)(e, x, count, lanes);
    for (unsigned i = 0; i < count; i++)
        store(e, LLVMGetParam(e->function, 0), loop, i, x[i]);
    loop_end(e, loop);
}

static void emit_array(struct emitter *e, const struct plan *plan)
{
    function_begin(e, "array", LLVMVoidTypeInContext(e->context),
                   (LLVMTypeRef[]){e->pointer, e->pointer, e->i64}, 3);
    array_loop(e, plan->array.scheme, INTERLEAVE, plan->lanes);
    array_loop(e, plan->array.scheme, 1, 1);
    LLVMBuildRetVoid(e->builder);
}

void emit_kernels(LLVMModuleRef module, const struct plan *plan,
                  const struct polynomial *polynomial)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    struct emitter e = {.module = module,
                        .context = context,
                        .builder = LLVMCreateBuilderInContext(context),
                        .f32 = LLVMFloatTypeInContext(context),
                        .i64 = LLVMInt64TypeInContext(context),
                        .pointer = LLVMPointerType(LLVMFloatTypeInContext(context), 0)};

    emit_sum_squares(&e, plan);
    emit_coefficients(&e, polynomial);
    emit_chain(&e, plan);
    emit_array(&e, plan);
    LLVMDisposeBuilder(e.builder);
}
