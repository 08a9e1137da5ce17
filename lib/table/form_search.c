#include "lib/table/form_search.h"

#include <ctype.h>

#include "lib/base/key.h"
#include "lib/base/text.h"
#include "lib/table/image.h"

enum { NEAREST_COUNT = 3 };

/* In lower case, with single spaces, and none beside a comma. False if it had to be cut. */
static bool tidy(char *out, size_t size, const char *text)
{
    size_t length = 0;

    for (bool spaced = false; *text && length + 2 < size; text++) {
        if (isspace((unsigned char)*text)) {
            spaced = true;
            continue;
        }
        if (spaced && length > 0 && out[length - 1] != ',' && *text != ',')
            out[length++] = ' ';
        out[length++] = (char)tolower((unsigned char)*text);
        spaced = false;
    }
    out[length] = '\0';
    return *text == '\0';
}

/* Past `{evex}`, `lock` and the like. */
static const char *skip_prefixes(const char *name)
{
    static const char *const prefixes[] = {"lock ", "rep ", "repe ", "repne "};
    const char *space = strchr(name, ' ');

    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (text_starts(name, prefixes[i]))
            return space + 1;
    return *name == '{' && space ? space + 1 : name;
}

static void copy_mnemonic(char out[FORM_SIZE], const char *name)
{
    name = skip_prefixes(name);
    text_copy(out, size_min(FORM_SIZE, strcspn(name, " ") + 1), name);
}

bool form_pattern_parse(struct form_pattern *pattern, const char *text, probed_error *error)
{
    pattern->kind = key_is_glob(text) ? MATCH_GLOB : MATCH_NAME;
    return tidy(pattern->text, sizeof pattern->text, text) ||
           FAIL(error, PROBED_ERROR_LIMIT, "a pattern has at most %zu characters",
                sizeof pattern->text - 2);
}

static bool equals_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += *a == ' ';
        b += *b == ' ';
        if (*a != *b || !*a)
            return *a == *b;
    }
}

bool form_pattern_matches(const struct form_pattern *pattern, const char *name)
{
    const char *mnemonic = skip_prefixes(name);
    size_t length = strcspn(mnemonic, " ");
    char text[FORM_SIZE + 2];

    if (pattern->kind == MATCH_NAME)
        return equals_but_for_spaces(pattern->text, name) ||
               (strncmp(pattern->text, mnemonic, length) == 0 && pattern->text[length] == '\0');
    tidy(text, sizeof text, name);
    return key_matches(text, pattern->text);
}

/* The closest few of the texts that were offered, in order. */
struct nearest {
    const char *names[NEAREST_COUNT];
    size_t distances[NEAREST_COUNT];
    size_t count;
};

static void offer(struct nearest *nearest, const char *name, size_t distance)
{
    size_t at = nearest->count;

    for (; at > 0 && nearest->distances[at - 1] > distance; at--) {
        if (at < NEAREST_COUNT) {
            nearest->names[at] = nearest->names[at - 1];
            nearest->distances[at] = nearest->distances[at - 1];
        }
    }
    if (at < NEAREST_COUNT) {
        nearest->names[at] = name;
        nearest->distances[at] = distance;
    }
    nearest->count = size_min(nearest->count + 1, NEAREST_COUNT);
}

/* The mnemonic counts for most, which also spares measuring the distance to nearly every name. */
static struct nearest find_nearest(const struct form_table *table, const char *typed)
{
    enum { MNEMONIC_WEIGHT = 8, MNEMONIC_DISTANCE_MAX = 3 };
    char wanted[FORM_SIZE];
    char last[FORM_SIZE] = "";
    char mnemonic[FORM_SIZE];
    struct nearest nearest = {0};
    struct form_entry entry;
    size_t distance = SIZE_MAX;

    copy_mnemonic(wanted, typed);
    size_t limit = size_min(MNEMONIC_DISTANCE_MAX, (strlen(wanted) + 1) / 2);
    for (size_t i = 0; form_table_at(table, i, &entry); i++) {
        copy_mnemonic(mnemonic, entry.name);
        if (!text_equal(mnemonic, last))
            distance = text_distance(wanted, mnemonic);
        text_copy(last, sizeof last, mnemonic);
        if (distance <= limit &&
            (nearest.count < NEAREST_COUNT ||
             distance * MNEMONIC_WEIGHT < nearest.distances[NEAREST_COUNT - 1]))
            offer(&nearest, entry.name,
                  distance * MNEMONIC_WEIGHT + text_distance(typed, entry.name));
    }
    return nearest;
}

void form_table_explain(const struct form_table *table, const char *name, probed_error *error)
{
    char shown[2 * FORM_SIZE];
    char typed[FORM_SIZE + 2];
    char hint[sizeof error->message] = "";
    struct form_entry entry;

    if (!error)
        return;
    text_clean(shown, FORM_SIZE, name, strlen(name));
    if (form_table_find(table, FORM_ANY, &entry) || form_table_find(table, name, &entry)) {
        text_clean(hint, sizeof hint, entry.message, strlen(entry.message));
        error_set(error,
                  entry.code == GAP_PENDING ? PROBED_ERROR_NOT_READY : PROBED_ERROR_UNAVAILABLE,
                  "\"%s\" has no cost (%s): %s", shown, gap_names[entry.code], hint);
        return;
    }
    if (table->count == 0) {
        error_set(error, PROBED_ERROR_NOT_READY, "no instruction has been measured yet");
        return;
    }
    tidy(typed, sizeof typed, shown);

    struct nearest nearest = key_is_glob(name) ? (struct nearest){0} : find_nearest(table, typed);
    for (size_t i = 0; i < nearest.count; i++) {
        text_clean(typed, sizeof typed, nearest.names[i], strlen(nearest.names[i]));
        text_append(hint, sizeof hint, "%s\"%s\"", i ? ", " : "; the nearest are ", typed);
    }
    error_set(error, PROBED_ERROR_UNKNOWN_KEY, "no form %s \"%s\"%s",
              key_is_glob(name) ? "matches" : "is named", shown, hint);
}
