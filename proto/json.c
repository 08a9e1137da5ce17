#include "proto/json.h"

#include <jansson.h>
#include <math.h>

/* Figures and times are rounded to fewer digits than this, so they read back exactly. */
enum { DIGITS = 15 };
enum { TEXT_SIZE = 512 };

/* NOLINTNEXTLINE(misc-no-recursion): framing bounds the depth */
static json_t *convert(const msgpack_object *value)
{
    char text[TEXT_SIZE];
    json_t *json;

    switch (value->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(value->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return json_integer(value->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return isfinite(value->via.f64) ? json_real(value->via.f64) : json_null();
    case MSGPACK_OBJECT_STR:
    case MSGPACK_OBJECT_BIN:
        value_text(value, text, sizeof text);
        return json_string(text);
    case MSGPACK_OBJECT_ARRAY:
        json = json_array();
        for (size_t i = 0; i < value_count(value); i++)
            if (json_array_append_new(json, convert(value_item(value, i))) != 0)
                goto fail;
        return json;
    case MSGPACK_OBJECT_MAP:
        json = json_object();
        for (size_t i = 0; i < value_count(value); i++) {
            value_text(&value->via.map.ptr[i].key, text, sizeof text);
            if (json_object_set_new(json, text, convert(&value->via.map.ptr[i].val)) != 0)
                goto fail;
        }
        return json;
    default:
        return json_null();
    }
fail:
    json_decref(json);
    return NULL;
}

bool json_print(FILE *out, const msgpack_object *value, enum json_layout layout,
                probed_error *error)
{
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS) |
                   (layout == JSON_INDENTED ? JSON_INDENT(2) : JSON_COMPACT);
    json_t *json = convert(value);

    if (!json)
        return FAIL_MEMORY(error);
    bool ok = json_dumpf(json, out, flags) == 0 && fputc('\n', out) != EOF && fflush(out) == 0;
    json_decref(json);
    return ok || FAIL_ERRNO(error, "cannot write the output");
}

bool json_print_bytes(FILE *out, const struct writer *value, probed_error *error)
{
    struct message message = {0};
    bool ok = (!value->failed || FAIL_MEMORY(error)) &&
              message_decode(&message, value->data, value->size, error) &&
              json_print(out, &message.root, JSON_INDENTED, error);

    message_free(&message);
    return ok;
}
