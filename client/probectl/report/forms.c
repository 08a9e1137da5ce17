/* The instruction table: a row for each form, which forms.js lets people search and sort. */
#include "client/probectl/form_text.h"
#include "client/probectl/report/sections.h"

extern const char embedded_forms_js[];

/* A browser takes seconds to lay out ten thousand rows. */
enum { ROWS_SHOWN = 200 };

static void add_cost(struct page *page, const struct cost *cost)
{
    if (cost)
        page_add(page, "<td title=\"± %s\">%s", format("%.2g", cost_cycles(cost->error)).chars,
                 format_cost(cost).chars);
    else
        page_add(page, "<td>–");
}

void report_forms(struct page *page, const struct form_table *forms)
{
    static const char *const headings[] = {"Form",        "Latency",   "From address",
                                           "Rthroughput", "Extension", "Notes"};
    struct form_entry entry;
    size_t rows = 0;

    page_open_card(page, "wide forms", "Every instruction form", NULL);
    if (!forms) {
        page_add(page, "<p>There is no instruction table. A daemon measures one unless --probes "
                       "leaves it out, and \"probectl save\" saves it beside the profile.</p>\n");
        page_close_card(page);
        return;
    }
    page_add(page,
             "<p>In cycles. Latency is that of the slowest path from a register to the result. "
             "Click a heading to sort by it.</p>\n"
             "<p><input type=\"search\" id=\"form-search\" aria-label=\"Search the forms\" "
             "placeholder=\"Search, as in: vperm zmm, or vp*q\"> <output "
             "id=\"form-count\"></output></p>\n"
             "<div class=\"scroll tall\"><table id=\"forms\" data-shown=\"%zu\"><thead><tr>",
             (size_t)ROWS_SHOWN);
    for (size_t i = 0; i < COUNT(headings); i++)
        page_add(page, "<th scope=\"col\"><button>%s</button></th>", headings[i]);
    page_add(page, "</tr></thead><tbody>\n");
    for (size_t i = 0; form_table_at(forms, i, &entry); i++) {
        if (entry.cost_count == 0) {
            page_add(page,
                     "<tr class=\"faint\" hidden><td>%s<td>–<td>–<td>–<td>%s<td>no cost: %s</tr>\n",
                     entry.name, entry.extension, entry.message);
            continue;
        }
        page_add(page, "<tr%s><td>%s", rows++ < ROWS_SHOWN ? "" : " hidden", entry.name);
        add_cost(page, form_cost(&entry, COST_LATENCY));
        add_cost(page, form_load_latency(&entry));
        add_cost(page, form_cost(&entry, COST_RTHROUGHPUT));
        page_add(page, "<td>%s<td>%s</tr>\n", entry.extension, form_notes(&entry).chars);
    }
    page_add(page, "</tbody></table></div>\n<p><button id=\"form-more\" hidden>Show "
                   "more</button></p>\n<script>\n");
    write_raw(&page->html, embedded_forms_js, strlen(embedded_forms_js));
    page_add(page, "</script>\n");
    page_close_card(page);
}
