#include <jansson.h>

#include "lib/base/encoding.h"
#include "lib/base/text.h"
#include "proto/json.h"

enum { DEPTH_MAX = 16 }; /* a profile has three levels */

static bool convert(json_t *json, unsigned depth, struct writer *out, probed_error *error);

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted, so that a table takes them in linear time whatever order they were saved in. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool convert_object(json_t *object, unsigned depth, struct writer *out, probed_error *error)
{
    const char **keys = calloc(json_object_size(object) + 1, sizeof *keys);
    size_t count = 0;
    bool ok = true;

    if (!keys)
        return FAIL_MEMORY(error);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_text);
    write_map(out, count);
    for (size_t i = 0; ok && i < count; i++) {
        write_text(out, keys[i]);
        ok = convert(json_object_get(object, keys[i]), depth + 1, out, error);
    }
    free(keys);
    return ok;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool convert(json_t *json, unsigned depth, struct writer *out, probed_error *error)
{
    if (depth > DEPTH_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "the JSON is nested more than %d deep", DEPTH_MAX);
    if (json_is_object(json))
        return convert_object(json, depth, out, error);
    if (json_is_array(json))
        write_array(out, json_array_size(json));
    else if (json_is_string(json))
        write_text(out, json_string_value(json));
    else if (json_is_number(json))
        write_double(out, json_number_value(json));
    else if (json_is_boolean(json))
        write_bool(out, json_is_true(json));
    else
        write_nil(out);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!convert(json_array_get(json, i), depth + 1, out, error))
            return false;
    return true;
}

static bool read_utf8(const char *text, size_t size, struct writer *out, probed_error *error)
{
    json_error_t problem;
    json_t *json =
        json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    char why[sizeof problem.text];

    if (!json) {
        text_clean(why, sizeof why, problem.text, strlen(problem.text));
        return FAIL(error, PROBED_ERROR_DAMAGED, "neither a saved profile nor JSON: line %d: %s",
                    problem.line, why);
    }
    bool ok = convert(json, 0, out, error);
    json_decref(json);
    return ok;
}

bool json_read(const char *text, size_t size, struct writer *out, probed_error *error)
{
    struct file_content utf8;

    if (!encoding_to_utf8(text, size, &utf8, error))
        return false;

    bool ok = read_utf8(utf8.data, utf8.size, out, error);
    free(utf8.data);
    return ok;
}
