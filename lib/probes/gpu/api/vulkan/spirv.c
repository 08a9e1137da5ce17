#include "lib/probes/gpu/api/vulkan/spirv.h"

#include <assert.h>
#include <spirv/unified1/GLSL.std.450.h>
#include <stdlib.h>

#include "lib/probes/gpu/api/vulkan/module.h"

struct printer {
    struct module module;
    const struct program *program;
    spirv_id values[PROGRAM_VALUES_MAX];
    /* A pointer cannot be cast, so a space has a variable for each width that is moved. */
    spirv_id views[SPACE_GROUP + 1][SPIRV_LANES_MAX + 1];
    spirv_id glsl, arguments, thread, trip;
    spirv_id block; /* the one being written */
};

/* Short names. `p` is the printer. */
#define CODE(op, ...) module_add(&p->module, SECTION_CODE, op, OPERANDS(__VA_ARGS__))
#define PREAMBLE(op, ...) module_add(&p->module, SECTION_PREAMBLE, op, OPERANDS(__VA_ARGS__))
#define DECORATE(op, ...) module_add(&p->module, SECTION_DECORATIONS, op, OPERANDS(__VA_ARGS__))

/* These evaluate each operand once, but in any order, so at most one may add to the module. */
#define COMPUTE(op, type, ...) \
    module_define(&p->module, SECTION_CODE, op, type, OPERANDS(__VA_ARGS__))
#define GLOBAL(op, type, ...) \
    module_define(&p->module, SECTION_GLOBALS, op, type, OPERANDS(__VA_ARGS__))
#define TYPE(op, ...) module_intern(&p->module, op, 0, OPERANDS(__VA_ARGS__))

static const SpvStorageClass storage_classes[] = {
    [SPACE_OUTPUT] = SpvStorageClassStorageBuffer, [SPACE_TABLE] = SpvStorageClassStorageBuffer,
    [SPACE_BULK] = SpvStorageClassStorageBuffer,   [SPACE_CONSTANT] = SpvStorageClassUniform,
    [SPACE_GROUP] = SpvStorageClassWorkgroup,
};

static spirv_id type_of(struct printer *p, enum gpu_type type, unsigned lanes)
{
    static const uint32_t bits[] = {[GPU_F16] = 16, [GPU_F32] = 32, [GPU_F64] = 64};
    spirv_id scalar =
        type == GPU_U32 ? TYPE(SpvOpTypeInt, 32, 0) : TYPE(SpvOpTypeFloat, bits[type]);

    assert(lanes <= SPIRV_LANES_MAX);
    return lanes == 1 ? scalar : TYPE(SpvOpTypeVector, scalar, lanes);
}

static spirv_id word(struct printer *p, uint32_t number)
{
    return module_intern(&p->module, SpvOpConstant, type_of(p, GPU_U32, 1), OPERANDS(number));
}

static spirv_id compare(struct printer *p, SpvOp op, spirv_id a, spirv_id b)
{
    return COMPUTE(op, module_intern(&p->module, SpvOpTypeBool, 0, NO_OPERANDS), a, b);
}

static spirv_id variable(struct printer *p, SpvStorageClass storage, spirv_id type)
{
    return GLOBAL(SpvOpVariable, TYPE(SpvOpTypePointer, storage, type), storage);
}

/* A block whose only member is an array of vectors. With no `count`, it fills its buffer. */
static spirv_id block_type(struct printer *p, unsigned lanes, uint32_t count, bool read_only)
{
    spirv_id element = type_of(p, GPU_U32, lanes);
    spirv_id array = count ? GLOBAL(SpvOpTypeArray, 0, element, word(p, count))
                           : GLOBAL(SpvOpTypeRuntimeArray, 0, element);
    spirv_id block = GLOBAL(SpvOpTypeStruct, 0, array);

    DECORATE(SpvOpDecorate, array, SpvDecorationArrayStride, lanes * sizeof(uint32_t));
    DECORATE(SpvOpDecorate, block, SpvDecorationBlock);
    DECORATE(SpvOpMemberDecorate, block, 0, SpvDecorationOffset, 0);
    if (read_only)
        DECORATE(SpvOpMemberDecorate, block, 0, SpvDecorationNonWritable);
    return block;
}

