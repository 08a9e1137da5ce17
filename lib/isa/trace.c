#include "lib/isa/trace.h"

#include "lib/base/hash.h"

/* Registers, and then variables. A set of them is a bit for each. */
enum { CELLS = REGISTERS_MAX + TRACE_VARIABLES_MAX };

/* The first finds what each cell is for. The other needs a few, to see that strides hold. */
enum { SURVEY_REPETITIONS = 2, REPETITIONS = 4 };

/* Far apart, and at any line of several pages. A stride steps over whole vectors. */
enum { POINTER_SPACING = 256 * 1024, POINTER_LINES = 1024, STRIDE_BYTES = 3 * LINE_BYTES };

struct value {
    uint64_t number;
    uint64_t terms;  /* the cells whose first values it is a sum of */
    uint64_t inputs; /* all that it was computed from */
    uint8_t loads;   /* the sizes of the loads from arrays that it was computed from, or-ed */
    bool hashed;
};

struct tracer {
    const struct block *block;
    const struct placement *placement;
    struct value cells[CELLS];
    uint8_t vector_loads[REGISTERS_MAX];
    struct variable variables[TRACE_VARIABLES_MAX];
    size_t variable_count;

    uint64_t changing; /* the registers that the block writes */
    uint64_t small;    /* cells that start as strides, and not as pointers */
    uint64_t bases, indices;
    uint64_t lone_terms;    /* those that some address has no other term beside */
    struct value addresses; /* all of them, or-ed */
};

static uint64_t bit(size_t cell)
{
    return UINT64_C(1) << cell;
}

/* Aligned, as most pointers are. */
static uint64_t mix(uint64_t hash, uint64_t number)
{
    return hash_word(hash_word(hash, &number), &number) * LINE_BYTES;
}

static uint64_t first_number(const struct tracer *tracer, size_t cell)
{
    const struct placement *placement = tracer->placement;
    const struct decoder *decoder = tracer->block->decoder;
    uint64_t base = placement->base / (decoder->upper_dividends & bit(cell) ? 4 : 1);

    if (tracer->small & bit(cell))
        return STRIDE_BYTES + placement->extra_stride;
    return base + (cell + 1) * POINTER_SPACING +
           mix(placement->seed, cell + 1) / LINE_BYTES % POINTER_LINES * LINE_BYTES +
           (cell == decoder->stack_pointer                 ? placement->stack_offset
            : tracer->bases & ~tracer->indices & bit(cell) ? placement->misalignment
                                                           : 0);
}

static struct value first_value(const struct tracer *tracer, size_t cell)
{
    return (struct value){first_number(tracer, cell), bit(cell), bit(cell), 0, false};
}

static void add(struct value *sum, const struct value *value, int64_t factor)
{
    sum->number += value->number * (uint64_t)factor;
    sum->terms |= value->terms;
    sum->inputs |= value->inputs;
    sum->loads |= value->loads;
    sum->hashed |= value->hashed;
}

/* The cell for memory whose address never changes, or NULL. */
static struct value *find_variable(struct tracer *tracer, const struct value *address,
                                   unsigned bytes)
{
    size_t i = 0;

    if (address->inputs & tracer->changing || address->hashed ||
        (bytes != sizeof(uint32_t) && bytes != sizeof(uint64_t)))
        return NULL;
    while (i < tracer->variable_count && tracer->variables[i].address != address->number)
        i++;
    if (i == TRACE_VARIABLES_MAX)
        return NULL;
    if (i == tracer->variable_count) {
        tracer->cells[REGISTERS_MAX + i] = first_value(tracer, REGISTERS_MAX + i);
        tracer->variables[tracer->variable_count++] =
            (struct variable){address->number, tracer->cells[REGISTERS_MAX + i].number, bytes};
    }
    return &tracer->cells[REGISTERS_MAX + i];
}

static void note_access(struct tracer *tracer, struct access *access, const struct value *address,
                        unsigned bytes, uint8_t base)
{
    int64_t stride = (int64_t)(address->number - access->address);

    *access = (struct access){.address = address->number,
                              .stride = stride,
                              .array = address->terms,
                              .bytes = bytes,
                              .base = base,
                              .regular = stride == access->stride};
    add(&tracer->addresses, address, 0);
    if ((address->terms & (address->terms - 1)) == 0 && !address->hashed)
        tracer->lone_terms |= address->terms;
}

/* What an instruction has read so far. */
struct sources {
    struct value address, sum;
    uint64_t hash;
    unsigned count;
    uint8_t base;
};

