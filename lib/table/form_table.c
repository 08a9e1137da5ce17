/* Checking and reading a table. */
#include <math.h>

#include "lib/table/image.h"

#define TERMINATED(text) ((text)[sizeof(text) - 1] == '\0')

bool form_table_is_image(const void *bytes, size_t size)
{
    return size >= strlen(FORM_TABLE_MAGIC) &&
           memcmp(bytes, FORM_TABLE_MAGIC, strlen(FORM_TABLE_MAGIC)) == 0;
}

static bool header_is_sound(const struct form_table *table, size_t size, probed_error *error)
{
    const struct form_table_info *info = &table->info;

    if (!form_table_is_image(table, size))
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "not an instruction table written by probed or probectl save");
    if (size < offsetof(struct form_table, checksum))
        return FAIL(error, PROBED_ERROR_DAMAGED, "the instruction table is truncated");
    if (table->format == __builtin_bswap32(FORM_TABLE_FORMAT))
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "the instruction table has another byte order; carry it across as JSON");
    if (table->format > FORM_TABLE_FORMAT)
        return FAIL(error, PROBED_ERROR_TOO_NEW,
                    "the instruction table has format %u, and this release reads up to %d; "
                    "upgrade probed",
                    table->format, FORM_TABLE_FORMAT);
    if (table->size > size || size < sizeof *table)
        return FAIL(error, PROBED_ERROR_DAMAGED, "the instruction table is truncated");
    return (table->format == FORM_TABLE_FORMAT && table->size == size &&
            size % sizeof(uint64_t) == 0 && table->slot_count > 0 &&
            (table->slot_count & (table->slot_count - 1)) == 0 &&
            sizeof *table + ((uint64_t)table->count + table->slot_count) * sizeof(uint32_t) <=
                size &&
            TERMINATED(info->machine_id) && TERMINATED(info->boot_id) && TERMINATED(info->arch) &&
            TERMINATED(info->cpu_name) && TERMINATED(info->kind) &&
            isfinite(info->model.measured_at)) ||
           FAIL(error, PROBED_ERROR_DAMAGED, "the instruction table is damaged: bad header");
}

const struct form_table *form_table_from_bytes(const void *bytes, size_t size, probed_error *error)
{
    return header_is_sound(bytes, size, error) ? bytes : NULL;
}

bool form_table_is_intact(const struct form_table *table, probed_error *error)
{
    return table->checksum == table_checksum(table) ||
           FAIL(error, PROBED_ERROR_DAMAGED, "the instruction table is damaged: wrong checksum");
}

bool form_table_check(const struct form_table *table, probed_error *error)
{
    struct form_entry entry;

    if (!form_table_is_intact(table, error))
        return false;
    for (size_t i = 0; i < table->count; i++)
        if (!form_table_at(table, i, &entry))
            return FAIL(error, PROBED_ERROR_DAMAGED, "the instruction table is damaged: bad entry");
    return true;
}

size_t form_table_size(const struct form_table *table)
{
    return table->size;
}

const struct form_table_info *form_table_info(const struct form_table *table)
{
    return &table->info;
}

uint64_t form_table_fingerprint(const struct form_table *table)
{
    return table->fingerprint;
}

size_t form_table_count(const struct form_table *table)
{
    return table->count;
}

size_t form_table_measured_count(const struct form_table *table)
{
    return table->measured_count;
}

size_t form_table_pending_count(const struct form_table *table)
{
    return table->pending_count;
}

static const struct record *record_at(const struct form_table *table, uint32_t offset)
{
    const struct record *record = (const void *)((const char *)table + (offset & ~7U));

    return offset <= table->size - sizeof *record &&
                   record_size(record) <= table->size - (offset & ~7U)
               ? record
               : NULL;
}

/* Moves past a text, and notes whether it is terminated. */
static const char *take_text(const char **at, size_t size, bool *sound)
{
    *at += size;
    *sound &= size > 0 && (*at)[-1] == '\0';
    return *at - size;
}

static bool is_later(const struct cost *cost)
{
    return cost->kind >= COST_KIND_COUNT ||
           (cost->kind == COST_USE && cost->from >= RESOURCE_COUNT);
}

