#include "client/probectl/report/page.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>

#include "lib/base/text.h"

static void add_raw(struct page *page, const char *text)
{
    write_raw(&page->html, text, strlen(text));
}

static void add_escaped(struct page *page, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    struct text clean;

    text_clean(clean.chars, sizeof clean.chars, text, strlen(text));
    for (const char *at = clean.chars; *at; at++) {
        const char *found = strchr(special, *at);

        if (found)
            add_raw(page, entities[found - special]);
        else
            write_raw(&page->html, at, 1);
    }
}

void page_add(struct page *page, const char *markup, ...)
{
    va_list args;

    va_start(args, markup);
    for (const char *at; (at = strchr(markup, '%'));) {
        write_raw(&page->html, markup, (size_t)(at - markup));
        if (text_starts(at, "%s")) {
            add_escaped(page, va_arg(args, const char *));
        } else if (text_starts(at, "%zu")) {
            add_raw(page, format("%zu", va_arg(args, size_t)).chars);
        } else {
            assert(text_starts(at, "%.1f"));
            add_raw(page, format("%.1f", va_arg(args, double)).chars);
        }
        markup = strpbrk(at, "suf") + 1;
    }
    va_end(args);
    add_raw(page, markup);
}

probed_record page_find(const struct page *page, const char *key_format, ...)
{
    struct text key;
    va_list args;
    size_t index;

    va_start(args, key_format);
    vsnprintf(key.chars, sizeof key.chars, key_format, args);
    va_end(args);
    return profile_find(page->profile, key.chars, &index) ? profile_record(page->profile, index)
                                                          : (probed_record){.unit = ""};
}

struct text page_amount(probed_record record, const char *unit)
{
    if (!record.key || !isfinite(record.value))
        return format("–");
    return format("%s%s", record.noisy ? "~" : "",
                  (*unit ? format_amount(record.value, unit) : format_number(record.value)).chars);
}

void page_figure(struct page *page, probed_record record, bool with_unit)
{
    if (!record.key) {
        page_add(page, "<span class=\"faint\">–</span>");
        return;
    }
    page_add(page, "<span class=\"%s\" title=\"%s%s\">%s</span>", record.noisy ? "noisy" : "clean",
             record.key, record.error > 0 ? format(" ± %.2g", record.error).chars : "",
             page_amount(record, with_unit ? record.unit : "").chars);
}

const char *page_note(const struct page *page, const char *device, const char *field)
{
    return profile_text(page->profile, format("%s.%s", device, field).chars);
}

bool page_has_key(const struct page *page, const char *glob)
{
    for (size_t i = 0; i < profile_count(page->profile); i++)
        if (key_matches(profile_key(page->profile, i), glob))
            return true;
    return false;
}

static void name_device(struct page *page, const char *device)
{
    bool is_cpu = key_in_class(device, "cpu");
    const char *name = page_note(page, device, is_cpu ? "core_type" : "name");

    if (text_equal(device, "cpu") && !page_has_key(page, "cpu:*"))
        return;
    page_add(page, " <small>%s%s%s</small>", device, *name ? " · " : "", name);
    if (text_equal(page_note(page, device, "kind"), "software"))
        page_add(page, " <mark>software: runs on the CPU</mark>");
}

void page_open_card(struct page *page, const char *classes, const char *title, const char *device)
{
    page_add(page, "<section class=\"%s\"><h2>%s", classes, title);
    if (device)
        name_device(page, device);
    page_add(page, "</h2>\n");
}

void page_close_card(struct page *page)
{
    page_add(page, "</section>\n");
}

void page_open_table(struct page *page, const char *classes, const char *headings)
{
    page_add(page, "<div class=\"scroll\"><table class=\"%s\"><tr>", classes);
    while (*headings) {
        size_t length = strcspn(headings, "\t");

        page_add(page, "<th scope=\"col\">%s</th>", format("%.*s", (int)length, headings).chars);
        headings += length + (headings[length] != '\0');
    }
    page_add(page, "</tr>\n");
}

void page_close_table(struct page *page)
{
    page_add(page, "</table></div>\n");
}
