#include "lib/isa/period.h"

enum {
    /* Enough to hide the loop's branch, and few enough for any micro-op cache. */
    THROUGHPUT_STEPS = 96,
    LATENCY_STEPS = 24,
    MIXED_INSTRUCTIONS = 192,

    /* Destinations that are not read need to differ only against false dependencies. */
    UNREAD_DESTINATIONS = 12,

    /* A chain through a fixed register is cut this often. The core overlaps such short chains. */
    COPIES_TO_A_CUT = 6,

    /* In a latency kernel, so that no other chain through the destination or memory is as long. */
    ROTATED_REGISTERS = 4,
    ROTATED_SLOTS = 8,
};

struct builder {
    struct assembly assembly;
    const struct instruction *sample;
    uint32_t free[FILE_COUNT];
    uint8_t numbers[PERIOD_MAX][OPERANDS_MAX]; /* for each copy */
    struct period period;
    const struct filler *filler;
    struct generated *generated;
};

static bool is_chosen(const struct operand *operand)
{
    return !operand->fixed && operand->file != FILE_MEMORY;
}

/* The lowest free register, or run of them. */
static uint8_t take(struct builder *builder, const struct operand *operand)
{
    uint32_t *free = &builder->free[operand->file];
    uint32_t run = (UINT32_C(1) << operand->span) - 1;

    for (uint8_t number = 0; number + operand->span <= REGISTERS_MAX; number++) {
        if ((*free >> number & run) == run) {
            *free &= ~(run << number);
            return number;
        }
    }
    builder->assembly.code->failed = true;
    return 0;
}

/* Gives an operand one register for all copies. */
static void assign(struct builder *builder, unsigned index)
{
    const struct operand *operand = &builder->sample->operands[index];
    uint8_t number = is_chosen(operand) ? take(builder, operand) : operand->number;

    for (unsigned copy = 0; copy < PERIOD_MAX; copy++)
        builder->numbers[copy][index] = number;
}

static void emit_copy(struct builder *builder, unsigned copy, unsigned slot)
{
    builder->period.copies[copy] = isa_emit(&builder->assembly, builder->numbers[copy], slot);
}

static void restore(const struct builder *builder, unsigned copy, unsigned index)
{
    isa_restore(&builder->assembly, index, builder->numbers[copy][index]);
}

static void restore_each_register(const struct builder *builder, unsigned index)
{
    for (unsigned copy = 0; copy < builder->period.copy_count; copy++)
        if (copy == 0 || builder->numbers[copy][index] != builder->numbers[0][index])
            restore(builder, copy, index);
}

/* A base register that the form updates would otherwise leave its region. */
static size_t begin_loop(struct builder *builder)
{
    const struct instruction *sample = builder->sample;

    for (unsigned i = 0; i < sample->operand_count; i++)
        if (builder->assembly.form->special >> i & 1)
            restore_each_register(builder, i);

    size_t start = isa_begin_loop(&builder->assembly);
    for (unsigned i = 0; i < sample->operand_count; i++)
        if (sample->operands[i].place == PLACE_ADDRESS && sample->operands[i].written)
            restore_each_register(builder, i);
    builder->period.start = builder->assembly.code->size;
    return start;
}

/* A cache may have to read a word to store part of it, and then waits for the last such store. */
static bool stores_narrow(const struct instruction *sample)
{
    const struct operand *memory = instruction_operand(sample, PLACE_MEMORY);

    return memory && memory->written && sample->memory_bytes < sizeof(uint32_t);
}

static unsigned count_destinations(const struct builder *builder)
{
    unsigned needed[FILE_COUNT] = {0};
    unsigned count = builder->filler
                         ? size_min(PERIOD_MAX, 1 + MIXED_INSTRUCTIONS / builder->filler->count)
                         : PERIOD_MAX;
    bool any_read = false;

    for (unsigned i = 0; i < builder->sample->operand_count; i++) {
        const struct operand *operand = &builder->sample->operands[i];

        any_read |= operand->read && operand->written && !operand->fixed;
        if (is_chosen(operand) && operand->written)
            needed[operand->file] += operand->span;
    }
    for (enum file file = 0; file < FILE_COUNT; file++)
        if (needed[file])
            count = size_min(count, __builtin_popcount(builder->free[file]) / needed[file]);
    builder->generated->chains = any_read ? count : 0;
    return any_read || stores_narrow(builder->sample) ? count
                                                      : size_min(count, UNREAD_DESTINATIONS);
}