static void add_source(const struct instruction *instruction, struct sources *sources,
                       const struct value *value)
{
    add(&sources->sum, value, instruction->subtracts && sources->count++ == 1 ? -1 : 1);
    sources->hash = hash_word(sources->hash, &value->number);
}

static struct value load(struct tracer *tracer, const struct instruction *instruction,
                         const struct value *address, unsigned bytes)
{
    const struct value *variable =
        instruction->vector_bytes ? NULL : find_variable(tracer, address, bytes);
    bool is_fixed = !(address->inputs & tracer->changing) && !address->loads;

    /* Indices in a vector are as a rule 32 bits wide. */
    return variable ? *variable
                    : (struct value){.number = mix(1, address->number),
                                     .loads = is_fixed ? 0
                                              : instruction->vector_bytes
                                                  ? sizeof(uint32_t)
                                                  : (uint8_t)size_min(bytes, sizeof(uint64_t)),
                                     .hashed = true};
}

static struct sources read_registers(struct tracer *tracer, const struct instruction *instruction,
                                     unsigned repetition)
{
    struct sources sources = {.address.number = (uint64_t)instruction->displacement,
                              .hash =
                                  hash_word((uint64_t)instruction->immediate, instruction->form),
                              .base = UINT8_MAX};

    if (instruction->relative_at) {
        sources.address.number += mix(2, 1) + instruction->offset + instruction->length;
        sources.address.hashed = true;
    }
    for (const struct operand *operand = instruction->operands;
         operand < instruction->operands + instruction->operand_count; operand++) {
        if (!operand->read || operand->merges || operand->file == FILE_MEMORY)
            continue;

        /* Flags and vectors are not followed, so they may be different each time. */
        struct value other = {.number = hash_word(instruction->offset, &(uint64_t){repetition}),
                              .hashed = true};
        const struct value *value =
            operand->file == FILE_GENERAL ? &tracer->cells[operand->number] : &other;
        other.loads = operand->file == FILE_VECTOR ? tracer->vector_loads[operand->number] : 0;
        if (operand->place == PLACE_ADDRESS) {
            add(&sources.address, value, 1);
            sources.base = operand->number;
            tracer->bases |= value->terms;
        } else if (operand->place == PLACE_INDEX) {
            add(&sources.address, value, instruction->scale);
            tracer->indices |= value->terms;
        } else {
            add_source(instruction, &sources, value);
        }
    }
    return sources;
}

static struct value compute(const struct instruction *instruction, const struct sources *sources)
{
    struct value result = sources->sum;

    if (instruction->subtracts && instruction->same_sources)
        return (struct value){0};
    result.number =
        result.number * (uint64_t)instruction->factor + (uint64_t)instruction->immediate;
    if (instruction->factor == 0)
        result = (struct value){mix(sources->hash, 0), 0, result.inputs, result.loads, true};
    return result;
}

static void write_registers(struct tracer *tracer, const struct instruction *instruction,
                            struct value result)
{
    for (const struct operand *operand = instruction->operands;
         operand < instruction->operands + instruction->operand_count; operand++) {
        struct value *cell = &tracer->cells[operand->number];

        if (operand->written && operand->file == FILE_VECTOR) {
            tracer->vector_loads[operand->number] = result.loads;
        } else if (operand->written && operand->place == PLACE_ADDRESS) {
            cell->number += (uint64_t)(instruction->base_step ? instruction->base_step
                                                              : instruction->memory_bytes);
        } else if (operand->written && operand->file == FILE_GENERAL) {
            *cell = result;
            result.number = mix(result.number, 0);
        }
    }
}

