#include "lib/probes/gpu/kernels.h"

enum { STEPS = 16 }; /* of each chain in one trip: the loop costs little, and fits a small cache */
enum { CHAINS_MAX = 16 };

/* Short names, so that the kernels read as formulas. `p` is the program. */
#define WORD(word) emit_leaf(p, OP_CONSTANT, word)
#define CONSTANT(index) emit_leaf(p, OP_ARGUMENT, ARGUMENT_CONSTANTS + (index))
#define THREAD() emit_leaf(p, OP_THREAD, 0)
#define TRIP() emit_leaf(p, OP_TRIP, 0)
#define SALT() emit_leaf(p, OP_ARGUMENT, ARGUMENT_SALT)
#define CONVERT(type, a) emit_unary(p, OP_CONVERT, type, a)
#define FMA(a, b, c) emit_ternary(p, OP_FMA, a, b, c)

/* At most one operand may itself emit: C leaves their order open, and caches key on the text. */
#define ADD(a, b) emit_binary(p, OP_ADD, a, b)
#define MUL(a, b) emit_binary(p, OP_MUL, a, b)
#define AND(a, b) emit_binary(p, OP_AND, a, b)
#define XOR(a, b) emit_binary(p, OP_XOR, a, b)
#define SHR(a, b) emit_binary(p, OP_SHR, a, b)

/* With a constant as the second operand. */
static value_id with(struct program *p, enum gpu_op op, value_id a, uint32_t word)
{
    return emit_binary(p, op, a, emit_splat(p, WORD(word), p->values[a].lanes));
}

static value_id as_float(struct program *p, value_id bits, enum gpu_type type, unsigned lanes)
{
    return emit_splat(p, CONVERT(type, emit_unary(p, OP_BITCAST, GPU_F32, bits)), lanes);
}

/* Random words that differ by thread, chain and dispatch, and that no compiler can know. */
static void seed(struct program *p, value_id *words, unsigned count, unsigned lanes, unsigned first)
{
    value_id salt = SALT();
    value_id start = ADD(THREAD(), salt);

    for (unsigned i = 0; i < count; i++) {
        value_id index = with(p, OP_ADD, start, 7 * (first + i));

        words[i] =
            emit_load(p, SPACE_TABLE, with(p, OP_AND, index, TABLE_WORDS / lanes - 1), lanes);
    }
}

/* Turns words into 1, 3, 5 or 7, times the float with the given bits. */
static void make_odd(struct program *p, value_id *words, unsigned count, enum gpu_type type,
                     uint32_t scale_bits)
{
    value_id scale = as_float(p, WORD(scale_bits), GPU_F32, p->values[words[0]].lanes);

    for (unsigned i = 0; i < count; i++) {
        value_id odd = with(p, OP_ADD, with(p, OP_AND, words[i], 6), 1);

        words[i] = CONVERT(type, MUL(CONVERT(GPU_F32, odd), scale));
    }
}

/* Every lane of every chain reaches the output. */
static void output_sum(struct program *p, const value_id *chains, unsigned count)
{
    enum gpu_type type = p->values[chains[0]].type == GPU_U32 ? GPU_U32 : GPU_F32;
    value_id vector = CONVERT(type, chains[0]);

    for (unsigned i = 1; i < count; i++)
        vector = ADD(vector, CONVERT(type, chains[i]));

    value_id sum = emit_lane(p, vector, 0);
    for (unsigned lane = 1; lane < p->values[vector].lanes; lane++)
        sum = ADD(sum, emit_lane(p, vector, lane));
    if (type == GPU_F32)
        sum = emit_unary(p, OP_BITCAST, GPU_U32, sum);
    emit_store(p, SPACE_OUTPUT, THREAD(), sum);
}

/*
 * With c = -29/16, x * x + c takes every odd quarter below 2 into the cycle -1/4, -7/4, 5/4. So it
 * is exact and bounded, never settles, and has no two steps that merge into one. The cycle repels,
 * so that any wrong step grows until it shows.
 */
enum { F32_ONE = 0x3f800000, F32_QUARTER = 0x3e800000 };
#define F32_MINUS_ONE 0xbf800000
#define F32_CYCLE 0xbfe80000

