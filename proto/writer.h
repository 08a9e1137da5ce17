/*
 * Writing MessagePack into a growing buffer. A zeroed writer is empty. A failed allocation is
 * remembered in `failed`, so that callers check once, at the end.
 */
#pragma once

#include <string.h>

#include "lib/base/base.h"

struct writer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void writer_free(struct writer *writer);

/* Drops bytes from the front. */
void writer_consume(struct writer *writer, size_t size);

void write_raw(struct writer *writer, const void *data, size_t size);
void write_array(struct writer *writer, size_t count);
void write_map(struct writer *writer, size_t count);
void write_nil(struct writer *writer);
void write_bool(struct writer *writer, bool value);
void write_uint(struct writer *writer, uint64_t value);
void write_bytes(struct writer *writer, const void *data, size_t size);
void write_string(struct writer *writer, const char *text, size_t length);

/* This and the fields are inline, so that a literal's length is known when compiling. */
static inline void write_text(struct writer *writer, const char *text)
{
    write_string(writer, text, strlen(text));
}

/* Nil if it is not finite, as JSON has no way to say that. */
void write_double(struct writer *writer, double value);

/* One entry of a map. */
static inline void write_bool_field(struct writer *writer, const char *name, bool value)
{
    write_text(writer, name);
    write_bool(writer, value);
}

static inline void write_uint_field(struct writer *writer, const char *name, uint64_t value)
{
    write_text(writer, name);
    write_uint(writer, value);
}

static inline void write_double_field(struct writer *writer, const char *name, double value)
{
    write_text(writer, name);
    write_double(writer, value);
}

static inline void write_text_field(struct writer *writer, const char *name, const char *value)
{
    write_text(writer, name);
    write_text(writer, value);
}

/* As 16 hex digits, since many JSON readers cannot hold a 64-bit integer. */
void write_hash_field(struct writer *writer, const char *name, uint64_t hash);
