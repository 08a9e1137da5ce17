/* Keys: a device such as `cpu` or `gpu:1`, then dot-separated segments of [a-z0-9_]. */
#pragma once

#include "lib/base/base.h"

enum { KEY_SIZE = 64, DEVICE_SIZE = 16 };
enum { DEVICES_MAX = 64 }; /* of one class, as far as people are shown them */

/* A bare device counts, since it is a prefix of keys. */
bool key_is_valid(const char *key);

/* Whether prefix is the key or whole segments at its start. */
bool key_has_prefix(const char *key, const char *prefix);

/* `*` matches any run of characters, dots too, and `?` any one. */
bool key_matches(const char *key, const char *glob);
bool key_matches_any(const char *key, const char *const *globs,
                     size_t count); /* NULL matches none */
bool key_is_glob(const char *text);

/* What follows the device and its dot; empty for a bare device. */
const char *key_rest(const char *key);

void key_device(const char *key, char device[DEVICE_SIZE]);

/* Whether the key belongs to any device of a class: "cpu" for both `cpu.x` and `cpu:1.x`. */
bool key_in_class(const char *key, const char *class);

/* "cpu" for index 0, "cpu:1" for 1. */
void key_name_device(char device[DEVICE_SIZE], const char *class, size_t index);

/* Writes the key with one ending in place of another. False if it does not end that way. */
bool key_swap_ending(char out[KEY_SIZE], const char *key, const char *from, const char *to);
