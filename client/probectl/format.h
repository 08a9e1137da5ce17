/* Figures and times for people. Results are values, so that several fit in one printf(). */
#pragma once

#include "proto/value.h"

struct text {
    char chars[256];
};

PRINTF(1, 2) struct text format(const char *format, ...);

enum style { STYLE_HEADING, STYLE_FAINT, STYLE_DOUBT, STYLE_CHART };

/* In colour if standard output is a terminal and NO_COLOR is not set; otherwise as it is. */
struct text paint(enum style style, struct text text);

/* A string from an answer, safe for a terminal; "" if it is absent. */
struct text format_field(const msgpack_object *map, const char *name);

/* Every digit, and no exponent at the sizes that figures have. */
struct text format_number(double value);

struct text format_amount(double value, const char *unit);

/* The same, marked and painted if it is noisy. */
struct text format_record(probed_record record);

struct text format_bytes(double bytes);
struct text format_duration(double seconds);
struct text format_local_time(double unix_time);

/* "warm, 72 C", or just the state. */
struct text format_thermal(const msgpack_object *state, const msgpack_object *celsius);
