/*
 * Makes up loops like those of programs. Each has a few kinds of instruction, whose values flow
 * from loads through operations to stores or accumulators. Every choice is drawn anew for each
 * loop, so that every limit of a core sets the pace of some.
 */
#include <stdlib.h>

#include "lib/base/random.h"
#include "lib/learn/body.h"
#include "lib/learn/choices.h"

enum { STYLES_MAX = 16, PALETTE_MAX = 12, INSTRUCTIONS_MOST = 128, ATTEMPTS_FOR_EACH = 8 };

enum { LINE_BYTES = 64, FIXED_SLOTS = 12, FIELDS = 8, CONSTANTS = 2, TEMPORARIES_FEWEST = 3 };

static const double STRAIGHT_SHARE = 0.15;

struct dictionary {
    struct choices roles[STYLES_MAX][ROLE_COUNT];
    struct choices straight, compares, advances;
    double weights[STYLES_MAX], total_weight;
};

/* The registers of one lane, by their place in the body's list. */
struct values {
    uint8_t recent[REGISTERS_MAX]; /* the temporaries that hold a value, the newest first */
    size_t live, temporaries;
    size_t accumulators; /* these follow the temporaries */
    size_t first_constant;
};

struct generator {
    const struct dictionary *dictionary;
    uint64_t random;
    struct body body;
    size_t style;
    struct values values[FILE_COUNT];

    const struct choice *palette[ROLE_COUNT][PALETTE_MAX];
    size_t palette_sizes[ROLE_COUNT];
    size_t loaded_streams; /* these come first, then the stored ones, then a fixed one */
    double memory_share, constant_share, newest_share, accumulating_share, copying_share;
    bool has_rows;
    struct statement last_load;
    double fixed_share, unaligned_share, in_place_share, carried_share;
    double field_share; /* of accesses outside loops: to a field of a record, or to the stack */
};

static bool chance(struct generator *generator, double share)
{
    return random_unit(&generator->random) < share;
}

static size_t below(struct generator *generator, size_t count)
{
    return random_next(&generator->random) % size_max(1, count);
}

/* 0 for all but that share of loops, and up to `most` for those. */
static double sometimes(struct generator *generator, double share, double most)
{
    return chance(generator, share) ? most * random_unit(&generator->random) : 0;
}

static uint8_t lowest(uint32_t *registers)
{
    uint8_t number = (uint8_t)__builtin_ctz(*registers);

    *registers &= *registers - 1;
    return number;
}

static void share_out(struct generator *generator, enum file file, uint32_t registers)
{
    struct body *body = &generator->body;
    struct values *values = &generator->values[file];
    unsigned count = 0;

    while (registers)
        body->registers[file][count++] = lowest(&registers);

    unsigned each = (count - CONSTANTS) / body->lanes;
    body->lane_size[file] = each >= TEMPORARIES_FEWEST ? each : 0;
    each = each >= TEMPORARIES_FEWEST ? each : count - CONSTANTS;
    values->accumulators = 1 + below(generator, each / 3);
    values->temporaries = each - values->accumulators;
    values->first_constant = count - CONSTANTS;
}

static void choose_registers(struct generator *generator, const struct isa_form *form)
{
    struct body *body = &generator->body;
    uint32_t pointers = pointer_registers;

    body->counter = lowest(&pointers);
    body->index = lowest(&pointers);
    body->stride = generator->has_rows ? lowest(&pointers) : body->index;
    for (size_t i = 0; i < body->stream_count; i++)
        body->streams[i].base = lowest(&pointers);
    share_out(generator, FILE_GENERAL, pointers | value_registers);
    share_out(generator, FILE_VECTOR,
              isa_free_registers(form, FILE_VECTOR) | 1U << isa_temporary(FILE_VECTOR) |
                  1U << isa_constant(FILE_VECTOR));
    share_out(generator, FILE_MASK, mask_registers);
}

static void make_newest(struct values *values, uint8_t number)
{
    size_t at = 0;

    if (number >= values->temporaries)
        return;
    while (at < values->live && values->recent[at] != number)
        at++;
    values->live += at == values->live;
    memmove(values->recent + 1, values->recent, at);
    values->recent[0] = number;
}

static uint8_t take_oldest(const struct values *values)
{
    return values->live < values->temporaries ? (uint8_t)values->live
                                              : values->recent[values->live - 1];
}