static unsigned build_fma(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    value_id c = as_float(p, CONSTANT(0), kernel->type, shape.lanes);
    value_id x[CHAINS_MAX] = {0};

    seed(p, x, shape.chains, shape.lanes, 0);
    make_odd(p, x, shape.chains, kernel->type, F32_QUARTER);
    emit_loop(p, x, shape.chains);
    for (unsigned step = 0; step < STEPS; step++)
        for (unsigned i = 0; i < shape.chains; i++)
            x[i] = FMA(x[i], x[i], c);
    emit_loop_end(p, x, shape.chains);
    output_sum(p, x, shape.chains);
    return STEPS * shape.chains * shape.lanes;
}

/* Each step makes a new f16 operand, or one conversion would serve many. */
static unsigned build_fmamix(struct program *p, const struct kernel_spec *kernel,
                             struct shape shape)
{
    value_id c = as_float(p, CONSTANT(0), kernel->type, 1);
    value_id factor = as_float(p, CONSTANT(1), GPU_F32, 1);
    value_id sums[2 * CHAINS_MAX] = {0};
    value_id *halves = sums + shape.chains;

    seed(p, sums, 2 * shape.chains, 1, 0);
    make_odd(p, sums, shape.chains, GPU_F32, F32_QUARTER);
    make_odd(p, halves, shape.chains, kernel->type, F32_QUARTER);
    emit_loop(p, sums, 2 * shape.chains);
    for (unsigned step = 0; step < STEPS; step++) {
        for (unsigned i = 0; i < shape.chains; i++) {
            halves[i] = FMA(halves[i], halves[i], c);
            sums[i] = FMA(CONVERT(GPU_F32, halves[i]), factor, sums[i]);
        }
    }
    emit_loop_end(p, sums, 2 * shape.chains);
    output_sum(p, sums, shape.chains);
    return STEPS * shape.chains;
}

/*
 * The tile of a matrix product: each weight meets each activation once in a trip. The weights are
 * scaled anew in each trip, so no product can be hoisted, and their signs keep the sums small.
 */
static unsigned build_tile(struct program *p, enum gpu_type weight_type, enum gpu_type type)
{
    enum { SIDE = 16 };
    value_id sums[SIDE], weights[SIDE], activations[SIDE];
    value_id signs = CONSTANT(0);
    value_id plus = as_float(p, CONSTANT(1), GPU_F32, 1);
    value_id minus = as_float(p, CONSTANT(2), GPU_F32, 1);

    seed(p, sums, SIDE, 1, 0);
    seed(p, weights, SIDE, 1, SIDE);
    seed(p, activations, SIDE, 1, 2 * SIDE);
    for (unsigned i = 0; i < SIDE; i++)
        activations[i] = with(p, OP_AND, activations[i], 2);
    make_odd(p, sums, SIDE, type, F32_ONE);
    make_odd(p, weights, SIDE, weight_type, F32_ONE);
    make_odd(p, activations, SIDE, type, F32_ONE);

    emit_loop(p, sums, SIDE);
    value_id bit = with(p, OP_AND, SHR(signs, with(p, OP_AND, TRIP(), 31)), 1);
    value_id sign = CONVERT(weight_type, emit_ternary(p, OP_SELECT, bit, minus, plus));
    for (unsigned row = 0; row < SIDE; row++) {
        value_id weight = CONVERT(type, MUL(weights[row], sign));

        for (unsigned i = 0; i < SIDE; i++)
            sums[i] = FMA(weight, activations[(row + i) % SIDE], sums[i]);
    }
    emit_loop_end(p, sums, SIDE);
    output_sum(p, sums, SIDE);
    return SIDE * SIDE;
}

static unsigned build_dot(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    (void)shape;
    return build_tile(p, kernel->type, kernel->type);
}

static unsigned build_dotmix(struct program *p, const struct kernel_spec *kernel,
                             struct shape shape)
{
    (void)shape;
    return build_tile(p, kernel->type, GPU_F32);
}

/* The mask clears only the top bit, so this counts for ever. */
static unsigned build_iand(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    value_id mask = CONSTANT(0);
    value_id increment = CONSTANT(1);
    value_id x[CHAINS_MAX] = {0};

    (void)kernel;
    seed(p, x, shape.chains, 1, 0);
    emit_loop(p, x, shape.chains);
    for (unsigned step = 0; step < STEPS; step++)
        for (unsigned i = 0; i < shape.chains; i++)
            x[i] = ADD(AND(x[i], mask), increment);
    emit_loop_end(p, x, shape.chains);
    output_sum(p, x, shape.chains);
    return STEPS * shape.chains;
}

