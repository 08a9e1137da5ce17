/* The parts of the report that are lists of figures or of reasons. */
#include "client/probectl/report/sections.h"
#include "lib/base/text.h"
#include "lib/profile/metric.h"

static const char *const matrix_units[][2] = {
    {"apple_amx", "Apple AMX"}, {"intel_amx", "Intel AMX"}, {"sme", "Arm SME"}};
static const char *const matrix_columns[] = {"peak", "peak_all", "accumulators", "threads"};

static const struct {
    const char *headings, *glob;
} gpu_tables[] = {
    {"Peak\tRate", "*.peak"},
    {"Traffic\tRate", "*.bandwidth"},
    {"Latency\tTime", "*.latency_ns"},
    {"Kernel\tRate", "*.rate"},
};

static const char *describe(const char *key)
{
    const struct metric *metric = metric_find(key);

    return metric ? metric->description : "";
}

static void add_cell(struct page *page, probed_record record)
{
    page_add(page, "<td>");
    page_figure(page, record, true);
    page_add(page, "</td>");
}

/* A table of the figures that match, each named by its key less the first and last segments. */
static void add_list(struct page *page, const char *headings, const char *glob)
{
    if (!page_has_key(page, glob))
        return;
    page_open_table(page, "list", headings);
    for (size_t i = 0; i < profile_count(page->profile); i++) {
        probed_record record = profile_record(page->profile, i);
        const char *name = key_rest(record.key);

        if (!key_matches(record.key, glob))
            continue;
        page_add(page, "<tr><th scope=\"row\">%s</th>",
                 format("%.*s", (int)(strrchr(name, '.') - name), name).chars);
        add_cell(page, record);
        page_add(page, "</tr>\n");
    }
    page_close_table(page);
}

void report_advice(struct page *page, const char *device)
{
    struct text glob = format("%s.*", device);

    if (!page_has_key(page, glob.chars))
        return;
    page_open_card(page, "advice", "Advice for code generators", NULL);
    page_add(page, "<ul>");
    for (size_t i = 0; i < profile_count(page->profile); i++) {
        probed_record record = profile_record(page->profile, i);

        if (!key_matches(record.key, glob.chars))
            continue;
        page_add(page, "<li><code>%s</code> <b>", key_rest(record.key));
        page_figure(page, record, true);
        page_add(page, "</b> <small>%s%s</small></li>\n", describe(record.key),
                 record.stable ? "" : " (live)");
    }
    page_add(page, "</ul>");
    page_close_card(page);
}

void report_gpu_rates(struct page *page, const char *device)
{
    static const char *const notes[] = {"kind", "api", "driver", "bus"};

    if (!page_has_key(page, format("%s.*", device).chars))
        return;
    page_open_card(page, "gpu", "GPU rates", device);
    page_add(page, "<ul class=\"facts\">");
    for (size_t i = 0; i < COUNT(notes); i++)
        if (*page_note(page, device, notes[i]))
            page_add(page, "<li>%s</li>", page_note(page, device, notes[i]));
    page_add(page, "</ul>\n<div class=\"columns\">");
    for (size_t i = 0; i < COUNT(gpu_tables); i++)
        add_list(page, gpu_tables[i].headings, format("%s.%s", device, gpu_tables[i].glob).chars);
    page_add(page, "</div>");
    page_close_card(page);
}

static void add_matrix_rows(struct page *page, const char *unit)
{
    char stem[KEY_SIZE];

    for (size_t i = 0; i < profile_count(page->profile); i++) {
        const char *key = profile_key(page->profile, i);

        if (!key_swap_ending(stem, key, ".peak", "") || !text_starts(stem, unit))
            continue;
        page_add(page, "<tr><th scope=\"row\">%s</th>", stem + strlen(unit));
        for (size_t column = 0; column < COUNT(matrix_columns); column++)
            add_cell(page, page_find(page, "%s.%s", stem, matrix_columns[column]));
        page_add(page, "</tr>\n");
    }
}

void report_matrix_rates(struct page *page, const char *device)
{
    for (size_t i = 0; i < COUNT(matrix_units); i++) {
        struct text unit = format("%s.%s.", device, matrix_units[i][0]);

        if (!page_has_key(page, format("%s*.peak", unit.chars).chars))
            continue;
        page_open_card(page, "wide matrix", format("Matrix unit: %s", matrix_units[i][1]).chars,
                       device);
        page_open_table(page, "", "Input and sum\tOne core\tAll cores\tAccumulators\tThreads");
        add_matrix_rows(page, unit.chars);
        page_close_table(page);
        page_close_card(page);
    }
}

void report_unavailable(struct page *page)
{
    struct profile_gap gap, next;

    if (!profile_gap(page->profile, 0, &gap))
        return;
    page_open_card(page, "wide unavailable", "Unavailable, and why", NULL);
    page_add(page, "<ul><li><span>");
    for (size_t i = 0; profile_gap(page->profile, i, &gap); i++) {
        bool is_last = !profile_gap(page->profile, i + 1, &next);

        page_add(page, "<code>%s</code> ", gap.prefix);
        if (!is_last && next.code == gap.code && text_equal(next.message, gap.message))
            continue;
        page_add(page, "</span><span><b>%s:</b> %s</span></li>\n", gap_names[gap.code],
                 gap.message);
        if (!is_last)
            page_add(page, "<li><span>");
    }
    page_add(page, "</ul>");
    page_close_card(page);
}

void report_every_figure(struct page *page)
{
    page_add(page, "<details class=\"wide\"><summary>Every figure (%zu)</summary>\n",
             profile_count(page->profile));
    page_open_table(page, "prose", "Key\tValue\tError\tKind\tMeaning");
    for (size_t i = 0; i < profile_count(page->profile); i++) {
        probed_record record = profile_record(page->profile, i);

        page_add(page, "<tr><td><code>%s</code></td>", record.key);
        add_cell(page, record);
        page_add(page, "<td>%s</td><td>%s, %s</td><td>%s</td></tr>\n",
                 record.error > 0 ? format("± %.2g", record.error).chars : "",
                 record.stable ? "stable" : "live", record.origin, describe(record.key));
    }
    page_close_table(page);
    page_add(page, "</details>\n");
}