static bool rotates(const struct builder *builder, unsigned index)
{
    const struct operand *operand = &builder->sample->operands[index];

    return is_chosen(operand) && operand->written;
}

static size_t build_throughput(struct builder *builder, unsigned copies_to_a_cut)
{
    const struct instruction *sample = builder->sample;
    unsigned extras = 0;

    for (unsigned i = 0; i < sample->operand_count; i++)
        if (!rotates(builder, i))
            assign(builder, i);

    unsigned count = size_max(1, count_destinations(builder));
    if (count > copies_to_a_cut && copies_to_a_cut < COPIES_TO_A_CUT) /* chains of one length */
        count -= count % copies_to_a_cut;
    builder->period.copy_count = count;
    for (unsigned i = 0; i < sample->operand_count; i++)
        for (unsigned copy = 0; rotates(builder, i) && copy < count; copy++)
            builder->numbers[copy][i] = take(builder, &sample->operands[i]);

    size_t start = begin_loop(builder);
    for (unsigned copy = 0; copy < count; copy++) {
        for (unsigned i = 0; i < sample->operand_count; i++) {
            if ((builder->assembly.form->consumed >> i & 1) ||
                (kernel_must_cut(&sample->operands[i]) && copy % copies_to_a_cut == 0)) {
                restore(builder, copy, i);
                extras++;
            }
        }
        emit_copy(builder, copy, copy);
        if (builder->filler)
            filler_append(builder->assembly.code, builder->filler, builder->filler->count);
    }
    builder->generated->extras = (double)extras / count;
    return start;
}

/* Ends every chain but those through these two operands. Helpers may have written the flags. */
static void cut_other_chains(const struct builder *builder, unsigned copy, unsigned from,
                             unsigned to)
{
    for (unsigned i = 0; i < builder->sample->operand_count; i++) {
        const struct operand *operand = &builder->sample->operands[i];

        if (i != from && i != to && operand->read && operand->file != FILE_MEMORY &&
            (operand->written || operand->file == FILE_FLAGS))
            restore(builder, copy, i);
    }
}

static unsigned count_slots(const struct builder *builder, struct recipe recipe)
{
    const struct operand *memory = instruction_operand(builder->sample, PLACE_MEMORY);

    return memory && memory->read && memory->written &&
                   memory != &builder->sample->operands[recipe.from]
               ? ROTATED_SLOTS
               : 1;
}

/* Whether each copy's output register can simply be the next one's input. */
static bool can_rotate(const struct builder *builder, struct recipe recipe)
{
    const struct isa_form *form = builder->assembly.form;
    const struct operand *input = &builder->sample->operands[recipe.from];
    const struct operand *output = &builder->sample->operands[recipe.to];

    return input->file == output->file && is_chosen(input) && is_chosen(output) &&
           input->span == output->span && !(form->special >> recipe.from & 1) &&
           !(form->data_dependent && input->file == FILE_GENERAL);
}

static size_t build_direct_chain(struct builder *builder, struct recipe recipe)
{
    bool rotating = recipe.from != recipe.to;
    unsigned slots = count_slots(builder, recipe);
    unsigned count = builder->period.copy_count = size_max(slots, rotating ? ROTATED_REGISTERS : 1);
    uint8_t ring[ROTATED_REGISTERS];

    for (unsigned i = 0; i < builder->sample->operand_count; i++)
        if (!rotating || (i != recipe.from && i != recipe.to))
            assign(builder, i);
    for (unsigned i = 0; rotating && i < ROTATED_REGISTERS; i++)
        ring[i] = take(builder, &builder->sample->operands[recipe.to]);
    for (unsigned copy = 0; rotating && copy < count; copy++) {
        builder->numbers[copy][recipe.from] = ring[copy % ROTATED_REGISTERS];
        builder->numbers[copy][recipe.to] = ring[(copy + 1) % ROTATED_REGISTERS];
    }

    size_t start = begin_loop(builder);
    for (unsigned copy = 0; copy < count; copy++) {
        cut_other_chains(builder, copy, recipe.from, recipe.to);
        emit_copy(builder, copy, copy % slots);
    }
    return start;
}

static enum helper helper_between(enum file from, enum file to)
{
    return from == to           ? (from == FILE_GENERAL ? HELPER_GENERAL_LINK : HELPER_VECTOR_LINK)
           : from == FILE_FLAGS ? HELPER_FROM_FLAGS
           : to == FILE_FLAGS   ? HELPER_TO_FLAGS
           : from == FILE_MASK  ? HELPER_FROM_MASK
           : to == FILE_MASK    ? HELPER_TO_MASK
                                : HELPER_CROSSING;
}

