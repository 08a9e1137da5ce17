/*
 * The instruction table: one flat, indexed, immutable image, the same in memory and on disk.
 *
 * Each lookup checks what it touches, so that not even a forged table leads outside its bytes.
 */
#pragma once

#include <string.h>

#include "lib/base/words.h"
#include "lib/table/cost.h"

enum { FORM_TABLE_FORMAT = 2 };

/* Raise it when costs are measured so that they come out differently. Stored ones are redone. */
enum { FORM_TABLE_METHOD = 1 };

/* Several times the largest real table. */
#define FORM_TABLE_SIZE_MAX (12 * MIB)
enum { FORM_TABLE_FORMS_MAX = 65536 };

/* The name of an entry that stands for every form, where none can be measured. */
#define FORM_ANY "*"

/* The first kind of core. The others are "cpu:1" and so on. */
#define FORM_FIRST_KIND "cpu"
enum { FORM_KIND_SIZE = 16, FORM_KINDS_MAX = 8 };

/* NULL and "" name the first kind too. */
static inline bool form_kind_is_first(const char *kind)
{
    return !kind || !*kind || strcmp(kind, FORM_FIRST_KIND) == 0;
}

static inline const char *form_kind_name(const char *kind)
{
    return form_kind_is_first(kind) ? FORM_FIRST_KIND : kind;
}

struct form_table;

/* Seven kilobytes, which a library must keep off its caller's stack. */
struct form_table_info {
    char machine_id[24], boot_id[64], arch[16], cpu_name[128];
    double started_at; /* costs from before this are to be measured again */
    uint32_t method;
    uint32_t settled;
    struct model model;
    char kind[FORM_KIND_SIZE]; /* of core, as the profile names its device */
    uint32_t decoder_version;  /* of what named the forms; 0 if unknown */
    uint32_t reserved;
};

/* A form has costs, or else a reason for having none. The pointers are into the table. */
struct form_entry {
    const char *name, *extension;
    const struct cost *costs;
    size_t cost_count;
    double measured_at;
    enum gap_code code;
    const char *message;
};

/* Whether they start as a table does. */
bool form_table_is_image(const void *bytes, size_t size);

/* Checks the header of bytes that are aligned as malloc() aligns. Returns them, or NULL. */
const struct form_table *form_table_from_bytes(const void *bytes, size_t size, probed_error *error);

/* Whether they have an earlier format, which must be upgraded first. */
bool form_table_is_old(const void *bytes, size_t size);

/* Release the result with free(). */
struct form_table *form_table_upgrade(const void *bytes, size_t size, probed_error *error);

/* Checks the checksum, which finds any accidental damage. */
bool form_table_is_intact(const struct form_table *table, probed_error *error);

/* Checks that, and every entry. */
bool form_table_check(const struct form_table *table, probed_error *error);

size_t form_table_size(const struct form_table *table);
const struct form_table_info *form_table_info(const struct form_table *table);
uint64_t form_table_fingerprint(const struct form_table *table);

/* All entries, those among them that have costs, and those that are still to get them. */
size_t form_table_count(const struct form_table *table);
size_t form_table_measured_count(const struct form_table *table);
size_t form_table_pending_count(const struct form_table *table);

/* Entries are in the order of their names. */
bool form_table_at(const struct form_table *table, size_t index, struct form_entry *entry);

/* Ignores case and spaces. */
bool form_table_find(const struct form_table *table, const char *name, struct form_entry *entry);

/* One cost, or NULL. Quicker, since it does not read the rest of the entry. */
const struct cost *form_table_cost(const struct form_table *table, const char *name,
                                   enum cost_kind kind);

/* The first cost of a kind, or NULL. */
const struct cost *form_cost(const struct form_entry *entry, enum cost_kind kind);

/* The one that says the same thing of this form, or NULL. */
const struct cost *form_cost_like(const struct form_entry *entry, const struct cost *like);

/* A hash of all that it says, on any machine and in any order of its costs. */
uint64_t form_digest(const struct form_entry *entry);

/* Whether any cost is, its use of resources aside. */
bool form_is_noisy(const struct form_entry *entry);

/* Whether its use of resources is known, and up to date. */
bool form_is_modelled(const struct form_entry *entry);

/* Whether the core does it while renaming, as it may a move: its result then takes no time. */
bool form_is_eliminated(const struct form_entry *entry);

bool form_depends_on_data(const struct form_entry *entry);

/* Building */

/* Starts zeroed. A failed allocation is remembered until the end. */
struct form_builder {
    uint8_t *records;
    size_t size, capacity;
    size_t count;
    bool out_of_memory;
};

/* Copies the entry. Of two with one name, the later counts. */
void form_builder_add(struct form_builder *builder, const struct form_entry *entry);

/* Release the result with free(). The builder can be added to again. */
struct form_table *form_builder_freeze(const struct form_builder *builder,
                                       const struct form_table_info *info, probed_error *error);

void form_builder_free(struct form_builder *builder);

/* The same forms and model under other information. Release it with free(). */
struct form_table *form_table_copy(const struct form_table *table,
                                   const struct form_table_info *info, probed_error *error);