/* An xorshift loses no bits. It has a short period, which one add in each trip breaks. */
static unsigned build_shift(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    value_id distance = CONSTANT(0);
    value_id increment = CONSTANT(1);
    value_id x[CHAINS_MAX] = {0};

    (void)kernel;
    seed(p, x, shape.chains, 1, 0);
    emit_loop(p, x, shape.chains);
    for (unsigned i = 0; i < shape.chains; i++)
        x[i] = ADD(x[i], increment);
    for (unsigned step = 0; step < STEPS; step++)
        for (unsigned i = 0; i < shape.chains; i++)
            x[i] = XOR(x[i], SHR(x[i], distance));
    emit_loop_end(p, x, shape.chains);
    output_sum(p, x, shape.chains);
    return STEPS * shape.chains;
}

/* Integers may be regrouped, so each chain is multiplied by another, and all of them stay odd. */
static unsigned build_imad(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    value_id even = emit_splat(p, CONSTANT(0), shape.lanes);
    value_id x[CHAINS_MAX] = {0};

    (void)kernel;
    seed(p, x, shape.chains, shape.lanes, 0);
    for (unsigned i = 0; i < shape.chains; i++)
        x[i] = with(p, OP_ADD, ADD(x[i], x[i]), 1);
    emit_loop(p, x, shape.chains);
    for (unsigned step = 0; step < STEPS; step++)
        for (unsigned i = 0; i < shape.chains; i++)
            x[i] = ADD(MUL(x[i], x[(i + shape.chains / 2) % shape.chains]), even);
    emit_loop_end(p, x, shape.chains);
    output_sum(p, x, shape.chains);
    return STEPS * shape.chains * shape.lanes;
}

/* What one step adds to its chain, made from a part of the word that is that step's alone. */
typedef value_id term_fn(struct program *p, const struct kernel_spec *kernel, value_id word,
                         unsigned step, const value_id constants[2]);

/* As in unpacking quantised weights: each trip brings each chain a new word to take apart. */
static unsigned build_unpacking(struct program *p, const struct kernel_spec *kernel,
                                unsigned chains, term_fn *term)
{
    value_id multiplier = CONSTANT(0);
    value_id constants[2];
    value_id sums[2 * CHAINS_MAX] = {0};
    value_id *words = sums + chains;

    constants[0] = CONSTANT(1);
    constants[1] = CONSTANT(2);
    seed(p, sums, 2 * chains, 1, 0);
    if (kernel->type != GPU_U32)
        make_odd(p, sums, chains, kernel->type, F32_ONE);
    emit_loop(p, sums, 2 * chains);
    for (unsigned i = 0; i < chains; i++)
        words[i] = ADD(MUL(words[i], multiplier), multiplier);
    for (unsigned step = 0; step < STEPS; step++)
        for (unsigned i = 0; i < chains; i++)
            sums[i] = ADD(sums[i], term(p, kernel, words[i], step, constants));
    emit_loop_end(p, sums, 2 * chains);
    output_sum(p, sums, chains);
    return STEPS * chains;
}

/* The masks differ, so that no two steps share a conversion. */
static value_id cvt_term(struct program *p, const struct kernel_spec *kernel, value_id word,
                         unsigned step, const value_id constants[2])
{
    return CONVERT(kernel->type, AND(word, with(p, OP_XOR, constants[0], step)));
}

static value_id sel_term(struct program *p, const struct kernel_spec *kernel, value_id word,
                         unsigned step, const value_id constants[2])
{
    value_id plus = as_float(p, constants[0], kernel->type, 1);
    value_id minus = as_float(p, constants[1], kernel->type, 1);

    return emit_ternary(p, OP_SELECT, with(p, OP_AND, word, 0x10000U << step), minus, plus);
}

static value_id popc_term(struct program *p, const struct kernel_spec *kernel, value_id word,
                          unsigned step, const value_id constants[2])
{
    return emit_unary(p, OP_POPCOUNT, kernel->type, AND(word, with(p, OP_SHR, constants[0], step)));
}

