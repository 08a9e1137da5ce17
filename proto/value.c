#include "proto/value.h"

#include <math.h>

#include "lib/base/text.h"

enum { ZONE_CHUNK_BYTES = 2048 };

bool message_decode(struct message *message, const char *frame, size_t size, probed_error *error)
{
    size_t offset = 0;

    if (message->zone)
        msgpack_zone_clear(message->zone);
    else if (!(message->zone = msgpack_zone_new(ZONE_CHUNK_BYTES)))
        return FAIL_MEMORY(error);

    msgpack_unpack_return result =
        msgpack_unpack(frame, size, &offset, message->zone, &message->root);
    if (result == MSGPACK_UNPACK_NOMEM_ERROR)
        return FAIL_MEMORY(error);
    return result == MSGPACK_UNPACK_SUCCESS || FAIL(error, PROBED_ERROR_DAMAGED, "not MessagePack");
}

void message_free(struct message *message)
{
    if (message->zone)
        msgpack_zone_free(message->zone);
    *message = (struct message){0};
}

bool value_is(const msgpack_object *value, msgpack_object_type type)
{
    return value && value->type == type;
}

size_t value_count(const msgpack_object *value)
{
    if (value_is(value, MSGPACK_OBJECT_ARRAY))
        return value->via.array.size;
    return value_is(value, MSGPACK_OBJECT_MAP) ? value->via.map.size : 0;
}

const msgpack_object *value_item(const msgpack_object *array, size_t index)
{
    if (!value_is(array, MSGPACK_OBJECT_ARRAY) || index >= array->via.array.size)
        return NULL;
    return &array->via.array.ptr[index];
}

const msgpack_object *value_field(const msgpack_object *map, const char *name)
{
    for (size_t i = 0; value_is(map, MSGPACK_OBJECT_MAP) && i < map->via.map.size; i++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[i];

        if (value_equals(&entry->key, name))
            return entry->val.type == MSGPACK_OBJECT_NIL ? NULL : &entry->val;
    }
    return NULL;
}

static bool bytes_of(const msgpack_object *value, msgpack_object_str *bytes)
{
    if (value_is(value, MSGPACK_OBJECT_STR))
        *bytes = value->via.str;
    else if (value_is(value, MSGPACK_OBJECT_BIN))
        *bytes = (msgpack_object_str){.size = value->via.bin.size, .ptr = value->via.bin.ptr};
    else
        return false;
    return true;
}

bool value_equals(const msgpack_object *value, const char *text)
{
    msgpack_object_str bytes;

    return bytes_of(value, &bytes) && bytes.size == strlen(text) &&
           (bytes.size == 0 || memcmp(bytes.ptr, text, bytes.size) == 0);
}

bool value_text(const msgpack_object *value, char *out, size_t size)
{
    msgpack_object_str bytes = {0};
    bool is_text = bytes_of(value, &bytes);

    text_clean(out, size, bytes.ptr, bytes.size);
    return is_text && bytes.size < size;
}

double value_number(const msgpack_object *value)
{
    if (value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER))
        return (double)value->via.u64;
    if (value_is(value, MSGPACK_OBJECT_NEGATIVE_INTEGER))
        return (double)value->via.i64;
    if (value_is(value, MSGPACK_OBJECT_FLOAT64) || value_is(value, MSGPACK_OBJECT_FLOAT32))
        return value->via.f64;
    return NAN;
}

bool value_uint(const msgpack_object *value, uint64_t *out)
{
    double number = value_number(value);

    if (value_is(value, MSGPACK_OBJECT_POSITIVE_INTEGER))
        *out = value->via.u64;
    else if (number >= 0 && number < 0x1p64 && (double)(uint64_t)number == number)
        *out = (uint64_t)number;
    else
        return false;
    return true;
}

bool value_hash(const msgpack_object *value, uint64_t *out)
{
    char digits[17];

    if (!value_text(value, digits, sizeof digits) || strspn(digits, "0123456789abcdefABCDEF") != 16)
        return false;
    *out = strtoull(digits, NULL, 16);
    return true;
}

bool value_true(const msgpack_object *value)
{
    return value_is(value, MSGPACK_OBJECT_BOOLEAN) && value->via.boolean;
}
