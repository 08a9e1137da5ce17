#include "proto/form_answers.h"

#include "lib/base/hex.h"
#include "lib/base/key.h"
#include "lib/base/text.h"

/* No form and no hex digits are spelled like a kind. */
static bool is_kind(const msgpack_object *param)
{
    char text[FORM_KIND_SIZE] = "";

    value_text(param, text, sizeof text);
    return text_equal(text, FORM_FIRST_KIND) || text_starts(text, FORM_FIRST_KIND ":");
}

static const msgpack_object *last_of(const msgpack_object *params)
{
    return value_count(params) > 0 ? value_item(params, value_count(params) - 1) : NULL;
}

const struct form_table *answer_choose_table(const struct form_table *const *tables, size_t count,
                                             const msgpack_object *params, probed_error *error)
{
    const msgpack_object *last = last_of(params);
    const msgpack_object *kind = is_kind(last) ? last : value_field(last, "kind");
    char names[128] = "";
    char name[DEVICE_SIZE];

    for (size_t i = 0; i < count; i++) {
        key_name_device(name, FORM_FIRST_KIND, i);
        if (!kind || value_equals(kind, name))
            return tables[i];
        text_append(names, sizeof names, "%s%s", i ? ", " : "", name);
    }
    if (value_text(kind, name, sizeof name) && is_kind(kind))
        error_set(error, PROBED_ERROR_UNAVAILABLE, "no kind of core is called %s; there are: %s",
                  name, names);
    else
        error_set(error, PROBED_ERROR_BAD_PARAMS, "kind names a kind of core; there are: %s",
                  names);
    return NULL;
}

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

    for (size_t i = 0; i < value_count(params) - is_kind(last_of(params)); i++) {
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
                        "instructions takes patterns, and then perhaps a map: {after, kind}");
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

void answer_write_prediction(const struct prediction *prediction, size_t more_fields,
                             struct writer *result)
{
    bool names_resource = prediction->bound == BOUND_RESOURCE;
    size_t unknown = 0;
    const char *name;

    for (size_t i = 0; predict_next_unknown(prediction, &i);)
        unknown++;
    write_map(result, 8 + names_resource + (prediction->advance > 0) + more_fields);
    write_double_field(result, "cycles", prediction->cycles);
    write_double_field(result, "error", prediction->error);
    write_text_field(result, "bound", bound_names[prediction->bound]);
    if (names_resource)
        write_text_field(result, "resource", prediction->resource);
    write_text_field(result, "limit", prediction->limit);
    if (prediction->advance > 0)
        write_uint_field(result, "bytes", prediction->advance);
    write_text(result, "assumes");
    write_array(result, prediction->assumption_count);
    for (size_t i = 0; i < prediction->assumption_count; i++)
        write_text(result, prediction->assumes[i]);
    write_text(result, "unknown");
    write_array(result, unknown);
    for (size_t i = 0; (name = predict_next_unknown(prediction, &i));)
        write_text(result, name);
    write_bool_field(result, "noisy", prediction->noisy);
    write_text(result, "bounds");
    write_map(result, BOUND_COUNT);
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        write_double_field(result, bound_names[bound],
                           cost_cycles(cost_thousandths(prediction->bounds[bound])));
}

bool answer_predict(const struct form_table *table, const msgpack_object *params,
                    struct writer *result, probed_error *error)
{
    const msgpack_object *code = value_item(params, 0);
    bool is_hex = value_is(code, MSGPACK_OBJECT_STR);
    bool names_kind = is_kind(last_of(params)) || value_is(last_of(params), MSGPACK_OBJECT_MAP);
    uint8_t parsed[BLOCK_BYTES_MAX];
    struct prediction prediction;

    if (value_count(params) != 1 + (size_t)names_kind ||
        !(is_hex || value_is(code, MSGPACK_OBJECT_BIN)))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "predict takes one block of machine code, as bin or as a string of hex digits, "
                    "and then perhaps a kind of core");

    size_t size = code->via.bin.size;
    if ((is_hex && !hex_parse(code->via.str.ptr, size, parsed, sizeof parsed, &size, error)) ||
        !predict(table, is_hex ? parsed : (const uint8_t *)code->via.bin.ptr, size, &prediction,
                 error))
        return false;
    answer_write_prediction(&prediction, 0, result);
    predict_free(&prediction);
    return true;
}

void answer_table_fields(const struct form_table *table, bool published, struct writer *result)
{
    const struct model *model = &form_table_info(table)->model;

    write_uint_field(result, "forms", form_table_measured_count(table));
    write_bool_field(result, "ready",
                     published && form_table_count(table) > 0 && !form_table_pending_count(table));
    write_bool_field(result, "settled", published && form_table_info(table)->settled);
    write_hash_field(result, "fingerprint", form_table_fingerprint(table));
    write_text(result, "model_error");
    if (model->parameters[PARAMETER_MEAN_ERROR])
        write_double(result, model_parameter(model, PARAMETER_MEAN_ERROR));
    else
        write_nil(result);
}
