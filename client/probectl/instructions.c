/* `probectl instructions`: the forms that match, as a table, as JSON or as CSV. */
#include "client/probectl/command.h"
#include "client/probectl/csv.h"
#include "client/probectl/form_text.h"
#include "client/probectl/grid.h"
#include "lib/base/text.h"
#include "proto/form_answers.h"

struct query {
    const struct form_table *table;
    struct form_pattern patterns[INSTRUCTIONS_PATTERNS_MAX];
    struct form_selection selection;
};

static bool add_pattern(struct query *query, const char *text, probed_error *error)
{
    struct form_pattern *pattern = &query->patterns[query->selection.pattern_count];

    if (!form_pattern_parse(pattern, text, error) ||
        !answer_check_pattern(query->table, pattern, text, error))
        return false;
    query->selection.pattern_count++;
    return true;
}

/* An unquoted name arrives as several words. Failing that, each word is a pattern. */
static bool parse_patterns(const struct invocation *invocation, struct query *query,
                           probed_error *error)
{
    struct text joined = {""};

    for (size_t i = 0; i < invocation->word_count; i++)
        text_append(joined.chars, sizeof joined.chars, "%s%s", i ? " " : "", invocation->words[i]);
    if (invocation->word_count == 0 || add_pattern(query, joined.chars, error))
        return true;
    for (size_t i = 0; i < invocation->word_count; i++)
        if (i == COUNT(query->patterns) || !add_pattern(query, invocation->words[i], NULL))
            return false;
    return true;
}

/* Steps `index` past the next entry that is selected. */
static bool next_entry(const struct query *query, size_t *index, struct form_entry *entry)
{
    while (form_table_at(query->table, (*index)++, entry))
        if (form_selection_has(&query->selection, entry->name))
            return true;
    return false;
}

static void print_csv_cost(const struct cost *cost)
{
    if (cost)
        printf(",%.15g,%.15g", cost_cycles(cost->value), cost_cycles(cost->error));
    else
        fputs(",,", stdout);
}

static void print_csv_row(const struct form_entry *entry)
{
    const bool flags[] = {form_is_noisy(entry), form_is_eliminated(entry),
                          form_cost(entry, COST_IDIOM_RTHROUGHPUT), form_depends_on_data(entry)};
    const char *separator = "";

    csv_put_text(stdout, format_name(entry->name).chars);
    putchar(',');
    csv_put_text(stdout, format_name(entry->extension).chars);
    print_csv_cost(form_cost(entry, COST_LATENCY));
    print_csv_cost(form_cost(entry, COST_RTHROUGHPUT));
    for (size_t i = 0; i < COUNT(flags); i++)
        fputs(flags[i] ? ",true" : ",false", stdout);
    putchar(',');
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++) {
        if (cost->kind == COST_PATH) {
            printf("%s%s>%s:%.15g", separator, place_names[cost->from], place_names[cost->to],
                   cost_cycles(cost->value));
            separator = " ";
        }
    }
    fputs("\r\n", stdout);
}

static void print_csv(const struct query *query)
{
    struct form_entry entry;

    fputs("form,extension,latency,latency_error,rthroughput,rthroughput_error,noisy,eliminated,"
          "breaks_dependency,data_dependent,paths\r\n",
          stdout);
    for (size_t i = 0; next_entry(query, &i, &entry);)
        if (entry.cost_count > 0)
            print_csv_row(&entry);
}

static bool print_details(const struct form_entry *entry, probed_error *error)
{
    struct grid grid = {.alignment = "lrr"};
    char label[COST_LABEL_SIZE];

    putchar('\n');
    grid_add_heading(&grid, "cost\tcycles\terror");
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++) {
        cost_label(cost, label);
        grid_add(&grid, format("%s", label));
        grid_add(&grid, format_cost(cost));
        grid_add(&grid, format("%.2g", cost_cycles(cost->error)));
    }
    return grid_print(&grid, error);
}

static void add_row(struct grid *grid, const struct form_entry *entry)
{
    grid_add(grid, format_name(entry->name));
    grid_add(grid, format_cost(form_cost(entry, COST_LATENCY)));
    grid_add(grid, format_cost(form_load_latency(entry)));
    grid_add(grid, format_cost(form_cost(entry, COST_RTHROUGHPUT)));
    grid_add(grid, format_name(entry->extension));
    grid_add(grid, form_notes(entry));
}

static bool print_table(const struct query *query, probed_error *error)
{
    struct grid grid = {.alignment = "lrrrll"};
    struct form_entry entry;
    struct form_entry last = {0};
    size_t absent = 0;

    grid_add_heading(&grid, "form\tlatency\tfrom address\trthroughput\textension");
    for (size_t i = 0; next_entry(query, &i, &entry);) {
        absent += entry.cost_count == 0;
        if (entry.cost_count > 0) {
            add_row(&grid, &entry);
            last = entry;
        }
    }

    size_t rows = grid_rows(&grid) - 1;
    if (!grid_print(&grid, error) || (rows == 1 && !print_details(&last, error)))
        return false;
    if (absent > 0)
        printf("\n%zu more %s no cost; name one, or pass --json, for the reason.\n", absent,
               absent == 1 ? "form has" : "forms have");
    return true;
}

static bool check_any_has_costs(const struct query *query, probed_error *error)
{
    struct form_entry entry;
    const char *first = NULL;

    for (size_t i = 0; next_entry(query, &i, &entry);) {
        if (entry.cost_count > 0)
            return true;
        first = first ? first : entry.name;
    }
    form_table_explain(query->table, first ? first : "", error);
    return false;
}

bool command_instructions(struct invocation *invocation, probed_error *error)
{
    const char *const *flags = invocation->flags;
    struct query query = {.selection.patterns = query.patterns};
    struct writer json = {0};

    if (flags[FLAG_JSON] && flags[FLAG_CSV])
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "give --json or --csv, not both");
    if (!(query.table = source_forms(&invocation->source, error)) ||
        !parse_patterns(invocation, &query, error))
        return false;
    if (flags[FLAG_JSON]) {
        codec_write_forms(&json, query.table, &query.selection);
        return command_print_json(&json, error);
    }
    if (!check_any_has_costs(&query, error))
        return false;
    if (!form_table_info(query.table)->settled)
        fputs("probectl: warning: the table is not settled, and costs marked ~ may yet change; "
              "--settled waits for that\n",
              stderr);
    if (!flags[FLAG_CSV])
        return print_table(&query, error);
    print_csv(&query);
    return true;
}
