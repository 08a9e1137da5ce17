#include "client/probectl/command.h"
#include "client/probectl/grid.h"
#include "lib/base/text.h"
#include "proto/json.h"

static bool print_records(const msgpack_object *records, probed_error *error)
{
    struct grid grid = {.alignment = "lrlll"};

    for (size_t i = 0; value_is(records, MSGPACK_OBJECT_MAP) && i < value_count(records); i++) {
        const msgpack_object *record = &records->via.map.ptr[i].val;
        double bound = value_number(value_field(record, "error"));
        struct text key;

        value_text(&records->via.map.ptr[i].key, key.chars, sizeof key.chars);
        grid_add(&grid, key);
        grid_add(&grid, format_number(value_number(value_field(record, "value"))));
        grid_add(&grid, format_field(record, "unit"));
        grid_add(&grid,
                 bound > 0 ? format("+/- %s", format_number(bound).chars) : (struct text){""});
        grid_add(&grid, format("%s", value_true(value_field(record, "noisy")) ? "noisy" : ""));
    }
    return grid_print(&grid, error);
}

static void warn_of_noise(const msgpack_object *records)
{
    char first[KEY_SIZE];
    size_t count = 0;

    for (size_t i = 0; value_is(records, MSGPACK_OBJECT_MAP) && i < value_count(records); i++)
        if (value_true(value_field(&records->via.map.ptr[i].val, "noisy")) && count++ == 0)
            value_text(&records->via.map.ptr[i].key, first, sizeof first);
    if (count > 0)
        fprintf(stderr, "probectl: warning: %s %s noisy; \"probectl status\" says why\n", first,
                count == 1 ? "is" : format("and %zu more are", count - 1).chars);
}

static bool is_answered(const msgpack_object *records, const char *pattern)
{
    char key[KEY_SIZE];

    for (size_t i = 0; value_is(records, MSGPACK_OBJECT_MAP) && i < value_count(records); i++)
        if (value_text(&records->via.map.ptr[i].key, key, sizeof key) && key_matches(key, pattern))
            return true;
    return false;
}

/* The daemon leaves out what is absent. A person wants to hear why, and a script to fail. */
static bool explain_first_absent(struct invocation *invocation, const msgpack_object *records,
                                 probed_error *error)
{
    for (size_t i = 0; i < invocation->word_count; i++) {
        if (!is_answered(records, invocation->words[i])) {
            struct writer params = {0};

            write_array(&params, 1);
            write_text(&params, invocation->words[i]);
            return source_call(&invocation->source, "get", &params, SOURCE_TIMEOUT_S, error) !=
                   NULL;
        }
    }
    return true;
}

bool command_get(struct invocation *invocation, probed_error *error)
{
    struct writer params = command_words_as_params(invocation);
    const msgpack_object *records =
        source_call(&invocation->source, "get", &params, SOURCE_TIMEOUT_S, error);
    const char *first = invocation->words[0];

    if (!records)
        return false;
    warn_of_noise(records);
    if (invocation->flags[FLAG_JSON])
        return json_print(stdout, records, JSON_INDENTED, error) &&
               explain_first_absent(invocation, records, error);
    if (invocation->word_count > 1 || key_is_glob(first))
        return print_records(records, error) && explain_first_absent(invocation, records, error);
    puts(format_number(value_number(value_field(value_field(records, first), "value"))).chars);
    return true;
}