/* The mask sets the size of the table. Both halves of a read count, or it would be narrowed. */
static value_id load_term(struct program *p, const struct kernel_spec *kernel, value_id word,
                          unsigned step, const value_id constants[2])
{
    unsigned lanes = kernel->shapes->lanes;
    value_id index = AND(with(p, OP_SHR, word, 8 + step), constants[0]);
    value_id read = emit_load(p, kernel->space, index, lanes);
    value_id first = emit_lane(p, read, 0);

    if (kernel->space == SPACE_GROUP)
        p->group_words = (kernel->constants[1] + 1) * lanes;
    return lanes == 1 ? first : ADD(first, emit_lane(p, read, 1));
}

#define UNPACKING(name)                                                               \
    static unsigned build_##name(struct program *p, const struct kernel_spec *kernel, \
                                 struct shape shape)                                  \
    {                                                                                 \
        return build_unpacking(p, kernel, shape.chains, name##_term);                 \
    }
UNPACKING(cvt)
UNPACKING(sel)
UNPACKING(popc)
UNPACKING(load)

/*
 * Each vector belongs to one thread, so nothing is read twice and no cache can help. Each trip has
 * a part of the memory to itself, so fewer trips leave whole pages alone, prefetched or not.
 */
static unsigned build_stream(struct program *p, struct shape shape, bool reads, bool writes)
{
    value_id vectors = with(p, OP_SHR, emit_leaf(p, OP_ARGUMENT, ARGUMENT_BULK_WORDS),
                            (uint32_t)__builtin_ctz(shape.lanes) + (reads && writes));
    value_id part = with(p, OP_SHR, vectors, (uint32_t)__builtin_ctz(STREAM_TRIPS));
    value_id thread = THREAD();
    value_id block = with(p, OP_AND, thread, ~(shape.interleave - 1));
    value_id turn = with(p, OP_AND, thread, shape.interleave - 1);
    value_id start = ADD(with(p, OP_MUL, block, shape.chains), turn);
    value_id read[CHAINS_MAX], index[CHAINS_MAX];
    value_id sum = emit_splat(p, ADD(SALT(), thread), shape.lanes);
    value_id salt = sum;

    emit_loop(p, &sum, !writes);
    value_id first = ADD(MUL(TRIP(), part), start);
    /* All loads come first: a store between them would make each wait for the one before. */
    for (unsigned i = 0; i < shape.chains; i++) {
        index[i] = with(p, OP_ADD, first, i * shape.interleave);
        read[i] = reads ? emit_load(p, SPACE_BULK, index[i], shape.lanes) : salt;
    }
    for (unsigned i = 0; i < shape.chains; i++) {
        value_id place = reads && writes ? ADD(index[i], vectors) : index[i];

        if (writes)
            emit_store(p, SPACE_BULK, place, ADD(read[i], salt));
        else
            sum = ADD(sum, read[i]);
    }
    emit_loop_end(p, &sum, !writes);
    if (!writes)
        output_sum(p, &sum, 1);
    return shape.chains * shape.lanes;
}

static unsigned build_read(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    (void)kernel;
    return build_stream(p, shape, true, false);
}

static unsigned build_copy(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    (void)kernel;
    return build_stream(p, shape, true, true);
}

static unsigned build_write(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    (void)kernel;
    return build_stream(p, shape, false, true);
}

static unsigned build_idle(struct program *p, const struct kernel_spec *kernel, struct shape shape)
{
    value_id salt = SALT();
    value_id x = THREAD();

    (void)kernel;
    (void)shape;
    emit_loop(p, &x, 1);
    x = ADD(x, salt);
    emit_loop_end(p, &x, 1);
    output_sum(p, &x, 1);
    return 1;
}

/* clang-format off */
static const struct shape eight[] = {{1, 8, 0}, {0}};
static const struct shape sixteen[] = {{1, 16, 0}, {0}};
static const struct shape pairs[] = {{2, 8, 0}, {0}};

/* GPUs like short vectors. A CPU behind OpenCL needs its registers full, and not overfull. */
static const struct shape peaks[] = {{1, 16, 0}, {2, 8, 0}, {4, 8, 0}, {8, 8, 0}, {16, 6, 0}, {16, 12, 0}, {0}};
static const struct shape wide_peaks[] = {{1, 16, 0}, {2, 8, 0}, {8, 6, 0}, {8, 12, 0}, {0}};

/* GPUs want neighbouring threads at neighbouring addresses; CPUs, each thread in its own block. */
static const struct shape streams[] = {{4, 8, 256}, {16, 16, 1}, {16, 2, 16384}, {0}};

#define MULTIPLIER 0x9e3779b5 /* of a congruential generator with full period */
#define SIGNS 0x7e007fe0      /* 16 of each, and neither ever more than five ahead */

const struct kernel_spec gpu_kernels[] = {
    {"f32.peak",        build_fma,    GPU_F32, SPACE_OUTPUT,   2, peaks,      {F32_CYCLE}},
    {"f16.peak",        build_fma,    GPU_F16, SPACE_OUTPUT,   2, peaks,      {F32_CYCLE}},
    {"f64.peak",        build_fma,    GPU_F64, SPACE_OUTPUT,   2, wide_peaks, {F32_CYCLE}},
    {"i32.peak",        build_imad,   GPU_U32, SPACE_OUTPUT,   2, peaks,      {MULTIPLIER + 1}},
    {"fma32.rate",      build_fma,    GPU_F32, SPACE_OUTPUT,   1, eight,      {F32_CYCLE}},
    {"fma32x16.rate",   build_fma,    GPU_F32, SPACE_OUTPUT,   1, sixteen,    {F32_CYCLE}},
    {"fma16.rate",      build_fma,    GPU_F16, SPACE_OUTPUT,   1, eight,      {F32_CYCLE}},
    {"fmamix.rate",     build_fmamix, GPU_F16, SPACE_OUTPUT,   1, eight,      {F32_CYCLE, F32_ONE}},
    {"iand.rate",       build_iand,   GPU_U32, SPACE_OUTPUT,   1, eight,      {0x7fffffff, MULTIPLIER}},
    {"shift.rate",      build_shift,  GPU_U32, SPACE_OUTPUT,   1, eight,      {1, MULTIPLIER}},
    {"cvt.rate",        build_cvt,    GPU_F32, SPACE_OUTPUT,   1, eight,      {MULTIPLIER, 31}},
    {"sel.rate",        build_sel,    GPU_F32, SPACE_OUTPUT,   1, eight,      {MULTIPLIER, F32_ONE, F32_MINUS_ONE}},
    {"popc.rate",       build_popc,   GPU_U32, SPACE_OUTPUT,   1, eight,      {MULTIPLIER, 0xfe000000}},
    {"dot32.rate",      build_dot,    GPU_F32, SPACE_OUTPUT,   1, sixteen,    {SIGNS, F32_ONE, F32_MINUS_ONE}},
    {"dot16.rate",      build_dot,    GPU_F16, SPACE_OUTPUT,   1, sixteen,    {SIGNS, F32_ONE, F32_MINUS_ONE}},
    {"dotmix.rate",     build_dotmix, GPU_F16, SPACE_OUTPUT,   1, sixteen,    {SIGNS, F32_ONE, F32_MINUS_ONE}},
    {"tgload.rate",     build_load,   GPU_U32, SPACE_GROUP,    1, pairs,      {MULTIPLIER, 511}},
    {"tgload4.rate",    build_load,   GPU_U32, SPACE_GROUP,    1, eight,      {MULTIPLIER, 255}},
    {"devload.rate",    build_load,   GPU_U32, SPACE_TABLE,    1, pairs,      {MULTIPLIER, 511}},
    {"cstload.rate",    build_load,   GPU_U32, SPACE_CONSTANT, 1, pairs,      {MULTIPLIER, 511}},
    {"read.bandwidth",  build_read,   GPU_U32, SPACE_BULK,     4, streams,    {0}},
    {"copy.bandwidth",  build_copy,   GPU_U32, SPACE_BULK,     8, streams,    {0}},
    {"write.bandwidth", build_write,  GPU_U32, SPACE_BULK,     4, streams,    {0}},
};
/* clang-format on */

const size_t gpu_kernel_count = COUNT(gpu_kernels);

const struct kernel_spec gpu_idle_kernel = {.build = build_idle, .shapes = eight};
