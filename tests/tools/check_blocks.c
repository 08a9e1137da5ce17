/*
 * Prepares the model's trials, some of its loops, and then each block that is given in hex, for
 * timing. Checks that the fillers and the vocabulary name forms. For emulators too, so it times
 * nothing and needs no sandbox. With no blocks, it runs no code.
 */
#include <sys/mman.h>

#include "lib/base/hex.h"
#include "lib/base/text.h"
#include "lib/host/sandbox.h"
#include "lib/learn/choices.h"
#include "lib/learn/columns.h"
#include "lib/run/cases.h"
#include "tests/tools/expect.h"

enum { LOOPS = 300 };

void *os_code_map(size_t size, probed_error *error)
{
    (void)error;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool os_code_make_writable(void *code, size_t size, probed_error *error)
{
    (void)error;
    return mprotect(code, size, PROT_READ | PROT_WRITE) == 0;
}

bool os_code_make_executable(void *code, size_t size, probed_error *error)
{
    (void)error;
    __builtin___clear_cache(code, (char *)code + size);
    return mprotect(code, size, PROT_READ | PROT_EXEC) == 0;
}

/* In the usual case, with the first values that the timer would try. */
static bool prepare(struct rehearsal *rehearsal, const uint8_t *bytes, size_t size,
                    probed_error *error)
{
    static struct prepared_block prepared;
    struct block block;
    bool ok = false;

    if (!block_decode(&block, block_decoder(PROBED_ARCH, NULL), bytes, size, error))
        return false;

    struct sensitivities sensitivities = case_survey(&block, rehearsal->traced);
    for (unsigned attempt = 0; !ok && attempt < CASE_ATTEMPTS; attempt++) {
        struct setup setup = case_setup(CASE_TYPICAL, attempt);

        pages_choose_fill(&rehearsal->pages, case_fill(CASE_TYPICAL, attempt, sensitivities));
        ok = rehearsal_prepare(rehearsal, &block, &setup, &prepared, attempt ? NULL : error);
        EXPECT(!ok ||
               (!prepared.call.signal && prepared.trips[RUN_LONG] > prepared.trips[RUN_SHORT]));
        rehearsal_release(rehearsal, &prepared);
    }
    block_free(&block);
    return ok;
}

static void prepare_all(struct rehearsal *rehearsal, const struct observation *observations,
                        size_t count)
{
    probed_error error;

    for (const struct observation *each = observations; each < observations + count; each++) {
        if (prepare(rehearsal, each->code, each->size, &error))
            continue;
        printf("%s: ", error.message);
        observation_write(stdout, each);
    }
}

/* Of a chip that has every form. */
static struct form_table *make_table(const struct isa_form *forms, size_t count)
{
    const struct cost costs[] = {{.kind = COST_RTHROUGHPUT, .value = 1000},
                                 {COST_USE, RESOURCE_ISSUE, .value = 250}};
    struct form_builder builder = {0};

    for (size_t i = 0; i < count; i++)
        form_builder_add(&builder, &(struct form_entry){.name = forms[i].name,
                                                        .costs = costs,
                                                        .cost_count = COUNT(costs)});

    struct form_table *table =
        form_builder_freeze(&builder, &(struct form_table_info){.arch = PROBED_ARCH}, NULL);
    EXPECT(table);
    form_builder_free(&builder);
    return table;
}

static void check_fillers(const struct form_table *table)
{
    static const struct {
        const char *narrow[2], *wide, *beside, *rival;
    } rows[] = {
#define RESOURCE(id, name, description, work, x86, aarch64) {.narrow = x86 aarch64},
#include "lib/table/resources.def"
    };
    struct form_entry entry;

    for (size_t row = 0; row < COUNT(rows); row++) {
        const char *names[] = {rows[row].narrow[0], rows[row].narrow[1], rows[row].wide,
                               rows[row].beside, rows[row].rival};

        for (size_t i = 0; i < COUNT(names); i++)
            if (names[i] && !form_table_find(table, names[i], &entry))
                printf("no form is named %s\n", names[i]);
    }
}

static const struct words *words_of(const struct style *style, enum role role)
{
    return (const struct words *[]){style->operations, style->loads, style->stores,
                                    style->copies}[role];
}

/* Styles share lists, and one of them must be able to draw each alternative. */
static void check_words(const struct catalogue *catalogue, const struct words *list, enum role role,
                        bool is_for_all)
{
    static struct choices choices;
    char start[FORM_SIZE];

    for (const struct words *words = list; words->weight; words++) {
        for (const char *at = words->starts; *at; at += *at == '|') {
            int length = (int)strcspn(at, "|");

            text_format(start, sizeof start, "%.*s", length, at);
            choices.count = 0;
            for (const struct style *style = styles; style->weight && !choices.count; style++)
                if (is_for_all ? style == styles : words_of(style, role) == list)
                    choices_find(&choices, catalogue, style,
                                 (const struct words[]){{1, start}, {0, NULL}}, role);
            if (!choices.count)
                printf("no usable form starts with \"%s\"\n", start);
            at += length;
        }
    }
}

static void check_vocabulary(const struct catalogue *catalogue)
{
    check_words(catalogue, straight_operations, ROLE_OPERATION, true);
    check_words(catalogue, loop_compares, ROLE_OPERATION, true);
    check_words(catalogue, loop_advances, ROLE_OPERATION, true);
    for (const struct style *style = styles; style->weight; style++)
        for (enum role role = 0; role < ROLE_COUNT; role++)
            if (style == styles || words_of(style, role) != words_of(style - 1, role))
                check_words(catalogue, words_of(style, role), role, false);
}

/* What is emitted for a load of 8 bytes must have the address that a loop asked for. */
static void check_addresses(const struct catalogue *catalogue)
{
    static const struct address addresses[] = {{3, REGISTERS_MAX, 0, 1024},
                                               {3, REGISTERS_MAX, 0, -16},
                                               {3, REGISTERS_MAX, 0, 3},
                                               {3, 6, 1, 0},
                                               {3, 6, 8, 0}};
    static struct choices loads;

    choices_find(&loads, catalogue, styles, styles->loads, ROLE_LOAD);
    for (const struct address *each = addresses; each < addresses + COUNT(addresses); each++) {
        uint8_t bytes[LOOP_BYTES_MAX];
        struct code code = {.bytes = bytes, .capacity = sizeof bytes};
        struct instruction load;

        isa_emit(
            &(struct assembly){.code = &code, .form = loads.each->forms[true][0], .address = each},
            (uint8_t[OPERANDS_MAX]){0}, 0);
        EXPECT(!code.failed && isa_decode(bytes, code.size, &load));

        const struct operand *index = instruction_operand(&load, PLACE_INDEX);
        EXPECT(instruction_operand(&load, PLACE_ADDRESS)->number == each->base &&
               load.displacement == each->displacement);
        EXPECT(index ? index->number == each->index && load.scale == each->scale
                     : each->index == REGISTERS_MAX);
    }
}

static void check_blocks(const struct catalogue *catalogue, char **blocks)
{
    static struct rehearsal rehearsal;
    static uint8_t bytes[LOOPS * LOOP_BYTES_MAX];
    static struct observation trials[TRIALS_MAX];
    static struct observation loops[LOOPS];
    static struct tick tick;
    size_t trial_count = plan_trials(catalogue->table, trials);
    probed_error error;
    size_t size;

    tick_init(&tick, counter_hardware());
    rehearsal.tick = &tick;
    EXPECT(guard_start(NULL) && pages_start(&rehearsal.pages, NULL));
    EXPECT(trial_count > 0 && plan_loops(catalogue, bytes, loops, LOOPS) == LOOPS);
    prepare_all(&rehearsal, trials, trial_count);
    prepare_all(&rehearsal, loops, LOOPS);
    for (; *blocks; blocks++) {
        EXPECT(hex_parse(*blocks, strlen(*blocks), bytes, BLOCK_BYTES_MAX, &size, NULL));
        puts(prepare(&rehearsal, bytes, size, &error) ? "ok" : error.message);
    }
}

int main(int argc, char **argv)
{
    size_t count;
    struct isa_form *forms = isa_list(&count);
    struct form_table *table = make_table(forms, count);
    struct catalogue catalogue = {forms, count, table};

    check_fillers(table);
    check_vocabulary(&catalogue);
    check_addresses(&catalogue);
    if (argc > 1)
        check_blocks(&catalogue, argv + 1);
    free(table);
    free(forms);
    return EXIT_SUCCESS;
}
