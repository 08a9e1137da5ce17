#include "lib/profile/draft.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

/* Every kind of entry starts with its key, so one list serves all three. */
static char *list_at(const struct list *list, size_t item_size, size_t index)
{
    return (char *)list->items + index * item_size;
}

/* The index of the first item that is not below the key. */
static size_t list_position(const struct list *list, size_t item_size, const char *key)
{
    size_t low = 0;
    size_t high = list->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(list_at(list, item_size, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void *list_find(const struct list *list, size_t item_size, const char *key)
{
    size_t index = list_position(list, item_size, key);

    if (index == list->count || !text_equal(list_at(list, item_size, index), key))
        return NULL;
    return list_at(list, item_size, index);
}

static bool list_put(struct list *list, size_t item_size, const void *item)
{
    size_t index = list_position(list, item_size, item);

    if (index == list->count || !text_equal(list_at(list, item_size, index), item)) {
        if (list->count == list->capacity) {
            size_t capacity = size_max(16, 2 * list->capacity);
            void *items = realloc(list->items, capacity * item_size);

            if (!items)
                return false;
            list->items = items;
            list->capacity = capacity;
        }
        memmove(list_at(list, item_size, index + 1), list_at(list, item_size, index),
                (list->count++ - index) * item_size);
    }
    memmove(list_at(list, item_size, index), item, item_size);
    return true;
}

static void list_sweep(struct list *list, size_t item_size)
{
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++)
        if (*list_at(list, item_size, i))
            memmove(list_at(list, item_size, kept++), list_at(list, item_size, i), item_size);
    list->count = kept;
}

void draft_free(struct draft *draft)
{
    free(draft->figures.items);
    free(draft->gaps.items);
    free(draft->notes.items);
    *draft = (struct draft){0};
}

void draft_add_all(struct draft *draft, const struct draft *source)
{
    FIGURES_EACH(figure, source)
        draft_put_figure(draft, figure);
    GAPS_EACH(gap, source)
        draft_put_gap(draft, gap);
    NOTES_EACH(note, source)
        draft_put_note(draft, note);
    draft->out_of_memory |= source->out_of_memory;
}

void draft_put_figure(struct draft *draft, const struct figure *figure)
{
    draft->out_of_memory |= !list_put(&draft->figures, sizeof *figure, figure);
}

void draft_put_gap(struct draft *draft, const struct gap *gap)
{
    struct gap clean = *gap;

    text_clean(clean.message, sizeof clean.message, gap->message, strlen(gap->message));
    draft->out_of_memory |= !list_put(&draft->gaps, sizeof clean, &clean);
}

void draft_put_note(struct draft *draft, const struct note *note)
{
    struct note clean = *note;

    text_clean(clean.text, sizeof clean.text, note->text, strlen(note->text));
    draft->out_of_memory |= !list_put(&draft->notes, sizeof clean, &clean);
}

struct figure *draft_figure(const struct draft *draft, const char *key)
{
    return list_find(&draft->figures, sizeof(struct figure), key);
}

struct note *draft_note(const struct draft *draft, const char *key)
{
    return list_find(&draft->notes, sizeof(struct note), key);
}

const char *draft_device_text(const struct draft *draft, const char *key, const char *name)
{
    char path[KEY_SIZE];

    key_device(key, path);
    text_append(path, sizeof path, ".%s", name);
    const struct note *note = draft_note(draft, path);
    return note ? note->text : "";
}

struct figure *draft_find(const struct draft *draft, const char *key_format, ...)
{
    char key[KEY_SIZE];
    va_list args;

    va_start(args, key_format);
    vsnprintf(key, sizeof key, key_format, args);
    va_end(args);
    return draft_figure(draft, key);
}

struct gap *draft_gap_for(const struct draft *draft, const char *key)
{
    struct gap *longest = NULL;

    /* A prefix sorts before its extensions, so the last match is the longest. */
    GAPS_EACH(gap, draft)
        if (key_has_prefix(key, gap->key))
            longest = gap;
    return longest;
}

void draft_sweep(struct draft *draft)
{
    list_sweep(&draft->figures, sizeof(struct figure));
    list_sweep(&draft->gaps, sizeof(struct gap));
    list_sweep(&draft->notes, sizeof(struct note));
}
