/*
 * replay-model TABLE OBSERVATIONS OUTPUT
 *
 * Learns a model again from what `probed --record` saved, with today's learner. Only the costs of
 * the forms are taken from the table.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/base/hex.h"
#include "lib/base/text.h"
#include "lib/learn/learn.h"
#include "proto/form_file.h"
#include "tests/tools/expect.h"

enum { FIELDS = 8, OBSERVATIONS_BYTES_MAX = 64 << 20 };

struct replay {
    struct form_builder builder;
    struct form_table_info info;
    struct form_table *table;
    struct rates rates;
    struct model fresh;
};

static void freeze(struct replay *replay)
{
    free(replay->table);
    EXPECT((replay->table = form_builder_freeze(&replay->builder, &replay->info, NULL)));
}

static void start(struct replay *replay, const struct form_table *table)
{
    struct cost costs[COSTS_MAX];
    struct form_entry entry;

    replay->info = *form_table_info(table);
    replay->info.model = (struct model){.measured_at = replay->info.model.measured_at};
    for (size_t i = 0; form_table_at(table, i, &entry); i++) {
        size_t count = 0;

        for (size_t each = 0; each < entry.cost_count; each++)
            if (entry.costs[each].kind != COST_USE)
                costs[count++] = entry.costs[each];
        entry.costs = costs;
        entry.cost_count = count;
        form_builder_add(&replay->builder, &entry);
    }
    freeze(replay);
}

/* The code takes the place of its digits. False for a resource that no longer exists. */
static bool parse(char *line, struct observation *observation)
{
    char *fields[FIELDS];
    size_t size = 0;

    for (size_t i = 0; i < FIELDS; i++)
        EXPECT((fields[i] = strsep(&line, i + 1 < FIELDS ? "," : "")));
    fields[7][strlen(fields[7]) - 1] = '\0';

    int kind = text_index(fields[0], experiment_names, EXPERIMENT_KIND_COUNT);
    int state = text_index(fields[1], observed_names, OBSERVED_COUNT);
    int resource = *fields[3] ? text_index(fields[3], resource_names, RESOURCE_COUNT) : 0;
    EXPECT(kind >= 0 && state >= 0);
    EXPECT(!*fields[6] ||
           hex_parse(fields[6], strlen(fields[6]), (uint8_t *)fields[6], UINT16_MAX, &size, NULL));
    *observation = (struct observation){.name = fields[7] + 1,
                                        .code = (uint8_t *)fields[6],
                                        .cycles = strtof(fields[2], NULL),
                                        .size = (uint16_t)size,
                                        .kind = (uint8_t)kind,
                                        .state = (uint8_t)state,
                                        .resource = (uint8_t)resource,
                                        .width = text_equal(fields[4], "wide"),
                                        .filler_count = (uint8_t)strtoul(fields[5], NULL, 10)};
    return resource >= 0;
}

static bool belong_together(const struct observation *first, const struct observation *next)
{
    if (first->kind == EXPERIMENT_MIX)
        return next->kind == EXPERIMENT_MIX && text_equal(first->name, next->name);
    return next->kind == first->kind ||
           (first->kind == EXPERIMENT_TRIAL && next->kind == EXPERIMENT_BASELINE);
}

static void learn_form(struct replay *replay, const char *name, const struct observation *mixes,
                       size_t count)
{
    struct cost costs[COSTS_MAX];
    struct form_entry entry;

    if (form_table_find(replay->table, name, &entry) && entry.cost_count > 0 &&
        learn_uses(mixes, count, &replay->rates, &replay->info.model, &entry, costs))
        form_builder_add(&replay->builder, &entry);
}

/* A branch has no mixes. */
static void finish_forms(struct replay *replay)
{
    struct form_entry entry;

    freeze(replay);
    for (size_t i = 0; form_table_at(replay->table, i, &entry); i++)
        if (!form_is_modelled(&entry))
            learn_form(replay, entry.name, &(struct observation){0}, 0);
    freeze(replay);
}

static void learn(struct replay *replay, const struct observation *first, size_t count)
{
    if (first->kind == EXPERIMENT_FILLER) {
        learn_rates(first, count, replay->table, &replay->rates, &replay->fresh);
    } else if (first->kind == EXPERIMENT_MIX) {
        learn_form(replay, first->name, first, count);
    } else if (first->kind == EXPERIMENT_LOOP) {
        finish_forms(replay);
        EXPECT(learn_correction(first, count, replay->table, &replay->info.model) !=
               VERDICT_NO_MEMORY);
    } else if (learn_parameters(first, count, &replay->fresh)) {
        learn_update(&replay->info.model, &replay->fresh);
    }
}

int main(int argc, char **argv)
{
    static struct replay replay;
    struct file_content content;
    struct form_file file;
    size_t count = 0;

    EXPECT(argc == 4 && form_file_read(argv[1], &file, NULL) &&
           file_read(argv[2], OBSERVATIONS_BYTES_MAX, &content, NULL));
    start(&replay, file.table);
    form_file_close(&file);

    struct observation *all = calloc(content.size / FIELDS, sizeof *all);
    char *rest = content.data;
    EXPECT(all && text_starts(rest, OBSERVATIONS_HEADER));
    rest += strlen(OBSERVATIONS_HEADER);
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        count += parse(line, &all[count]);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && belong_together(&all[first], &all[next]))
            next++;
        learn(&replay, &all[first], next - first);
    }
    finish_forms(&replay);
    EXPECT(model_is_current(&replay.info.model) && form_file_write(argv[3], replay.table, NULL));
    form_builder_free(&replay.builder);
    free(replay.table);
    free(content.data);
    free(all);
    return EXIT_SUCCESS;
}
