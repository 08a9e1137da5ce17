/*
 * Reading decoded MessagePack. Every spelling of a value reads alike: `bin` as `str`, 3 as 3.0.
 * Each function takes NULL as an absent value, so lookups can be chained.
 */
#pragma once

#include <msgpack.h>

#include "lib/base/error.h"

/* A decoded message. Its strings point into the bytes that it came from. Starts zeroed. */
struct message {
    msgpack_zone *zone;
    msgpack_object root;
};

/* Decodes a whole frame, in place of what the message held before. */
bool message_decode(struct message *message, const char *frame, size_t size, probed_error *error);
void message_free(struct message *message);

bool value_is(const msgpack_object *value, msgpack_object_type type);

/* Items of an array or entries of a map; 0 for anything else. */
size_t value_count(const msgpack_object *value);
const msgpack_object *value_item(const msgpack_object *array, size_t index);

/* NULL if the entry is absent or nil. */
const msgpack_object *value_field(const msgpack_object *map, const char *name);

bool value_equals(const msgpack_object *value, const char *text);

/* Cleans as text_clean() does. False if the value is not a string or had to be cut. */
bool value_text(const msgpack_object *value, char *out, size_t size);

/* NaN unless the value is a number. */
double value_number(const msgpack_object *value);
bool value_uint(const msgpack_object *value, uint64_t *out);
bool value_hash(const msgpack_object *value, uint64_t *out);
bool value_true(const msgpack_object *value);
