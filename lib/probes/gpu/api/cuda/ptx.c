/*
 * Registers have a size but no type, and each value has its own, numbered by its id and lane. The
 * driver's compiler removes the moves that this leaves.
 */
#include "lib/probes/gpu/api/cuda/ptx.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lib/base/text.h"

/* A driver refuses a version that is newer than itself, so each is the first with its target. */
static const struct {
    unsigned capability;
    const char *version, *target;
} targets[] = {{75, "6.3", "sm_75"}, {CAPABILITY_F16, "4.2", "sm_53"}, {0, "3.2", "sm_30"}};

static const struct {
    const char *name, *base;
} spaces[] = {
    [SPACE_OUTPUT] = {"global", "%buffer0"},   [SPACE_TABLE] = {"global", "%buffer1"},
    [SPACE_BULK] = {"global", "%buffer2"},     [SPACE_CONSTANT] = {"const", PTX_CONSTANT_TABLE},
    [SPACE_GROUP] = {"shared", "group_table"},
};

static const char *const type_names[] = {
    [GPU_U32] = "u32", [GPU_F16] = "f16", [GPU_F32] = "f32", [GPU_F64] = "f64"};

/* An explicit rounding keeps the compiler from fusing a multiply with an add. */
static const struct {
    const char *for_words, *for_floats;
    unsigned operands;
} arithmetic[] = {
    [OP_ADD] = {"add.u32", "add.rn", 2},    [OP_MUL] = {"mul.lo.u32", "mul.rn", 2},
    [OP_FMA] = {"mad.lo.u32", "fma.rn", 3}, [OP_AND] = {"and.b32", NULL, 2},
    [OP_XOR] = {"xor.b32", NULL, 2},        [OP_SHR] = {"shr.u32", NULL, 2},
    [OP_POPCOUNT] = {"popc.b32", NULL, 1},
};

void ptx_line(struct ptx *ptx, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fputs("    ", ptx->stream);
    vfprintf(ptx->stream, format, args);
    fputs(";\n", ptx->stream);
    va_end(args);
}

bool ptx_begin(struct ptx *ptx, const struct ptx_header *header, probed_error *error)
{
    FILE *stream = ptx->stream = open_memstream(&ptx->text, &ptx->length);

    if (!stream)
        return FAIL_MEMORY(error);
    fprintf(stream, ".version %s\n.target %s\n.address_size 64\n", header->version, header->target);
    if (header->constant_table)
        fprintf(stream, ".visible .const .align 16 .b32 " PTX_CONSTANT_TABLE "[%d];\n",
                TABLE_WORDS);
    fputs(".visible .entry " PTX_KERNEL "(", stream);
    for (unsigned i = 0; i < BUFFER_COUNT + ARGUMENT_COUNT; i++)
        fprintf(stream, "%s\n    .param .u%d parameter%u", i ? "," : "", i < BUFFER_COUNT ? 64 : 32,
                i);
    fputs(")\n{\n", stream);
    if (header->shared_words)
        ptx_line(ptx, ".shared .align 128 .b32 group_table[%u]", header->shared_words);
    ptx_line(ptx, ".reg .pred %%test");
    ptx_line(ptx, ".reg .b16 %%h<%u>, %%low, %%high", header->registers);
    ptx_line(ptx, ".reg .b32 %%r<%u>, %%argument<%d>, %%thread, %%trip, %%index, %%word",
             header->registers, ARGUMENT_COUNT);
    ptx_line(ptx, ".reg .b64 %%d<%u>, %%buffer<%d>, %%address", header->registers, BUFFER_COUNT);
    for (unsigned i = 0; i < BUFFER_COUNT; i++) {
        ptx_line(ptx, "ld.param.u64 %%address, [parameter%u]", i);
        ptx_line(ptx, "cvta.to.global.u64 %%buffer%u, %%address", i);
    }
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++)
        ptx_line(ptx, "ld.param.u32 %%argument%u, [parameter%u]", i, BUFFER_COUNT + i);
    ptx_line(ptx, "mov.u32 %%thread, %%ctaid.x");
    ptx_line(ptx, "mov.u32 %%word, %%ntid.x");
    ptx_line(ptx, "mov.u32 %%index, %%tid.x");
    ptx_line(ptx, "mad.lo.u32 %%thread, %%thread, %%word, %%index");
    return true;
}

char *ptx_end(struct ptx *ptx, probed_error *error)
{
    fputs("    ret;\n}\n", ptx->stream);

    bool failed = ferror(ptx->stream);
    if (fclose(ptx->stream) == 0 && !failed)
        return ptx->text;
    free(ptx->text);
    error_set(error, PROBED_ERROR_NO_MEMORY, "out of memory");
    return NULL;
}

void ptx_address(struct ptx *ptx, enum gpu_space space, const char *index, unsigned element_bytes)
{
    ptx_line(ptx, "mov.u64 %%address, %s", spaces[space].base);
    ptx_line(ptx, "mad.wide.u32 %%address, %s, %u, %%address", index, element_bytes);
}

