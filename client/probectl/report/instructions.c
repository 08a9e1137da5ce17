/* The instruction table: an operation to a row, and a type to a column. */
#include "client/probectl/report/sections.h"
#include "lib/base/text.h"

enum { TYPES_MAX = 32 }; /* an ISA with three vector widths has about twenty */

struct figure_name {
    char operation[KEY_SIZE], type[KEY_SIZE];
};

struct columns {
    bool vector;
    char types[TYPES_MAX][KEY_SIZE];
    size_t count;
};

/* From DEVICE.OPERATION.TYPE.latency or .rthroughput, if the type is of the columns' sort. */
static bool parse(const char *key, const char *device, const struct columns *columns,
                  struct figure_name *instruction)
{
    char *stem = instruction->operation;

    if (!key_has_prefix(key, device) || !(key_swap_ending(stem, key_rest(key), ".latency", "") ||
                                          key_swap_ending(stem, key_rest(key), ".rthroughput", "")))
        return false;

    char *dot = strchr(stem, '.');
    if (!dot)
        return false;
    *dot = '\0';
    text_copy(instruction->type, KEY_SIZE, dot + 1);
    return (strchr(instruction->type, 'x') != NULL) == columns->vector;
}

/* By element, and then by lanes as a number, so that f32x16 follows f32x8. */
static int by_type(const void *a, const void *b)
{
    int order = strncmp(a, b, size_min(strcspn(a, "x"), strcspn(b, "x")));

    if (order == 0 && strlen(a) != strlen(b))
        return strlen(a) < strlen(b) ? -1 : 1;
    return order ? order : strcmp(a, b);
}

static void find_columns(const struct page *page, const char *device, struct columns *columns)
{
    struct figure_name instruction;

    for (size_t i = 0; i < profile_count(page->profile) && columns->count < TYPES_MAX; i++) {
        size_t at = 0;

        if (!parse(profile_key(page->profile, i), device, columns, &instruction))
            continue;
        while (at < columns->count && !text_equal(columns->types[at], instruction.type))
            at++;
        if (at == columns->count)
            text_copy(columns->types[columns->count++], KEY_SIZE, instruction.type);
    }
    qsort(columns->types, columns->count, KEY_SIZE, by_type);
}

static void add_row(struct page *page, const char *device, const struct columns *columns,
                    const char *operation)
{
    page_add(page, "<tr><th scope=\"row\">%s</th>", operation);
    for (size_t i = 0; i < columns->count; i++) {
        struct text stem = format("%s.%s.%s", device, operation, columns->types[i]);
        probed_record latency = page_find(page, "%s.latency", stem.chars);
        probed_record rthroughput = page_find(page, "%s.rthroughput", stem.chars);

        page_add(page, "<td>");
        if (latency.key || rthroughput.key) {
            page_figure(page, latency, false);
            page_add(page, "<i> / </i>");
            page_figure(page, rthroughput, false);
        }
        page_add(page, "</td>");
    }
    page_add(page, "</tr>\n");
}

static void add_table(struct page *page, const char *device, const struct columns *columns)
{
    struct text headings = format("%s", columns->vector ? "Vector" : "Scalar");
    struct figure_name instruction;
    char last[KEY_SIZE] = "";

    if (columns->count == 0)
        return;
    for (size_t i = 0; i < columns->count; i++)
        text_append(headings.chars, sizeof headings.chars, "\t%s", columns->types[i]);
    page_open_table(page, "pairs", headings.chars);
    for (size_t i = 0; i < profile_count(page->profile); i++) {
        if (!parse(profile_key(page->profile, i), device, columns, &instruction) ||
            text_equal(instruction.operation, last))
            continue;
        text_copy(last, sizeof last, instruction.operation);
        add_row(page, device, columns, last);
    }
    page_close_table(page);
}

void report_instructions(struct page *page, const char *device)
{
    struct columns scalar = {.vector = false};
    struct columns vector = {.vector = true};

    find_columns(page, device, &scalar);
    find_columns(page, device, &vector);
    if (scalar.count + vector.count == 0)
        return;
    page_open_card(page, "wide instructions", "Instructions", device);
    page_add(page, "<p>Cycles for one step of a dependent chain / for each independent "
                   "instruction.</p>\n");
    add_table(page, device, &scalar);
    add_table(page, device, &vector);
    page_close_card(page);
}
