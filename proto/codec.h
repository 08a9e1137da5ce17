/* Records and profiles as the maps of the public contract. */
#pragma once

#include "lib/profile/profile.h"
#include "proto/value.h"
#include "proto/writer.h"

void codec_write_record(struct writer *writer, const probed_record *record);
void codec_write_profile(struct writer *writer, const struct profile *profile);

/* The same, with room for more fields, which the caller writes next. */
void codec_begin_profile(struct writer *writer, const struct profile *profile, size_t extra_fields);

/* Adds the values, gaps and descriptions of a profile map. A nil value reads as NaN. */
bool codec_read_draft(const msgpack_object *map, struct draft *draft, probed_error *error);

/* Rebuilds the profile, and checks it against its integrity key. Release it with free(). */
struct profile *codec_read_profile(const msgpack_object *map, probed_error *error);