/* `skipped` of the newest are sources already. Code outside loops reads any register. */
static uint8_t take_source(struct generator *generator, const struct values *values, size_t skipped)
{
    size_t at = skipped;

    if (!generator->body.is_loop && chance(generator, generator->constant_share))
        return (uint8_t)below(generator, values->temporaries);
    if (at >= values->live || (skipped > 0 && chance(generator, generator->constant_share)))
        return (uint8_t)(values->first_constant + below(generator, CONSTANTS));
    while (at + 1 < values->live && !chance(generator, generator->newest_share))
        at++;
    return values->recent[at];
}

static struct statement *append(struct generator *generator, const struct isa_form *form)
{
    struct body *body = &generator->body;

    body->statements[body->count] = (struct statement){.form = form};
    return &body->statements[body->count++];
}

static const struct isa_form *draw_form(struct generator *generator, const struct choice *choice,
                                        bool accesses)
{
    accesses = choice->counts[accesses] ? accesses : !accesses;
    return choice->forms[accesses][below(generator, choice->counts[accesses])];
}

static uint8_t append_copy(struct generator *generator, enum file file, uint8_t source)
{
    const struct choices *copies =
        &generator->dictionary->roles[file == FILE_VECTOR ? generator->style : 0][ROLE_COPY];
    struct values *values = &generator->values[file];
    struct statement *copy =
        append(generator, draw_form(generator, choices_draw(copies, &generator->random), false));

    copy->numbers[0] = take_oldest(values);
    copy->numbers[1] = source;
    copy->shared = source >= values->first_constant ? 2 : 0;
    make_newest(values, copy->numbers[0]);
    return copy->numbers[0];
}

/* SSE's operations trap on such an operand. */
static bool may_be_unaligned(const struct instruction *instruction)
{
    return instruction->upper_bits != UPPER_KEPT || instruction->work == WORK_OTHER;
}

static void choose_address(struct generator *generator, struct statement *statement, bool stores)
{
    struct body *body = &generator->body;
    const struct statement *load = &generator->last_load;
    size_t fixed = body->stream_count - 1;
    size_t first = stores ? generator->loaded_streams : 0;
    size_t count = stores ? fixed - first : generator->loaded_streams;
    unsigned bytes = (unsigned)size_max(1, statement->form->sample.memory_bytes);
    bool is_fixed = chance(generator, generator->fixed_share / (stores ? 2 : 1));
    struct stream *stream = &body->streams[is_fixed ? fixed : first + below(generator, count)];
    unsigned element = styles[generator->style].element_bytes;

    if (stores && load->form && load->form->sample.memory_bytes == bytes &&
        chance(generator, generator->in_place_share)) {
        statement->stream = load->stream;
        statement->offset = load->offset;
        statement->ahead =
            body->streams[load->stream].moves && chance(generator, generator->carried_share);
        return;
    }
    statement->stream = (uint8_t)(stream - body->streams);
    if (!body->is_loop && chance(generator, generator->field_share)) {
        statement->offset = (int)(below(generator, FIELDS << below(generator, 4)) *
                                  size_max(bytes, sizeof(uint64_t)));
    } else if (is_fixed) {
        statement->offset =
            (int)(below(generator, FIXED_SLOTS) *
                  size_max(sizeof(uint64_t), styles[generator->style].vector_bytes));
    } else if (!stores && stream->bytes > 0 && may_be_unaligned(&statement->form->sample) &&
               chance(generator, generator->unaligned_share)) {
        statement->offset = (int)(element * (1 + below(generator, 4)));
    } else {
        statement->offset = (int)((stream->bytes + bytes - 1) / bytes * bytes);
        stream->bytes = (unsigned)statement->offset + bytes;
    }
}

/* A form that overwrites its first source needs a copy of one that must last. */
static void append_statement(struct generator *generator, const struct isa_form *form,
                             bool accumulates)
{
    const struct instruction *sample = &form->sample;
    const struct operand *memory = instruction_operand(sample, PLACE_MEMORY);
    struct statement statement = {.form = form};
    size_t sources[FILE_COUNT] = {0};

    for (unsigned i = 0; i < sample->operand_count; i++) {
        const struct operand *operand = &sample->operands[i];
        struct values *values = &generator->values[operand->file];
        uint8_t *number = &statement.numbers[i];

        if (operand->fixed || !values->temporaries || (memory && operand->place > PLACE_MASK))
            continue;
        if (accumulates && operand->written)
            *number = (uint8_t)(values->temporaries + below(generator, values->accumulators));
        else if (accumulates && i == 1 && !sample->operands[0].read &&
                 operand->file == sample->operands[0].file)
            *number = statement.numbers[0];
        else if (operand->read)
            *number = take_source(generator, values, sources[operand->file]++);
        else
            *number = take_oldest(values);
        if (operand->written && operand->read && !accumulates &&
            (*number >= values->temporaries || chance(generator, generator->copying_share))) {
            *number = append_copy(generator, operand->file, *number);
            sources[operand->file]++;
        }
        statement.shared |= (*number >= values->first_constant) << i;
    }
    for (unsigned i = 0; i < sample->operand_count; i++)
        if (sample->operands[i].written && !sample->operands[i].fixed)
            make_newest(&generator->values[sample->operands[i].file], statement.numbers[i]);
    if (memory && !memory->fixed)
        choose_address(generator, &statement, memory->written);
    if (memory && !memory->fixed && !memory->written)
        generator->last_load = statement;
    *append(generator, form) = statement;
}

