#include "client/probectl/export/symbols.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

/* Only these, so that no key in a file can become a setting such as PROBED_RUN_DIR. */
static const char *const classes[] = {"advice", "cpu", "gpu", "machine", "mem"};

static bool is_exported(const char *key)
{
    for (size_t i = 0; i < COUNT(classes); i++)
        if (key_in_class(key, classes[i]))
            return *key_rest(key) != '\0';
    return false;
}

static struct symbol *add(struct symbol *next, struct symbol symbol)
{
    if (!is_exported(symbol.key))
        return next;
    text_format(symbol.name, sizeof symbol.name, "PROBED_%s", symbol.key);
    for (char *at = symbol.name; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
    *next = symbol;
    return next + 1;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

struct symbol *symbols_collect(const struct profile *profile, probed_error *error)
{
    struct profile_note note;
    size_t note_count = 0;

    while (profile_note(profile, note_count, &note))
        note_count++;

    struct symbol *symbols = calloc(profile_count(profile) + note_count + 1, sizeof *symbols);
    struct symbol *end = symbols;
    if (!symbols) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    for (size_t i = 0; i < profile_count(profile); i++)
        end = add(end, (struct symbol){.key = profile_key(profile, i),
                                       .record = profile_record(profile, i)});
    for (size_t i = 0; profile_note(profile, i, &note); i++)
        end = add(end, (struct symbol){.key = note.key, .text = note.text});
    qsort(symbols, (size_t)(end - symbols), sizeof *symbols, compare_names);

    for (const struct symbol *symbol = symbols; symbol < end; symbol++) {
        if (text_equal(symbol[0].name, symbol[1].name)) {
            error_set(error, PROBED_ERROR_DAMAGED, "the keys %s and %s would both be named %s",
                      symbol[0].key, symbol[1].key, symbol->name);
            free(symbols);
            return NULL;
        }
    }
    return symbols;
}
