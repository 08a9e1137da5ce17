/* The methods that need only an instruction table. */
#pragma once

#include "lib/predict/predict.h"
#include "proto/form_codec.h"

/* A page of so many forms is under half a megabyte. Each pattern is a pass over all names. */
enum { INSTRUCTIONS_PAGE = 500, INSTRUCTIONS_PATTERNS_MAX = 8 };

/* Fails, with the nearest names or a reason, if a pattern matches no entry. */
bool answer_check_pattern(const struct form_table *table, const struct form_pattern *pattern,
                          const char *typed, probed_error *error);

/*
 * Of the tables of each kind of core, the one that the last param names: as a map's `kind`, or as
 * a string such as "cpu:1". Without one it is the first.
 */
const struct form_table *answer_choose_table(const struct form_table *const *tables, size_t count,
                                             const msgpack_object *params, probed_error *error);

bool answer_instructions(const struct form_table *table, const msgpack_object *params,
                         struct writer *result, probed_error *error);

/* The caller writes `more_fields` further entries of the map. */
void answer_write_prediction(const struct prediction *prediction, size_t more_fields,
                             struct writer *result);

bool answer_predict(const struct form_table *table, const msgpack_object *params,
                    struct writer *result, probed_error *error);

/* The entries with which the `instructions` field of `status` starts. */
enum { ANSWER_TABLE_FIELDS = 5 };
void answer_table_fields(const struct form_table *table, bool published, struct writer *result);
