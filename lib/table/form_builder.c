/* Making a table. */
#include <stdlib.h>

#include "lib/table/image.h"

enum { TEXT_MAX = UINT8_MAX - 1 };

static uint8_t size_of(const char *text, size_t length_max)
{
    return (uint8_t)(strnlen(text ? text : "", length_max) + 1);
}

static char *put_text(char *at, const char *text, size_t size)
{
    memcpy(at, text ? text : "", size - 1);
    return at + size;
}

static int by_subject(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct cost, noisy));
}

void form_builder_add(struct form_builder *builder, const struct form_entry *entry)
{
    struct form_key key;

    form_key_of(entry->name, &key);
    struct record head = {.measured_at = entry->cost_count ? entry->measured_at : 0,
                          .code = entry->cost_count ? 0 : (uint8_t)entry->code,
                          .cost_count = (uint8_t)size_min(entry->cost_count, COSTS_MAX),
                          .key_size = size_of(key.text, FORM_SIZE - 1),
                          .name_size = size_of(entry->name, FORM_SIZE - 1),
                          .extension_size = size_of(entry->extension, TEXT_MAX),
                          .message_size =
                              size_of(entry->cost_count ? "" : entry->message, TEXT_MAX)};

    if (builder->size + record_size(&head) > builder->capacity) {
        size_t capacity = size_max(256 * KIB, 2 * builder->capacity);
        uint8_t *records = realloc(builder->records, capacity);

        builder->out_of_memory |= !records;
        if (!records)
            return;
        builder->records = records;
        builder->capacity = capacity;
    }

    struct record *record = memset(builder->records + builder->size, 0, record_size(&head));
    *record = head;
    for (size_t i = 0; i < head.cost_count; i++)
        record_costs(record)[i] = entry->costs[i];
    qsort(record_costs(record), head.cost_count, sizeof(struct cost), by_subject);

    put_text(record_key(record), key.text, head.key_size);
    char *at = put_text(record_name(record), entry->name, head.name_size);
    at = put_text(at, entry->extension, head.extension_size);
    put_text(at, entry->message, head.message_size);
    builder->size += record_size(record);
    builder->count++;
}

void form_builder_free(struct form_builder *builder)
{
    free(builder->records);
    *builder = (struct form_builder){0};
}

/* The later of two comes first. */
static int by_name(const void *a, const void *b)
{
    const struct record *first = *(const struct record *const *)a;
    const struct record *second = *(const struct record *const *)b;
    int order = strcmp(record_name(first), record_name(second));

    return order ? order : first < second ? 1 : -1;
}

/* Returns how many differ in name. */
static size_t sort_records(const struct form_builder *builder, const struct record **sorted)
{
    size_t count = 0;

    for (size_t i = 0, at = 0; i < builder->count; at += record_size(sorted[i++]))
        sorted[i] = (const void *)(builder->records + at);
    qsort(sorted, builder->count, sizeof(const struct record *), by_name);
    for (size_t i = 0; i < builder->count; i++)
        if (count == 0 || strcmp(record_name(sorted[i]), record_name(sorted[count - 1])) != 0)
            sorted[count++] = sorted[i];
    return count;
}

static void index_record(struct form_table *table, size_t index, uint32_t offset)
{
    const struct record *record = (const void *)((char *)table + offset);
    struct form_key key;

    form_key_of(record_name(record), &key);
    uint32_t slot = table_first_slot(table, &key);
    while (table_slots(table)[slot])
        slot = (slot + 1) & (table->slot_count - 1);
    table_slots(table)[slot] = table_offsets(table)[index] = offset;

    table->pending_count += record->code == GAP_PENDING;
    if (record->cost_count == 0)
        return;
    table->measured_count++;
    table->fingerprint = fnv_text(table->fingerprint, record_name(record));
    for (const struct cost *cost = record_costs(record);
         cost < record_costs(record) + record->cost_count; cost++)
        table->fingerprint =
            fnv_u64(table->fingerprint, (uint64_t)cost->value << 24 | (uint64_t)cost->kind << 16 |
                                            (uint64_t)cost->from << 8 | cost->to);
}

static struct form_table *lay_out(const struct record **sorted, size_t count,
                                  const struct form_table_info *info, probed_error *error)
{
    size_t slot_count = 2;

    while (slot_count < 2 * count)
        slot_count *= 2;

    size_t at =
        (sizeof(struct form_table) + (count + slot_count) * sizeof(uint32_t) + 7) & ~(size_t)7;
    size_t size = at;
    for (size_t i = 0; i < count; i++)
        size += record_size(sorted[i]);
    if (size > FORM_TABLE_SIZE_MAX || count > FORM_TABLE_FORMS_MAX) {
        error_set(error, PROBED_ERROR_LIMIT,
                  "an instruction table has at most %d forms and %zu MiB", FORM_TABLE_FORMS_MAX,
                  FORM_TABLE_SIZE_MAX / MIB);
        return NULL;
    }

    struct form_table *table = calloc(1, size);
    if (!table) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    memcpy(table->magic, FORM_TABLE_MAGIC, sizeof table->magic);
    table->format = FORM_TABLE_FORMAT;
    table->fingerprint = model_hash(FNV_START, &info->model);
    table->count = (uint32_t)count;
    table->slot_count = (uint32_t)slot_count;
    table->info = *info;
    table->size = (uint32_t)size;
    for (size_t i = 0; i < count; at += record_size(sorted[i++])) {
        memcpy((char *)table + at, sorted[i], record_size(sorted[i]));
        index_record(table, i, (uint32_t)at);
    }
    table->checksum = table_checksum(table);
    return table;
}

struct form_table *form_builder_freeze(const struct form_builder *builder,
                                       const struct form_table_info *info, probed_error *error)
{
    const struct record **sorted = calloc(builder->count + 1, sizeof(const struct record *));
    struct form_table *table = NULL;

    if (sorted && !builder->out_of_memory)
        table = lay_out(sorted, sort_records(builder, sorted), info, error);
    else
        (void)FAIL_MEMORY(error);
    free(sorted);
    return table;
}

struct form_table *form_table_copy(const struct form_table *table,
                                   const struct form_table_info *info, probed_error *error)
{
    struct form_table *copy = malloc(table->size);

    if (!copy) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    memcpy(copy, table, table->size);
    copy->info = *info;
    copy->info.model = table->info.model;
    copy->checksum = table_checksum(copy);
    return copy;
}