/* Unrolling would only lengthen the compile, and overflow the instruction cache. */
static void begin_loop(struct ptx *ptx, const char *label)
{
    fprintf(ptx->stream, "%s:\n", label);
    ptx_line(ptx, ".pragma \"nounroll\"");
}

void ptx_fill(struct ptx *ptx, unsigned words)
{
    ptx_line(ptx, "mov.u32 %%index, %%tid.x");
    begin_loop(ptx, "fill");
    ptx_line(ptx, "setp.ge.u32 %%test, %%index, %u", words);
    ptx_line(ptx, "@%%test bra filled");
}

void ptx_fill_end(struct ptx *ptx)
{
    ptx_address(ptx, SPACE_GROUP, "%index", sizeof(uint32_t));
    ptx_line(ptx, "st.shared.b32 [%%address], %%word");
    ptx_line(ptx, "mov.u32 %%word, %%ntid.x");
    ptx_line(ptx, "add.u32 %%index, %%index, %%word");
    ptx_line(ptx, "bra fill");
    fputs("filled:\n", ptx->stream);
}

void ptx_loop(struct ptx *ptx)
{
    ptx_line(ptx, "mov.u32 %%trip, 0");
    begin_loop(ptx, "loop");
}

void ptx_loop_end(struct ptx *ptx)
{
    ptx_line(ptx, "add.u32 %%trip, %%trip, 1");
    ptx_line(ptx, "setp.lt.u32 %%test, %%trip, %%argument%d", ARGUMENT_TRIPS);
    ptx_line(ptx, "@%%test bra.uni loop");
}

/* Text that lasts to the end of the expression that made it. */
struct name {
    char text[48];
};

/* Two lanes of f16 share a register, since one instruction computes both. */
static unsigned lanes_per_register(const struct gpu_value *value)
{
    return value->type == GPU_F16 && value->lanes > 1 ? 2 : 1;
}

static unsigned register_bits(const struct gpu_value *value)
{
    if (value->type == GPU_F16 && value->lanes == 1)
        return 16;
    return value->type == GPU_F64 ? 64 : 32;
}

static struct name holder(const struct program *program, size_t id, unsigned lane)
{
    const struct gpu_value *value = &program->values[id];
    struct name name;

    text_format(name.text, sizeof name.text, "%%%c%zu", "hrd"[register_bits(value) / 32],
                id * PTX_LANES + lane / lanes_per_register(value));
    return name;
}

/* A register with that lane alone. */
static struct name read_lane(struct ptx *ptx, const struct program *program, size_t id,
                             unsigned lane)
{
    if (lanes_per_register(&program->values[id]) == 1)
        return holder(program, id, lane);
    ptx_line(ptx, "mov.b32 {%%low, %%high}, %s", holder(program, id, lane).text);
    return lane % 2 ? (struct name){"%high"} : (struct name){"%low"};
}

static void print_copy(struct ptx *ptx, const struct program *program, size_t to, size_t from)
{
    const struct gpu_value *value = &program->values[to];

    for (unsigned lane = 0; lane < value->lanes; lane += lanes_per_register(value))
        ptx_line(ptx, "mov.b%u %s, %s", register_bits(value), holder(program, to, lane).text,
                 holder(program, from, lane).text);
}

static void print_arithmetic(struct ptx *ptx, const struct program *program, size_t id)
{
    const struct gpu_value *value = &program->values[id];
    const value_id operands[] = {value->a, value->b, value->c};

    for (unsigned lane = 0; lane < value->lanes; lane += lanes_per_register(value)) {
        char line[96];

        if (value->type == GPU_U32)
            text_copy(line, sizeof line, arithmetic[value->op].for_words);
        else
            text_format(line, sizeof line, "%s.%s%s", arithmetic[value->op].for_floats,
                        type_names[value->type], lanes_per_register(value) == 2 ? "x2" : "");
        text_append(line, sizeof line, " %s", holder(program, id, lane).text);
        for (size_t i = 0; i < size_min(arithmetic[value->op].operands, COUNT(operands)); i++)
            text_append(line, sizeof line, ", %s", holder(program, operands[i], lane).text);
        ptx_line(ptx, "%s", line);
    }
}