/* The files through which helpers lead the chain, from the output to before the input. */
struct route {
    enum file files[FILE_COUNT];
    unsigned length;
    bool reloads;
};

static struct route plan_route(const struct builder *builder, struct recipe recipe)
{
    const struct operand *input = &builder->sample->operands[recipe.from];
    const struct operand *output = &builder->sample->operands[recipe.to];
    bool keeps_value = input->file == FILE_GENERAL ||
                       (input->file == FILE_VECTOR &&
                        (input->place == PLACE_INDEX || output->file == FILE_VECTOR));
    struct route route = {.reloads = output->file == FILE_MEMORY};
    enum file file = output->file;

    if (route.reloads)
        file = input->file >= FILE_VECTOR && builder->sample->memory_bytes >= sizeof(uint32_t)
                   ? FILE_VECTOR
                   : FILE_GENERAL;
    route.files[route.length++] = file;
    if (file == input->file && (file == FILE_FLAGS || file == FILE_MASK))
        route.files[route.length++] = file = file == FILE_FLAGS ? FILE_GENERAL : FILE_VECTOR;
    while (file != input->file) {
        file = file < input->file ? file + 1 : file - 1;
        if (file != input->file || keeps_value)
            route.files[route.length++] = file;
    }
    return route;
}

static void hop(struct builder *builder, unsigned copy, enum file from, unsigned source,
                enum file to, unsigned destination)
{
    if (from == to)
        isa_link(&builder->assembly, to, source, destination);
    else
        isa_transfer(&builder->assembly, from, source, to, destination);
    builder->generated->helpers[helper_between(from, to)] += copy == 0;
}

/* Each step starts with the route's last hop, so the chain is never in flags at the loop's end. */
static size_t build_bridged_chain(struct builder *builder, struct recipe recipe)
{
    const struct operand *input = &builder->sample->operands[recipe.from];
    struct route route = plan_route(builder, recipe);
    unsigned count = builder->period.copy_count = count_slots(builder, recipe);
    unsigned sources[FILE_COUNT];

    for (unsigned i = 0; i < builder->sample->operand_count; i++)
        assign(builder, i);
    for (unsigned i = 0; i < route.length; i++)
        sources[i] = i == 0 && !route.reloads ? builder->numbers[0][recipe.to]
                                              : isa_temporary(route.files[i]);

    size_t start = begin_loop(builder);
    for (unsigned copy = 0; copy < count; copy++) {
        enum file last = route.files[route.length - 1];

        if (input->written && last == input->file)
            restore(builder, copy, recipe.from);
        hop(builder, copy, last, sources[route.length - 1], input->file,
            builder->numbers[copy][recipe.from]);
        cut_other_chains(builder, copy, recipe.from, recipe.from);
        emit_copy(builder, copy, copy);
        if (route.reloads)
            isa_reload(&builder->assembly, route.files[0], copy);
        for (unsigned i = 1; i < route.length; i++)
            hop(builder, copy, route.files[i - 1], sources[i - 1], route.files[i], sources[i]);
    }
    return start;
}

static size_t build_same_sources(struct builder *builder)
{
    uint8_t number = take(builder, &builder->sample->operands[0]);

    builder->period.copy_count = 1;
    for (unsigned i = 0; i < builder->sample->operand_count; i++)
        builder->numbers[0][i] = is_chosen(&builder->sample->operands[i]) ? number : 0;

    size_t start = begin_loop(builder);
    cut_other_chains(builder, 0, 0, 1);
    emit_copy(builder, 0, 0);
    return start;
}

static size_t build(struct builder *builder, struct recipe recipe)
{
    if (recipe.kind == KERNEL_THROUGHPUT)
        return build_throughput(builder,
                                recipe.copies_to_a_cut ? recipe.copies_to_a_cut : COPIES_TO_A_CUT);
    if (recipe.kind == KERNEL_SAME_SOURCES)
        return build_same_sources(builder);

    bool to_itself =
        recipe.from == recipe.to && builder->sample->operands[recipe.to].file != FILE_FLAGS;
    return (to_itself || can_rotate(builder, recipe) ? build_direct_chain
                                                     : build_bridged_chain)(builder, recipe);
}

/* Returns how many times the period then stands in the loop. */
static unsigned repeat(struct code *code, size_t start, unsigned steps_each, unsigned steps)
{
    size_t size = code->size - start;
    unsigned times = (steps + steps_each - 1) / steps_each;

    for (unsigned i = 1; i < times; i++)
        code_append(code, code->bytes + start, size);
    return times;
}