static spirv_id view(struct printer *p, enum gpu_space space, unsigned lanes)
{
    spirv_id *id = &p->views[space][lanes];
    uint32_t count = space == SPACE_CONSTANT ? TABLE_WORDS / lanes : 0;

    if (*id)
        return *id;
    *id = variable(p, storage_classes[space], block_type(p, lanes, count, space == SPACE_TABLE));
    DECORATE(SpvOpDecorate, *id, SpvDecorationDescriptorSet, 0);
    DECORATE(SpvOpDecorate, *id, SpvDecorationBinding, space);
    return *id;
}

static spirv_id address(struct printer *p, enum gpu_space space, unsigned lanes, spirv_id index)
{
    spirv_id pointer = TYPE(SpvOpTypePointer, storage_classes[space], type_of(p, GPU_U32, lanes));
    spirv_id base = view(p, space, lanes);

    if (space == SPACE_GROUP)
        return COMPUTE(SpvOpAccessChain, pointer, base, index);
    return COMPUTE(SpvOpAccessChain, pointer, base, word(p, 0), index);
}

static spirv_id load(struct printer *p, enum gpu_space space, unsigned lanes, spirv_id index)
{
    spirv_id type = type_of(p, GPU_U32, lanes);

    return COMPUTE(SpvOpLoad, type, address(p, space, lanes, index));
}

static spirv_id argument(struct printer *p, uint32_t index)
{
    spirv_id type = type_of(p, GPU_U32, 1);
    spirv_id pointer = TYPE(SpvOpTypePointer, SpvStorageClassPushConstant, type);
    spirv_id member = word(p, 0);
    spirv_id place = COMPUTE(SpvOpAccessChain, pointer, p->arguments, member, word(p, index));

    return COMPUTE(SpvOpLoad, type, place);
}

static spirv_id arithmetic(struct printer *p, const struct gpu_value *value, spirv_id type)
{
    static const SpvOp on_words[] = {[OP_ADD] = SpvOpIAdd,
                                     [OP_MUL] = SpvOpIMul,
                                     [OP_AND] = SpvOpBitwiseAnd,
                                     [OP_XOR] = SpvOpBitwiseXor,
                                     [OP_SHR] = SpvOpShiftRightLogical};
    spirv_id a = p->values[value->a];
    spirv_id b = p->values[value->b];

    if (value->type == GPU_U32)
        return COMPUTE(on_words[value->op], type, a, b);

    /*
     * Vulkan may regroup floats unless told not to, and could then hoist a product. Fma is left
     * free: some GPUs have a fast multiply-add that is unfused, and a slow one that is fused.
     */
    spirv_id result = COMPUTE(value->op == OP_ADD ? SpvOpFAdd : SpvOpFMul, type, a, b);
    DECORATE(SpvOpDecorate, result, SpvDecorationNoContraction);
    return result;
}

static spirv_id print_value(struct printer *p, const struct gpu_value *value)
{
    spirv_id type = type_of(p, value->type, value->lanes);
    spirv_id a = p->values[value->a];
    spirv_id b = p->values[value->b];
    spirv_id c = p->values[value->c];

    switch (value->op) {
    case OP_CONSTANT:
        return word(p, value->immediate);
    case OP_ARGUMENT:
        return argument(p, value->immediate);
    case OP_THREAD:
        return p->thread;
    case OP_TRIP:
        return p->trip;
    case OP_FMA:
        return COMPUTE(SpvOpExtInst, type, p->glsl, GLSLstd450Fma, a, b, c);
    case OP_POPCOUNT:
        return COMPUTE(SpvOpBitCount, type, a);
    case OP_SELECT:
        return COMPUTE(SpvOpSelect, type, compare(p, SpvOpINotEqual, a, word(p, 0)), b, c);
    case OP_CONVERT:
        if (p->program->values[value->a].type == GPU_U32)
            return COMPUTE(SpvOpConvertUToF, type, a);
        return COMPUTE(SpvOpFConvert, type, a);
    case OP_BITCAST:
        return COMPUTE(SpvOpBitcast, type, a);
    case OP_SPLAT:
        return module_define(&p->module, SECTION_CODE, SpvOpCompositeConstruct, type,
                             (struct operands){(spirv_id[]){a, a, a, a}, value->lanes});
    case OP_LANE:
        return COMPUTE(SpvOpCompositeExtract, type, a, value->immediate);
    case OP_LOAD:
        return load(p, value->immediate, value->lanes, a);
    case OP_STORE:
        CODE(SpvOpStore, address(p, value->immediate, value->lanes, a), b);
        return 0;
    default:
        return arithmetic(p, value, type);
    }
}

