#include "proto/writer.h"

#include <inttypes.h>
#include <math.h>
#include <msgpack.h>

#include "lib/base/text.h"

void writer_free(struct writer *writer)
{
    free(writer->data);
    *writer = (struct writer){0};
}

void writer_consume(struct writer *writer, size_t size)
{
    writer->size -= size;
    if (writer->size > 0)
        memmove(writer->data, writer->data + size, writer->size);
}

static bool grow(struct writer *writer, size_t needed)
{
    size_t capacity = size_max(size_max(256, needed), 2 * writer->capacity);
    char *data = realloc(writer->data, capacity);

    if (!data) {
        writer->failed = true;
        return false;
    }
    writer->data = data;
    writer->capacity = capacity;
    return true;
}

static inline int append(void *context, const char *data, size_t size)
{
    struct writer *writer = context;

    if (size > writer->capacity - writer->size && !grow(writer, writer->size + size))
        return -1;
    if (size > 0)
        memcpy(writer->data + writer->size, data, size);
    writer->size += size;
    return 0;
}

/* Made afresh at each use, so that the compiler sees the callback and inlines it. */
#define PACKER(writer) (&(msgpack_packer){.data = (writer), .callback = append})

void write_raw(struct writer *writer, const void *data, size_t size)
{
    append(writer, data, size);
}

void write_array(struct writer *writer, size_t count)
{
    msgpack_pack_array(PACKER(writer), count);
}

void write_map(struct writer *writer, size_t count)
{
    msgpack_pack_map(PACKER(writer), count);
}

void write_nil(struct writer *writer)
{
    msgpack_pack_nil(PACKER(writer));
}

void write_bool(struct writer *writer, bool value)
{
    (value ? msgpack_pack_true : msgpack_pack_false)(PACKER(writer));
}

void write_uint(struct writer *writer, uint64_t value)
{
    msgpack_pack_uint64(PACKER(writer), value);
}

void write_bytes(struct writer *writer, const void *data, size_t size)
{
    msgpack_pack_bin(PACKER(writer), size);
    append(writer, data, size);
}

void write_string(struct writer *writer, const char *text, size_t length)
{
    msgpack_pack_str(PACKER(writer), length);
    append(writer, text, length);
}

void write_double(struct writer *writer, double value)
{
    if (isfinite(value))
        msgpack_pack_double(PACKER(writer), value);
    else
        write_nil(writer);
}

void write_hash_field(struct writer *writer, const char *name, uint64_t hash)
{
    char digits[17];

    text_format(digits, sizeof digits, "%016" PRIx64, hash);
    write_text_field(writer, name, digits);
}