bool kernel_generate(struct code *code, struct data *data, const struct isa_form *form,
                     struct recipe recipe, struct generated *generated, probed_error *error)
{
    const struct operand *memory = instruction_operand(&form->sample, PLACE_MEMORY);
    const struct filler *filler = recipe.filler;
    bool stores = form->stores || (memory && memory->written);
    enum pattern pattern = recipe.simple_data ? pattern_simplest(form->pattern) : form->pattern;

    *generated =
        (struct generated){.start = code->size,
                           .registers = size_max(form->registers, filler ? filler->registers : 0),
                           .pattern = pattern,
                           .data = data_pointer(data, stores ? PATTERN_COUNT : pattern)};
    struct builder builder = {
        .assembly = {code, form, recipe.simple_data, generated->data, false, NULL},
        .sample = &form->sample,
        .filler = filler,
        .generated = generated};
    struct period *period = &builder.period;

    for (enum file file = FILE_GENERAL; file <= FILE_MASK; file++)
        builder.free[file] = isa_free_registers(form, file);
    for (unsigned i = 0; i < form->sample.operand_count; i++)
        if (form->sample.operands[i].fixed)
            builder.free[form->sample.operands[i].file] &=
                ~(UINT32_C(1) << form->sample.operands[i].number);

    size_t start = build(&builder, recipe);
    period->end = code->size;
    generated->steps =
        period->copy_count * repeat(code, period->start, period->copy_count,
                                    filler ? 1 + MIXED_INSTRUCTIONS / 2 / filler->count
                                    : recipe.kind == KERNEL_LATENCY ? LATENCY_STEPS
                                                                    : THROUGHPUT_STEPS);
    isa_end_loop(&builder.assembly, start);

    /* The form's own kernel and the filler have each been decoded already. */
    bool ok = (!code->failed || FAIL(error, PROBED_ERROR_INTERNAL, "it cannot be encoded")) &&
              (filler || period_verify(period, code, form, recipe, error));
    if (!ok)
        *code = (struct code){code->bytes, generated->start, code->capacity, false};
    return ok;
}

void kernel_generate_filler(struct code *code, struct data *data, const struct filler *filler,
                            struct generated *generated)
{
    *generated = (struct generated){.start = code->size,
                                    .steps = MIXED_INSTRUCTIONS,
                                    .registers = filler->registers,
                                    .pattern = PATTERN_F32,
                                    .data = data_pointer(data, PATTERN_COUNT)};
    struct assembly assembly = {.code = code, .data = generated->data};
    size_t start = isa_begin_loop(&assembly);

    filler_append(code, filler, generated->steps);
    isa_end_loop(&assembly, start);
}

void kernel_generate_helper(struct code *code, struct data *data, enum helper helper,
                            struct generated *generated)
{
    static const struct {
        enum file from, to;
        bool round_trip;
    } chains[HELPER_COUNT] = {
        [HELPER_GENERAL_LINK] = {FILE_GENERAL, FILE_GENERAL, false},
        [HELPER_VECTOR_LINK] = {FILE_VECTOR, FILE_VECTOR, false},
        [HELPER_FROM_FLAGS] = {FILE_FLAGS, FILE_GENERAL, false},
        [HELPER_TO_FLAGS] = {FILE_GENERAL, FILE_FLAGS, true},
        [HELPER_FROM_MASK] = {FILE_MASK, FILE_VECTOR, false},
        [HELPER_TO_MASK] = {FILE_VECTOR, FILE_MASK, true},
        [HELPER_CROSSING] = {FILE_GENERAL, FILE_VECTOR, true},
    };
    enum file from = chains[helper].from;
    enum file to = chains[helper].to;
    unsigned other = 1; /* any register but the temporary one */

    *generated = (struct generated){.start = code->size,
                                    .registers = isa_helper_registers(from > to ? from : to),
                                    .data = data_pointer(data, PATTERN_ONE)};
    struct builder builder = {.assembly = {.code = code, .data = generated->data},
                              .generated = generated};
    size_t start = isa_begin_loop(&builder.assembly);

    if (chains[helper].round_trip) {
        hop(&builder, 0, from, isa_temporary(from), to, other);
        hop(&builder, 0, to, other, from, isa_temporary(from));
    } else {
        hop(&builder, 0, from, other, to, isa_temporary(to));
    }
    generated->steps = repeat(code, start, 1, LATENCY_STEPS);
    isa_end_loop(&builder.assembly, start);
}