static void print_values(struct printer *p, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++)
        p->values[i] = print_value(p, &p->program->values[i]);
}

static void begin_block(struct printer *p, spirv_id label)
{
    CODE(SpvOpLabel, label);
    p->block = label;
}

static void continue_in(struct printer *p, spirv_id label)
{
    CODE(SpvOpBranch, label);
    begin_block(p, label);
}

/* Loops have the blocks that GLSL's compilers give them, since drivers are tested on those. */
struct loop {
    spirv_id before, header, body, latch, after;
    spirv_id counter, next;
};

/* Leaves the header open, for more phis. */
static struct loop begin_loop(struct printer *p, spirv_id first)
{
    struct loop loop = {.before = p->block};

    loop.header = module_id(&p->module);
    loop.body = module_id(&p->module);
    loop.latch = module_id(&p->module);
    loop.after = module_id(&p->module);
    loop.next = module_id(&p->module);
    continue_in(p, loop.header);
    loop.counter =
        COMPUTE(SpvOpPhi, type_of(p, GPU_U32, 1), first, loop.before, loop.next, loop.latch);
    return loop;
}

static void begin_latch(struct printer *p, const struct loop *loop, uint32_t step)
{
    spirv_id type = type_of(p, GPU_U32, 1);

    continue_in(p, loop->latch);
    CODE(SpvOpIAdd, type, loop->next, loop->counter, word(p, step));
}

static void print_loop(struct printer *p)
{
    const struct gpu_value *values = p->program->values;
    size_t first = p->program->loop_begin;
    size_t body = first;
    spirv_id trips = argument(p, ARGUMENT_TRIPS);
    struct loop loop = begin_loop(p, word(p, 0));
    spirv_id carried = p->module.last_id + 1; /* the first of the ids that the latch defines */

    while (values[body].op == OP_CARRY) {
        module_id(&p->module);
        body++;
    }
    p->trip = loop.counter;
    for (size_t i = first; i < body; i++)
        p->values[i] =
            COMPUTE(SpvOpPhi, type_of(p, values[i].type, values[i].lanes), p->values[values[i].a],
                    loop.before, carried + (i - first), loop.latch);
    CODE(SpvOpLoopMerge, loop.after, loop.latch, SpvLoopControlMaskNone);
    continue_in(p, loop.body);
    print_values(p, body, p->program->loop_end);

    begin_latch(p, &loop, 1);
    for (size_t i = first; i < body; i++)
        CODE(SpvOpCopyObject, type_of(p, values[i].type, values[i].lanes), carried + (i - first),
             p->values[values[i].b]);
    CODE(SpvOpBranchConditional, compare(p, SpvOpULessThan, loop.next, trips), loop.header,
         loop.after);
    begin_block(p, loop.after);
}

/* Threadgroup variables cannot overlap, so each width that is read has its own table. */
static void fill_group_view(struct printer *p, unsigned lanes, spirv_id local_thread,
                            unsigned group_size)
{
    spirv_id count = word(p, p->program->group_words / lanes);
    spirv_id array = GLOBAL(SpvOpTypeArray, 0, type_of(p, GPU_U32, lanes), count);

    p->views[SPACE_GROUP][lanes] = variable(p, SpvStorageClassWorkgroup, array);

    struct loop loop = begin_loop(p, local_thread);
    spirv_id more = compare(p, SpvOpULessThan, loop.counter, count);
    CODE(SpvOpLoopMerge, loop.after, loop.latch, SpvLoopControlMaskNone);
    CODE(SpvOpBranchConditional, more, loop.body, loop.after);

    begin_block(p, loop.body);
    spirv_id words = load(p, SPACE_TABLE, lanes, loop.counter);
    CODE(SpvOpStore, address(p, SPACE_GROUP, lanes, loop.counter), words);
    begin_latch(p, &loop, group_size);
    CODE(SpvOpBranch, loop.header);
    begin_block(p, loop.after);

    spirv_id scope = word(p, SpvScopeWorkgroup);
    CODE(SpvOpControlBarrier, scope, scope,
         word(p, SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask));
}

