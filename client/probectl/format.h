/* Figures and times for people. Results are values, so that several fit in one printf(). */
#pragma once

#include "proto/value.h"

struct text {
    char chars[256];
};

PRINTF(1, 2) struct text format(const char *format, ...);

/* A string from an answer, safe for a terminal; "" if it is absent. */
struct text format_field(const msgpack_object *map, const char *name);

/* Every digit, and no exponent at the sizes that figures have. */
struct text format_number(double value);

struct text format_bytes(double bytes);
struct text format_duration(double seconds);
struct text format_local_time(double unix_time);

/* "warm, 72 C", or just the state. */
struct text format_thermal(const msgpack_object *state, const msgpack_object *celsius);
