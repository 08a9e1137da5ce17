/*
 * The layout of an instruction table, format 2. Private to lib/table. Saved tables are these bytes,
 * so any change here is a new format.
 *
 *     header | offsets of the records, by name | hash slots | records
 *
 * A record holds all of one form, so that a lookup touches little memory:
 *
 *     struct record | key | costs | name | extension | message
 */
#pragma once

#include <string.h>

#include "lib/base/hash.h"
#include "lib/table/form_table.h"

#define FORM_TABLE_MAGIC "PROBEI\r\n"

struct form_table {
    char magic[8];
    uint32_t format;
    uint32_t size;     /* of the whole image; a multiple of 8 */
    uint64_t checksum; /* of all that follows this field */
    uint64_t fingerprint;
    uint32_t count, measured_count;
    uint32_t slot_count; /* a power of two, above count */
    uint32_t pending_count;
    struct form_table_info info;
};

struct record {
    double measured_at;
    uint8_t code, cost_count;
    uint8_t key_size, name_size, extension_size, message_size; /* each with its terminator */
    uint8_t reserved[2];
};

_Static_assert(sizeof(struct form_table) == 6984 && sizeof(struct record) == 16 &&
                   sizeof(struct cost) == 12,
               "the file format has no padding that could differ between machines");

static inline uint32_t *table_offsets(const struct form_table *table)
{
    return (uint32_t *)(table + 1);
}

/* Open addressing with linear probing. A slot holds a record's offset, or 0. */
static inline uint32_t *table_slots(const struct form_table *table)
{
    return table_offsets(table) + table->count;
}

/* First, so that a lookup finds it and the usual costs in one or two cache lines. */
static inline char *record_key(const struct record *record)
{
    return (char *)(record + 1);
}

static inline size_t record_key_room(const struct record *record)
{
    return (record->key_size + _Alignof(struct cost) - 1) & ~(_Alignof(struct cost) - 1);
}

static inline struct cost *record_costs(const struct record *record)
{
    return (struct cost *)(void *)(record_key(record) + record_key_room(record));
}

static inline char *record_name(const struct record *record)
{
    return (char *)(record_costs(record) + record->cost_count);
}

static inline size_t record_size(const struct record *record)
{
    return (sizeof *record + record_key_room(record) + record->cost_count * sizeof(struct cost) +
            record->name_size + record->extension_size + record->message_size + 7) &
           ~(size_t)7;
}

/* A name in lower case and without spaces, padded with zeros. */
struct form_key {
    char text[FORM_SIZE + sizeof(uint64_t)];
    size_t length;
};

/* A name that is too long for any form gets a key that is too. */
static inline void form_key_of(const char *name, struct form_key *key)
{
    size_t length = 0;

    memset(key->text, 0, sizeof key->text);
    for (unsigned char c; (c = (unsigned char)*name++) && length < FORM_SIZE;) {
        key->text[length] = (char)(c + ((unsigned char)(c - 'A') < 26 ? 'a' - 'A' : 0));
        length += c > ' ';
    }
    key->text[length] = '\0';
    key->length = length;
}

static inline uint32_t table_first_slot(const struct form_table *table, const struct form_key *key)
{
    uint64_t hash = 0;

    for (size_t at = 0; at < key->length; at += sizeof hash)
        hash = hash_word(hash, key->text + at);
    return (uint32_t)hash & (table->slot_count - 1);
}

/* In independent lanes, which a core overlaps, since every client that opens a table waits for it.
 */
static inline uint64_t table_checksum(const struct form_table *table)
{
    enum { LANES = 8 };
    const char *at = (const char *)&table->fingerprint;
    const char *end = (const char *)table + table->size;
    uint64_t lanes[LANES] = {1, 2, 3, 4, 5, 6, 7, 8};
    uint64_t hash = 1;

    for (; (size_t)(end - at) >= sizeof lanes; at += sizeof lanes) {
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++)
            lanes[i] = hash_word(lanes[i], at + i * sizeof hash);
    }
    for (size_t i = 0; i < LANES; i++)
        hash = hash_word(hash, &lanes[i]);
    for (; at < end; at += sizeof hash)
        hash = hash_word(hash, at);
    return hash;
}
