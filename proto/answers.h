/*
 * The methods that need only a profile. The daemon answers with them, and so does probectl when
 * it reads a file. Each writes its result, or fails having written nothing.
 */
#pragma once

#include "lib/profile/profile.h"
#include "proto/value.h"
#include "proto/writer.h"

enum {
    GET_PARAMS_MAX = 1024,
    GET_GLOBS_MAX = 32, /* each one is a pass over all keys */
    GET_PATTERN_SIZE = 128,
};

typedef bool answer_fn(const struct profile *profile, const msgpack_object *params,
                       struct writer *result, probed_error *error);

answer_fn answer_get;
answer_fn answer_profile;
answer_fn answer_roofline;

/* The entries with which `status` starts. */
enum { ANSWER_SUMMARY_FIELDS = 6 };
void answer_summary_fields(const struct profile *profile, struct writer *result);

bool answer_expect_no_params(const char *method, const msgpack_object *params, probed_error *error);
