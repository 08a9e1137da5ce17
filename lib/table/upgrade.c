/* From a table of format 1, whose model had no weights, and which was of the first kind of core. */
#include <stdlib.h>

#include "lib/table/image.h"

enum {
    OLD_HEADER_BYTES = offsetof(struct form_table, info.model.weights),
    SHIFT = sizeof(struct form_table) - OLD_HEADER_BYTES
};

_Static_assert(OLD_HEADER_BYTES == 816, "format 1 is released");

static uint64_t old_checksum(const struct form_table *table)
{
    uint64_t hash = 1;

    for (size_t at = offsetof(struct form_table, fingerprint); at < table->size; at += sizeof hash)
        hash = hash_word(hash, (const char *)table + at);
    return hash;
}

bool form_table_is_old(const void *bytes, size_t size)
{
    return size >= OLD_HEADER_BYTES && form_table_is_image(bytes, size) &&
           ((const struct form_table *)bytes)->format == 1;
}

struct form_table *form_table_upgrade(const void *bytes, size_t size, probed_error *error)
{
    const struct form_table *old = bytes;
    struct form_table *table = NULL;

    if (old->size > size)
        error_set(error, PROBED_ERROR_DAMAGED, "the instruction table is truncated");
    else if (old->size != size || size % sizeof(uint64_t) || old->checksum != old_checksum(old))
        error_set(error, PROBED_ERROR_DAMAGED, "the instruction table is damaged: wrong checksum");
    else if (!(table = calloc(1, size + SHIFT)))
        (void)FAIL_MEMORY(error);
    if (!table)
        return NULL;
    memcpy(table, old, OLD_HEADER_BYTES);
    memcpy(table + 1, (const char *)old + OLD_HEADER_BYTES, size - OLD_HEADER_BYTES);
    table->format = FORM_TABLE_FORMAT;
    table->size += SHIFT;
    memcpy(table->info.kind, FORM_FIRST_KIND, sizeof FORM_FIRST_KIND);
    if (!form_table_from_bytes(table, table->size, error)) {
        free(table);
        return NULL;
    }
    for (size_t i = 0; i < (size_t)table->count + table->slot_count; i++)
        table_offsets(table)[i] += table_offsets(table)[i] ? SHIFT : 0;
    table->checksum = table_checksum(table);
    return table;
}