static void follow(struct tracer *tracer, const struct instruction *instruction,
                   unsigned repetition, struct traced *traced)
{
    const struct operand *memory = instruction_operand(instruction, PLACE_MEMORY);
    const struct value *count = &tracer->cells[instruction->count_register];
    struct sources sources = read_registers(tracer, instruction, repetition);
    uint8_t stack_pointer = tracer->block->decoder->stack_pointer;
    int pushed = instruction->stack_bytes;
    struct value top = tracer->cells[stack_pointer];
    unsigned bytes = (unsigned)size_max(1, instruction->memory_bytes);

    if (instruction->flow != FLOW_NEXT && pushed)
        return;
    traced->repeats = instruction->repeats && !count->terms && !count->hashed ? count->number : 0;
    top.number += (uint64_t)(pushed < 0 ? pushed : 0);
    tracer->cells[stack_pointer].number += (uint64_t)pushed;
    if (memory && memory->read) {
        const struct value *address = pushed > 0 ? &top : &sources.address;
        struct value loaded = load(tracer, instruction, address, bytes);

        note_access(tracer, &traced->load, address, bytes,
                    pushed > 0 ? stack_pointer : sources.base);
        add_source(instruction, &sources, &loaded);
        if (memory->written && instruction->subtracts && sources.count > 1) /* from memory */
            sources.sum.number = 0 - sources.sum.number;
    } else if (!memory) {
        add_source(instruction, &sources, &sources.address);
    }

    struct value result = compute(instruction, &sources);
    if (memory && memory->written) {
        const struct value *address = pushed < 0 ? &top : &sources.address;
        struct value *variable =
            instruction->vector_bytes ? NULL : find_variable(tracer, address, bytes);

        note_access(tracer, &traced->store, address, bytes,
                    pushed < 0 ? stack_pointer : sources.base);
        if (variable)
            *variable = result;
    }
    write_registers(tracer, instruction, result);
}

static void run(struct tracer *tracer, unsigned repetitions, struct traced *traced)
{
    const struct block *block = tracer->block;

    for (size_t i = 0; i < REGISTERS_MAX; i++)
        tracer->cells[i] = first_value(tracer, i);
    tracer->variable_count = 0;
    for (unsigned repetition = 0; repetition < repetitions; repetition++)
        for (size_t i = 0; i < block->count; i = block_next(block, i))
            follow(tracer, &block->instructions[i], repetition, &traced[i]);
}

static uint64_t find_changing(const struct block *block)
{
    uint64_t changing = 0;

    for (const struct instruction *each = block->instructions;
         each < block->instructions + block->count; each++) {
        changing |= each->stack_bytes ? bit(block->decoder->stack_pointer) : 0;
        for (unsigned i = 0; i < each->operand_count; i++)
            if (each->operands[i].written && each->operands[i].file == FILE_GENERAL)
                changing |= bit(each->operands[i].number);
    }
    return changing;
}

/* A stride is what each repetition adds to a part of an address. */
static uint64_t find_strides(const struct tracer *tracer)
{
    uint64_t strides = 0;

    for (size_t cell = 0; cell < REGISTERS_MAX + tracer->variable_count; cell++)
        if (tracer->addresses.terms & tracer->cells[cell].terms & bit(cell))
            strides |= tracer->cells[cell].terms & ~bit(cell);
    return strides & ~tracer->lone_terms;
}

void trace_block(const struct block *block, const struct placement *placement, struct trace *trace,
                 struct traced *traced)
{
    struct tracer tracer = {
        .block = block, .placement = placement, .changing = find_changing(block)};

    memset(traced, 0, block->count * sizeof *traced);
    run(&tracer, SURVEY_REPETITIONS, traced);
    tracer.small = find_strides(&tracer);
    trace->has_made_up_stride = tracer.small;
    if (placement->small_constants)
        tracer.small |=
            ~tracer.changing & ~tracer.addresses.terms & ~bit(block->decoder->stack_pointer);
    for (size_t i = 0; i < REGISTERS_MAX; i++)
        trace->registers[i] = first_number(&tracer, i);
    run(&tracer, REPETITIONS, traced);
    trace->index_bytes =
        tracer.addresses.loads ? 1U << (31 - __builtin_clz(tracer.addresses.loads)) : 0;
    trace->variable_count = 0;
    for (size_t i = 0; i < tracer.variable_count; i++)
        if (tracer.addresses.inputs & bit(REGISTERS_MAX + i))
            trace->variables[trace->variable_count++] = tracer.variables[i];
}

void trace_known_strides(const struct block *block, struct traced *traced, struct traced *scratch)
{
    struct trace trace;

    trace_block(block, &(struct placement){0}, &trace, traced);
    if (!trace.has_made_up_stride)
        return;
    trace_block(block, &(struct placement){.extra_stride = LINE_BYTES}, &trace, scratch);
    for (size_t i = 0; i < block->count; i++) {
        traced[i].load.regular &= traced[i].load.stride == scratch[i].load.stride;
        traced[i].store.regular &= traced[i].store.stride == scratch[i].store.stride;
    }
}

uint64_t access_address(const struct access *access, size_t repetition)
{
    return access->address + (uint64_t)access->stride * (repetition - (REPETITIONS - 1));
}
