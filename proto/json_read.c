#include <iconv.h>
#include <jansson.h>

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
    static const char bom[] = {'\xef', '\xbb', '\xbf'};
    size_t skipped = size >= sizeof bom && memcmp(text, bom, sizeof bom) == 0 ? sizeof bom : 0;
    json_error_t problem;
    json_t *json = json_loadb(text + skipped, size - skipped,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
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

/* As Windows PowerShell writes a redirected file. */
static bool read_utf16(const char *text, size_t size, struct writer *out, probed_error *error)
{
    size_t room = 2 * size;
    char *utf8 = malloc(room);
    char *end = utf8;

    if (!utf8)
        return FAIL_MEMORY(error);
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)decoder != -1;
    bool ok = ((opened && iconv(decoder, (char **)&text, &size, &end, &room) != (size_t)-1) ||
               FAIL_ERRNO(error, "cannot read it as UTF-16")) &&
              read_utf8(utf8, (size_t)(end - utf8), out, error);
    if (opened)
        iconv_close(decoder);
    free(utf8);
    return ok;
}

bool json_read(const char *text, size_t size, struct writer *out, probed_error *error)
{
    bool utf16 =
        size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);

    return (utf16 ? read_utf16 : read_utf8)(text, size, out, error);
}