/* Conversions, splats and lanes: each lane of the result comes from one lane of `a`. */
static void print_by_lane(struct ptx *ptx, const struct program *program, size_t id)
{
    const struct gpu_value *value = &program->values[id];
    enum gpu_type from = program->values[value->a].type;
    bool packed = lanes_per_register(value) == 2;
    /* A conversion must name a rounding if it can lose bits, and must not otherwise. */
    bool rounds = from == GPU_U32 || from > value->type;

    for (unsigned lane = 0; lane < value->lanes; lane++) {
        unsigned fixed_lane = value->op == OP_LANE ? value->immediate : 0;
        struct name source =
            read_lane(ptx, program, value->a, value->op == OP_CONVERT ? lane : fixed_lane);
        struct name result = holder(program, id, lane);
        const char *half = lane % 2 ? "%high" : "%low";

        if (value->op == OP_CONVERT)
            ptx_line(ptx, "cvt%s.%s.%s %s, %s", rounds ? ".rn" : "", type_names[value->type],
                     type_names[from], packed ? half : result.text, source.text);
        else
            ptx_line(ptx, "mov.b%u %s, %s", packed ? 16 : register_bits(value),
                     packed ? half : result.text, source.text);
        if (packed && lane % 2)
            ptx_line(ptx, "mov.b32 %s, {%%low, %%high}", result.text);
    }
}

static void print_access(struct ptx *ptx, const struct program *program, size_t id)
{
    static const char *const widths[PTX_LANES + 1] = {[1] = "", [2] = ".v2", [4] = ".v4"};
    const struct gpu_value *value = &program->values[id];
    const char *space = spaces[value->immediate].name;
    struct name words = {""};

    for (unsigned lane = 0; lane < value->lanes; lane++)
        text_append(words.text, sizeof words.text, "%s%s", lane ? ", " : "",
                    holder(program, value->op == OP_LOAD ? id : value->b, lane).text);
    ptx_address(ptx, value->immediate, holder(program, value->a, 0).text,
                value->lanes * (unsigned)sizeof(uint32_t));
    if (value->op == OP_LOAD)
        ptx_line(ptx, "ld.%s%s.b32 {%s}, [%%address]", space, widths[value->lanes], words.text);
    else
        ptx_line(ptx, "st.%s%s.b32 [%%address], {%s}", space, widths[value->lanes], words.text);
}

static void print_value(struct ptx *ptx, const struct program *program, size_t id)
{
    const struct gpu_value *value = &program->values[id];
    struct name result = holder(program, id, 0);

    assert(value->lanes <= PTX_LANES);
    switch (value->op) {
    case OP_CONSTANT:
        ptx_line(ptx, "mov.b32 %s, 0x%x", result.text, value->immediate);
        break;
    case OP_ARGUMENT:
        ptx_line(ptx, "mov.b32 %s, %%argument%u", result.text, value->immediate);
        break;
    case OP_THREAD:
    case OP_TRIP:
        ptx_line(ptx, "mov.b32 %s, %s", result.text, value->op == OP_TRIP ? "%trip" : "%thread");
        break;
    case OP_CARRY:
    case OP_BITCAST:
        print_copy(ptx, program, id, value->a);
        break;
    case OP_SELECT:
        ptx_line(ptx, "setp.ne.u32 %%test, %s, 0", holder(program, value->a, 0).text);
        ptx_line(ptx, "selp.b%u %s, %s, %s, %%test", register_bits(value), result.text,
                 holder(program, value->b, 0).text, holder(program, value->c, 0).text);
        break;
    case OP_CONVERT:
    case OP_SPLAT:
    case OP_LANE:
        print_by_lane(ptx, program, id);
        break;
    case OP_LOAD:
    case OP_STORE:
        print_access(ptx, program, id);
        break;
    default:
        print_arithmetic(ptx, program, id);
    }
}

static void print_values(struct ptx *ptx, const struct program *program, size_t begin, size_t end)
{
    for (size_t id = begin; id < end; id++)
        print_value(ptx, program, id);
}

char *ptx_print(const struct program *program, unsigned capability, probed_error *error)
{
    size_t target = 0;
    size_t carries_end = program->loop_begin;
    struct ptx ptx;

    while (targets[target].capability > capability)
        target++;
    while (carries_end < program->loop_end && program->values[carries_end].op == OP_CARRY)
        carries_end++;

    struct ptx_header header = {.version = targets[target].version,
                                .target = targets[target].target,
                                .constant_table = program_uses_space(program, SPACE_CONSTANT),
                                .shared_words = program->group_words,
                                .registers = (unsigned)program->count * PTX_LANES};
    if (!ptx_begin(&ptx, &header, error))
        return NULL;
    if (program->group_words) {
        ptx_fill(&ptx, program->group_words);
        ptx_address(&ptx, SPACE_TABLE, "%index", sizeof(uint32_t));
        ptx_line(&ptx, "ld.global.b32 %%word, [%%address]");
        ptx_fill_end(&ptx);
        ptx_line(&ptx, "bar.sync 0");
    }
    print_values(&ptx, program, 0, carries_end);
    ptx_loop(&ptx);
    print_values(&ptx, program, carries_end, program->loop_end);
    for (size_t id = program->loop_begin; id < carries_end; id++)
        print_copy(&ptx, program, id, program->values[id].b);
    ptx_loop_end(&ptx);
    print_values(&ptx, program, program->loop_end, program->count);
    return ptx_end(&ptx, error);
}
