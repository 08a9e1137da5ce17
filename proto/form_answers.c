#include "proto/form_answers.h"

bool answer_check_pattern(const struct form_table *table, const struct form_pattern *pattern,
                          const char *typed, probed_error *error)
{
    struct form_entry entry;

    for (size_t i = 0; form_table_at(table, i, &entry); i++)
        if (form_pattern_matches(pattern, entry.name))
            return true;
    form_table_explain(table, typed, error);
    return false;
}

bool answer_instructions(const struct form_table *table, const msgpack_object *params,
                         struct writer *result, probed_error *error)
{
    struct form_pattern patterns[INSTRUCTIONS_PATTERNS_MAX];
    struct form_selection selection = {.patterns = patterns, .limit = INSTRUCTIONS_PAGE};
    char text[sizeof patterns->text + 1];
    char after[FORM_SIZE];

    for (size_t i = 0; i < value_count(params); i++) {
        const msgpack_object *param = value_item(params, i);

        if (value_is(param, MSGPACK_OBJECT_MAP) && i + 1 == value_count(params)) {
            const msgpack_object *name = value_field(param, "after");

            if (name && !value_text(name, after, sizeof after))
                return FAIL(error, PROBED_ERROR_BAD_PARAMS, "after is the last answer's next");
            selection.after = name ? after : NULL;
            continue;
        }
        if (!value_is(param, MSGPACK_OBJECT_STR) && !value_is(param, MSGPACK_OBJECT_BIN))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                        "instructions takes patterns, and then perhaps a map: {after}");
        if (i == INSTRUCTIONS_PATTERNS_MAX)
            return FAIL(error, PROBED_ERROR_LIMIT, "instructions takes at most %d patterns",
                        INSTRUCTIONS_PATTERNS_MAX);
        value_text(param, text, sizeof text);
        if (!form_pattern_parse(&patterns[selection.pattern_count++], text, error) ||
            !answer_check_pattern(table, &patterns[i], text, error))
            return false;
    }
    codec_write_forms(result, table, &selection);
    return true;
}

void answer_table_fields(const struct form_table *table, bool published, struct writer *result)
{
    write_uint_field(result, "forms", form_table_measured_count(table));
    write_bool_field(result, "ready",
                     published && form_table_count(table) > 0 && !form_table_pending_count(table));
    write_bool_field(result, "settled", published && form_table_info(table)->settled);
    write_hash_field(result, "fingerprint", form_table_fingerprint(table));
}
