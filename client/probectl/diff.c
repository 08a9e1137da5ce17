/* What differs between two profiles: any stable value, and live ones beyond their error bounds. */
#include <inttypes.h>
#include <math.h>

#include "client/probectl/command.h"
#include "client/probectl/diff_forms.h"
#include "client/probectl/grid.h"
#include "proto/codec.h"

/* A record whose key is NULL is absent. */
struct difference {
    const char *key;
    probed_record a, b;
};

struct walk {
    const struct profile *a, *b;
    size_t in_a, in_b;
};

static probed_record peek(const struct profile *profile, size_t index)
{
    return profile && index < profile_count(profile) ? profile_record(profile, index)
                                                     : (probed_record){0};
}

static bool changes_fingerprint(probed_record a, probed_record b)
{
    return a.stable != b.stable || (a.stable && a.value != b.value);
}

/* The slack is for decimal figures that meet exactly at their bounds. */
static bool passes_errors(probed_record a, probed_record b)
{
    return fabs(a.value - b.value) > (a.error + b.error) * (1 + 1e-9);
}

static bool next_difference(struct walk *walk, struct difference *found)
{
    for (;;) {
        probed_record a = peek(walk->a, walk->in_a);
        probed_record b = peek(walk->b, walk->in_b);

        if (!a.key && !b.key)
            return false;
        int order = !a.key ? 1 : !b.key ? -1 : strcmp(a.key, b.key);
        walk->in_a += order <= 0;
        walk->in_b += order >= 0;
        *found = (struct difference){.key = order <= 0 ? a.key : b.key,
                                     .a = order <= 0 ? a : (probed_record){0},
                                     .b = order >= 0 ? b : (probed_record){0}};
        if (order != 0 || changes_fingerprint(a, b) || passes_errors(a, b))
            return true;
    }
}

static void write_side(struct writer *result, const char *name, const probed_record *record)
{
    write_text(result, name);
    if (record->key)
        codec_write_record(result, record);
    else
        write_nil(result);
}

static bool print_json(struct walk walk, struct form_tables tables, probed_error *error)
{
    struct writer result = {0};
    struct difference found;
    size_t count = diff_forms_write(tables, NULL);

    for (struct walk counting = walk; next_difference(&counting, &found);)
        count++;
    write_map(&result, count);
    while (next_difference(&walk, &found)) {
        write_text(&result, found.key);
        write_map(&result, 2);
        write_side(&result, "a", &found.a);
        write_side(&result, "b", &found.b);
    }
    diff_forms_write(tables, &result);
    return command_print_json(&result, error);
}

static bool print_table(struct walk walk, struct form_tables tables, probed_error *error)
{
    struct grid grid = {.alignment = "lrrrl"};
    struct difference found;
    size_t stable = 0;

    while (next_difference(&walk, &found)) {
        bool both = found.a.key && found.b.key && found.a.value != 0;

        if (grid.count == 0)
            grid_add_heading(&grid, "key\tA\tB\tchange");
        grid_add(&grid, format("%s", found.key));
        grid_add(&grid, found.a.key ? format_record(found.a) : format("-"));
        grid_add(&grid, found.b.key ? format_record(found.b) : format("-"));
        grid_add(&grid, both ? format("%+.1f%%", 100 * (found.b.value / found.a.value - 1))
                             : (struct text){""});
        grid_add(&grid, format("%s", found.a.stable || found.b.stable ? "stable" : "live"));
        stable += changes_fingerprint(found.a, found.b);
    }
    if (stable > 0)
        printf("The fingerprints, %016" PRIx64 " and %016" PRIx64 ", differ in %zu stable %s.\n",
               profile_summary(walk.a).fingerprint, profile_summary(walk.b).fingerprint, stable,
               stable == 1 ? "value" : "values");
    if (grid.count == 0 && diff_forms_write(tables, NULL) == 0)
        puts("Nothing differs beyond the error bounds.");
    return grid_print(&grid, error) && diff_forms_print(tables, error);
}

/* Only what both have is compared. */
static bool compare(struct source *a, struct source *b, bool json, probed_error *error)
{
    bool profiles = a->profile && (b->profile || !b->saved);
    struct form_tables tables = {0};

    if (profiles ? !source_optional_forms(a, &tables.a, error) ||
                       (tables.a && !source_optional_forms(b, &tables.b, error))
                 : !(tables.a = source_forms(a, error)) || !(tables.b = source_forms(b, error)))
        return false;
    if (tables.a && !tables.b)
        fputs("probectl: note: only A has an instruction table\n", stderr);

    struct profile *other = profiles ? source_profile(b, error) : NULL;
    struct walk walk = {.a = other ? a->profile : NULL, .b = other};
    bool ok = (other || !profiles) && (json ? print_json : print_table)(walk, tables, error);
    free(other);
    return ok;
}

bool command_diff(struct invocation *invocation, probed_error *error)
{
    const char *const *flags = invocation->flags;

    if (invocation->word_count == 2 && (flags[FLAG_PROFILE] || flags[FLAG_RUN_DIR]))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "--profile and --run-dir stand in for B; give one or the other");

    struct source a;
    bool ok = source_open(&a, invocation->words[0], NULL, 0, error) &&
              (invocation->word_count == 2
                   ? source_open(&invocation->source, invocation->words[1], NULL, 0, error)
                   : command_open_source(invocation, error)) &&
              compare(&a, &invocation->source, flags[FLAG_JSON], error);

    source_close(&a);
    return ok;
}