static void fill_group_views(struct printer *p, spirv_id local_thread, unsigned group_size)
{
    for (size_t i = 0; i < p->program->count; i++) {
        const struct gpu_value *value = &p->program->values[i];

        if (value->op == OP_LOAD && value->immediate == SPACE_GROUP &&
            !p->views[SPACE_GROUP][value->lanes])
            fill_group_view(p, value->lanes, local_thread, group_size);
    }
}

/* Returns its x, and gives the variable that holds it. */
static spirv_id read_builtin(struct printer *p, SpvBuiltIn builtin, spirv_id *input)
{
    spirv_id type = type_of(p, GPU_U32, 3);

    *input = variable(p, SpvStorageClassInput, type);
    DECORATE(SpvOpDecorate, *input, SpvDecorationBuiltIn, builtin);

    spirv_id vector = COMPUTE(SpvOpLoad, type, *input);
    return COMPUTE(SpvOpCompositeExtract, type_of(p, GPU_U32, 1), vector, 0);
}

static void print_module(struct printer *p, unsigned group_size)
{
    struct module *module = &p->module;
    spirv_id nothing = module_intern(module, SpvOpTypeVoid, 0, NO_OPERANDS);
    spirv_id entry = COMPUTE(SpvOpFunction, nothing, SpvFunctionControlMaskNone,
                             TYPE(SpvOpTypeFunction, nothing));
    spirv_id inputs[2];

    p->glsl = module_id(module);
    p->arguments =
        variable(p, SpvStorageClassPushConstant, block_type(p, 1, ARGUMENT_COUNT, false));
    begin_block(p, module_id(module));
    p->thread = read_builtin(p, SpvBuiltInGlobalInvocationId, &inputs[0]);
    fill_group_views(p, read_builtin(p, SpvBuiltInLocalInvocationId, &inputs[1]), group_size);
    print_values(p, 0, p->program->loop_begin);
    print_loop(p);
    print_values(p, p->program->loop_end, p->program->count);
    module_add(module, SECTION_CODE, SpvOpReturn, NO_OPERANDS);
    module_add(module, SECTION_CODE, SpvOpFunctionEnd, NO_OPERANDS);

    PREAMBLE(SpvOpCapability, SpvCapabilityShader);
    if (program_uses_type(p->program, GPU_F16))
        PREAMBLE(SpvOpCapability, SpvCapabilityFloat16);
    if (program_uses_type(p->program, GPU_F64))
        PREAMBLE(SpvOpCapability, SpvCapabilityFloat64);
    module_add_named(module, SpvOpExtInstImport, OPERANDS(p->glsl), "GLSL.std.450", NO_OPERANDS);
    PREAMBLE(SpvOpMemoryModel, SpvAddressingModelLogical, SpvMemoryModelGLSL450);
    module_add_named(module, SpvOpEntryPoint, OPERANDS(SpvExecutionModelGLCompute, entry),
                     SPIRV_ENTRY_POINT, OPERANDS(inputs[0], inputs[1]));
    PREAMBLE(SpvOpExecutionMode, entry, SpvExecutionModeLocalSize, group_size, 1, 1);
}

uint32_t *spirv_print(const struct program *program, unsigned group_size, size_t *size_bytes,
                      probed_error *error)
{
    struct printer *printer = calloc(1, sizeof *printer);
    uint32_t *words = NULL;

    if (printer) {
        printer->program = program;
        print_module(printer, group_size);
        words = module_link(&printer->module, size_bytes);
    }
    free(printer);
    if (!words)
        (void)FAIL_MEMORY(error);
    return words;
}
