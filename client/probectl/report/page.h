/* An HTML page being written. All text goes through page_add(), so none can become markup. */
#pragma once

#include "client/probectl/format.h"
#include "lib/profile/profile.h"
#include "proto/writer.h"

struct page {
    const struct profile *profile;
    struct writer html;
};

/* Escapes what %s brings. The only other conversions are %zu and, for coordinates, %.1f. */
PRINTF(2, 3) void page_add(struct page *page, const char *markup, ...);

/* The figure under a key that is built from parts. If there is none, its `key` is NULL. */
PRINTF(2, 3) probed_record page_find(const struct page *page, const char *key_format, ...);

/* A figure as plain text, with a ~ if it is noisy. A unit of "" gives the bare number. */
struct text page_amount(probed_record record, const char *unit);

/* The same as markup, with its key and error as a tooltip; a dash if it is absent. */
void page_figure(struct page *page, probed_record record, bool with_unit);

/* The description of a device, such as its "name", or "". */
const char *page_note(const struct page *page, const char *device, const char *field);

bool page_has_key(const struct page *page, const char *glob);

/* A card is a section with a heading. `device`, which may be NULL, is named where that matters. */
void page_open_card(struct page *page, const char *classes, const char *title, const char *device);
void page_close_card(struct page *page);

/* `headings` has a tab between cells. A table too wide for the screen scrolls by itself. */
void page_open_table(struct page *page, const char *classes, const char *headings);
void page_close_table(struct page *page);