static bool read_record(const struct record *record, struct form_entry *entry)
{
    const char *at = record_name(record);
    bool sound = record->code < GAP_COUNT && record->cost_count <= COSTS_MAX &&
                 record->name_size <= FORM_SIZE && isfinite(record->measured_at);

    entry->name = take_text(&at, record->name_size, &sound);
    entry->extension = take_text(&at, record->extension_size, &sound);
    entry->message = take_text(&at, record->message_size, &sound);
    entry->costs = record_costs(record);
    entry->cost_count = record->cost_count;
    entry->measured_at = record->measured_at;
    entry->code = record->code;

    /* What a later release has added sorts last, and is skipped. */
    while (entry->cost_count > 1 && is_later(&entry->costs[entry->cost_count - 1]))
        entry->cost_count--;
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++)
        sound &= cost->kind < COST_KIND_COUNT &&
                 cost->from < (cost->kind == COST_USE ? (int)RESOURCE_COUNT : (int)PLACE_COUNT) &&
                 cost->to < PLACE_COUNT;
    return sound;
}

bool form_table_at(const struct form_table *table, size_t index, struct form_entry *entry)
{
    const struct record *record =
        index < table->count ? record_at(table, table_offsets(table)[index]) : NULL;

    return record && read_record(record, entry);
}

static const struct record *find_record(const struct form_table *table, const char *name)
{
    const uint32_t *slots = table_slots(table);
    struct form_key key;

    form_key_of(name, &key);
    for (uint32_t tried = 0, slot = table_first_slot(table, &key);
         slots[slot] && tried < table->slot_count;
         tried++, slot = (slot + 1) & (table->slot_count - 1)) {
        const struct record *record = record_at(table, slots[slot]);

        if (record && record->key_size == key.length + 1 &&
            memcmp(record_key(record), key.text, key.length) == 0)
            return record;
    }
    return NULL;
}

bool form_table_find(const struct form_table *table, const char *name, struct form_entry *entry)
{
    const struct record *record = find_record(table, name);

    return record && read_record(record, entry);
}

const struct cost *form_table_cost(const struct form_table *table, const char *name,
                                   enum cost_kind kind)
{
    const struct record *record = find_record(table, name);

    return record ? form_cost(&(struct form_entry){.costs = record_costs(record),
                                                   .cost_count = record->cost_count},
                              kind)
                  : NULL;
}

const struct cost *form_cost(const struct form_entry *entry, enum cost_kind kind)
{
    for (size_t i = 0; i < entry->cost_count; i++)
        if (entry->costs[i].kind == kind)
            return &entry->costs[i];
    return NULL;
}

const struct cost *form_cost_like(const struct form_entry *entry, const struct cost *like)
{
    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++)
        if (cost->kind == like->kind && cost->from == like->from && cost->to == like->to)
            return cost;
    return NULL;
}

uint64_t form_digest(const struct form_entry *entry)
{
    uint64_t hash = fnv_text(fnv_text(FNV_START, entry->name), entry->extension);
    uint64_t sum =
        fnv_double(fnv_byte(fnv_text(hash, entry->message), entry->code), entry->measured_at);

    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++) {
        uint64_t subject = fnv_byte(fnv_byte(fnv_byte(hash, cost->kind), cost->from), cost->to);

        sum += fnv_u64(fnv_byte(subject, cost->noisy), (uint64_t)cost->value << 32 | cost->error);
    }
    return sum;
}

bool form_is_noisy(const struct form_entry *entry)
{
    for (size_t i = 0; i < entry->cost_count; i++)
        if (entry->costs[i].noisy && entry->costs[i].kind != COST_USE)
            return true;
    return false;
}

bool form_is_modelled(const struct form_entry *entry)
{
    const struct cost *use = form_cost(entry, COST_USE);

    return use && !use->noisy;
}

bool form_is_eliminated(const struct form_entry *entry)
{
    const struct cost *latency = form_cost(entry, COST_LATENCY);

    return latency && latency->value == 0;
}

bool form_depends_on_data(const struct form_entry *entry)
{
    return form_cost(entry, COST_SIMPLE_RTHROUGHPUT);
}