static void append_role(struct generator *generator, enum role role)
{
    size_t size = generator->palette_sizes[role];
    const struct choice *choice =
        generator->palette[role][size_min(below(generator, size), below(generator, size))];
    bool operates = role == ROLE_OPERATION;

    /* An update stores as much as it loaded. */
    for (size_t tries = 0; role == ROLE_STORE && generator->in_place_share > 0 &&
                           generator->last_load.form && tries < PALETTE_MAX &&
                           choice->forms[true][0]->sample.memory_bytes !=
                               generator->last_load.form->sample.memory_bytes;
         tries++)
        choice = choices_draw(&generator->dictionary->roles[generator->style][ROLE_STORE],
                              &generator->random);
    append_statement(
        generator,
        draw_form(generator, choice, !operates || chance(generator, generator->memory_share)),
        operates && chance(generator, generator->accumulating_share));
}

static void choose_palette(struct generator *generator)
{
    static const size_t most[] = {
        [ROLE_OPERATION] = PALETTE_MAX, [ROLE_LOAD] = 3, [ROLE_STORE] = 2};
    const struct dictionary *dictionary = generator->dictionary;
    double general_share =
        generator->body.is_loop ? sometimes(generator, 0.3, 0.6) : sometimes(generator, 0.9, 0.9);

    for (enum role role = 0; role < ROLE_COPY; role++) {
        generator->palette_sizes[role] = 1 + below(generator, most[role]);
        for (size_t i = 0; i < generator->palette_sizes[role]; i++) {
            const struct choices *choices =
                &dictionary->roles[chance(generator, general_share) ? 0 : generator->style][role];

            if (role == ROLE_OPERATION && !generator->body.is_loop && chance(generator, 0.6))
                choices = &dictionary->straight;
            generator->palette[role][i] = choices_draw(choices, &generator->random);
        }
    }
}

static void choose_shape(struct generator *generator, size_t size)
{
    static const unsigned copies[] = {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 4, 4};
    struct body *body = &generator->body;
    bool indexed = body->is_loop && chance(generator, 0.5);

    body->lanes = body->is_loop ? copies[below(generator, COUNT(copies))] : 1;
    body->rounds =
        body->is_loop && chance(generator, 0.4) ? copies[below(generator, COUNT(copies))] : 1;
    while (size * body->lanes * body->rounds > INSTRUCTIONS_MOST / 2 &&
           body->lanes * body->rounds > 1)
        *(body->rounds > 1 ? &body->rounds : &body->lanes) /= 2;
    generator->loaded_streams = 1 + below(generator, 3);
    body->stream_count = generator->loaded_streams + 2 + chance(generator, 0.25);
    generator->has_rows = body->is_loop && !indexed && chance(generator, 0.4);
    for (size_t i = 0; i + 1 < body->stream_count; i++)
        body->streams[i] =
            (struct stream){.moves = body->is_loop,
                            .indexed = indexed && chance(generator, 0.9),
                            .by_rows = generator->has_rows && chance(generator, 0.7)};
    body->advances_early = body->is_loop && !generator->has_rows && chance(generator, 0.3);
    body->advance = draw_form(generator, generator->dictionary->advances.each, false);
    body->compare = chance(generator, 0.7)
                        ? draw_form(generator, generator->dictionary->compares.each, false)
                        : NULL;
    generator->memory_share = sometimes(generator, 0.7, 0.6);
    generator->constant_share = 0.1 + sometimes(generator, 1, 0.6);
    generator->newest_share = 0.25 + sometimes(generator, 1, 0.7);
    generator->accumulating_share = sometimes(generator, 0.4, 0.5);
    generator->copying_share = sometimes(generator, 0.7, 0.5);
    generator->fixed_share = sometimes(generator, 0.3, 1);
    generator->unaligned_share = sometimes(generator, 0.2, 1);
    generator->in_place_share = chance(generator, 0.35);
    generator->field_share = sometimes(generator, 1, 2);
    generator->carried_share = chance(generator, 0.15);
}

