/* The instruction table as the map of the public contract. */
#pragma once

#include "lib/table/form_search.h"
#include "proto/value.h"
#include "proto/writer.h"

/* Which entries to write. Zeroed, it means all. */
struct form_selection {
    const struct form_pattern *patterns;
    size_t pattern_count;
    const char *after; /* the name that ended the last page, or NULL */
    size_t limit;      /* 0 for none */
};

bool form_selection_has(const struct form_selection *selection, const char *name);

void codec_write_cost(struct writer *writer, const struct form_entry *entry,
                      const struct cost *cost);
void codec_write_forms(struct writer *writer, const struct form_table *table,
                       const struct form_selection *selection);

/* Adds the entries of such a map, and gives its information. */
bool codec_add_forms(const msgpack_object *map, struct form_builder *builder,
                     struct form_table_info *info, probed_error *error);

/* Whether the table has the fingerprint that the map names. */
bool codec_check_forms(const msgpack_object *map, const struct form_table *table,
                       probed_error *error);

/* Rebuilds a whole table, and checks it against its integrity key. Release it with free(). */
struct form_table *codec_read_forms(const msgpack_object *map, probed_error *error);

/* A table from the bytes of an image in a message, checked. Release it with free(). */
struct form_table *codec_read_form_image(const msgpack_object *bytes, probed_error *error);
