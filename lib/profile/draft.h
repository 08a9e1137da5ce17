/*
 * A profile while it can still change: a worker's report, the daemon's state, or a profile
 * being decoded. profile.h has the frozen form.
 *
 * A draft is three lists sorted by key. A zeroed draft is empty. A failed allocation is remembered
 * in `out_of_memory`, so that callers check once, at the end.
 */
#pragma once

#include "lib/base/key.h"
#include "lib/base/words.h"

enum { UNIT_SIZE = 16, MESSAGE_SIZE = 200 };

struct figure {
    char key[KEY_SIZE];
    double value;
    double error;
    double measured_at;
    char unit[UNIT_SIZE];
    enum origin origin;
    enum thermal_state thermal_state;
    bool stable;
    bool noisy;
    enum group group;
    unsigned disagreeing_runs; /* clean runs in a row against a stable value; or see rates.h */
};

/* Why the figures under a key prefix are absent or were not renewed. */
struct gap {
    char key[KEY_SIZE];
    enum gap_code code;
    enum group group;
    char message[MESSAGE_SIZE];
};

/* Descriptive text, under a key such as "machine.os" or "gpu:1.name". */
struct note {
    char key[KEY_SIZE];
    enum group group;
    char text[MESSAGE_SIZE];
};

struct list {
    void *items;
    size_t count;
    size_t capacity;
};

struct draft {
    struct list figures, gaps, notes;
    bool out_of_memory;
};

/* The body must not add to the list or remove from it. */
#define LIST_EACH(type, item, list)                                                         \
    for (type *item = (list).items; (item) && (item) < (type *)(list).items + (list).count; \
         (item)++)
#define FIGURES_EACH(item, draft) LIST_EACH(struct figure, item, (draft)->figures)
#define GAPS_EACH(item, draft) LIST_EACH(struct gap, item, (draft)->gaps)
#define NOTES_EACH(item, draft) LIST_EACH(struct note, item, (draft)->notes)

void draft_free(struct draft *draft);

/* Adds everything in source, replacing entries with the same key. */
void draft_add_all(struct draft *draft, const struct draft *source);

/* These replace an entry with the same key, and invalidate pointers into that list. */
void draft_put_figure(struct draft *draft, const struct figure *figure);
void draft_put_gap(struct draft *draft, const struct gap *gap);
void draft_put_note(struct draft *draft, const struct note *note);

struct figure *draft_figure(const struct draft *draft, const char *key);
struct note *draft_note(const struct draft *draft, const char *key);

/* A description of the key's device, such as its "name"; or "". */
const char *draft_device_text(const struct draft *draft, const char *key, const char *name);

/* The figure named by a format, for keys that are built from parts. */
PRINTF(2, 3) struct figure *draft_find(const struct draft *draft, const char *key_format, ...);

/* The gap with the longest whole-segment prefix of the key. */
struct gap *draft_gap_for(const struct draft *draft, const char *key);

/* Removal is two steps, so that it can happen in a loop: mark, then sweep before a lookup. */
#define DRAFT_MARK(entry) ((entry)->key[0] = '\0')
void draft_sweep(struct draft *draft);