/* Elements of an array lie a power of two apart, and fields of records may be lines apart. */
static void round_strides(struct generator *generator)
{
    struct body *body = &generator->body;
    bool skips = chance(generator, 0.1);

    for (struct stream *each = body->streams; each < body->streams + body->stream_count; each++) {
        unsigned unit = (unsigned)size_min(
            each->bytes, size_max(sizeof(uint64_t), styles[generator->style].vector_bytes));

        while (unit & (unit - 1))
            unit += unit & -unit;
        if (skips && chance(generator, 0.7))
            unit = LINE_BYTES;
        each->bytes = each->bytes ? (each->bytes + unit - 1) / unit * unit : 0;
    }
}

static void generate(struct generator *generator, struct code *code)
{
    const struct dictionary *dictionary = generator->dictionary;
    struct body *body = &generator->body;
    double left = dictionary->total_weight * random_unit(&generator->random);
    size_t size = 1 + below(generator, (size_t)3 << below(generator, 5));

    body->is_loop = !chance(generator, STRAIGHT_SHARE);
    while ((left -= dictionary->weights[generator->style]) >= 0)
        generator->style++;
    generator->style = body->is_loop || chance(generator, 0.4) ? generator->style : 0;
    size += body->is_loop && chance(generator, 0.8) ? 1 + below(generator, 2) : 0;
    choose_shape(generator, size);
    choose_palette(generator);
    choose_registers(
        generator,
        draw_form(generator, &dictionary->roles[generator->style][ROLE_COPY].each[0], false));

    double loading = 0.05 + sometimes(generator, 0.9, 0.45);
    double storing = sometimes(generator, 0.7, chance(generator, 0.3) ? 0.7 : 0.2);
    for (size_t i = 0; body->count < size; i++) {
        bool is_last = body->count + 1 >= size;

        append_role(generator,
                    (i == 0 && chance(generator, 0.85)) || (!is_last && chance(generator, loading))
                        ? ROLE_LOAD
                    : chance(generator, is_last ? 0.7 : storing) ? ROLE_STORE
                                                                 : ROLE_OPERATION);
    }
    round_strides(generator);
    body_write(body, code);
}

static void look_up(struct dictionary *dictionary, const struct catalogue *catalogue)
{
    choices_find(&dictionary->straight, catalogue, &styles[0], straight_operations, ROLE_OPERATION);
    choices_find(&dictionary->compares, catalogue, &styles[0], loop_compares, ROLE_OPERATION);
    choices_find(&dictionary->advances, catalogue, &styles[0], loop_advances, ROLE_OPERATION);
    if (!dictionary->straight.count || !dictionary->compares.count || !dictionary->advances.count)
        return;
    for (size_t i = 0; i < STYLES_MAX && styles[i].weight; i++) {
        const struct words *words[] = {styles[i].operations, styles[i].loads, styles[i].stores,
                                       styles[i].copies};
        bool complete = i == 0 || dictionary->weights[0] > 0;

        for (enum role role = 0; role < ROLE_COUNT; role++) {
            choices_find(&dictionary->roles[i][role], catalogue, &styles[i], words[role], role);
            complete &= dictionary->roles[i][role].count > 0;
        }
        dictionary->total_weight += dictionary->weights[i] = complete ? styles[i].weight : 0;
    }
}

size_t plan_loops(const struct catalogue *catalogue, uint8_t *code,
                  struct observation *observations, size_t count)
{
    struct dictionary *dictionary = calloc(1, sizeof *dictionary);
    size_t made = 0;

    if (!dictionary)
        return 0;
    look_up(dictionary, catalogue);
    for (uint64_t seed = 0;
         dictionary->total_weight > 0 && made < count && seed < ATTEMPTS_FOR_EACH * count; seed++) {
        struct generator generator = {.dictionary = dictionary,
                                      .random = random_next(&(uint64_t){seed})};
        struct code loop = {.bytes = code, .capacity = LOOP_BYTES_MAX};

        generate(&generator, &loop);
        if (loop.failed)
            continue;
        observations[made++] = (struct observation){
            .name = "", .code = code, .size = (uint16_t)loop.size, .kind = EXPERIMENT_LOOP};
        code += loop.size;
    }
    free(dictionary);
    return made;
}
