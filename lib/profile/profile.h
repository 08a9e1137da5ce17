/*
 * A profile: one flat, indexed, immutable image of the figures, the same in memory and on disk.
 * Opening one is a checksum and a bounds check. image.h has the layout.
 */
#pragma once

#include "lib/profile/draft.h"

enum { PROFILE_FORMAT = 1 };

/* Some fifty times the largest real profile. */
#define PROFILE_SIZE_MAX (8 * MIB)
enum { PROFILE_ENTRIES_MAX = 16384 };

struct profile;

struct profile_summary {
    uint64_t generation;
    uint64_t fingerprint; /* of the stable values */
    uint64_t integrity;   /* of the whole content, whatever its encoding */
    bool settled;
};

struct profile_gap {
    const char *prefix;
    enum gap_code code;
    const char *message;
};

struct profile_note {
    const char *key;
    const char *text;
};

/* Freezes a draft. Release the result with free(). */
struct profile *profile_build(const struct draft *draft, uint64_t generation, bool settled,
                              probed_error *error);

/* Whether they start as an image does. */
bool profile_is_image(const void *bytes, size_t size);

/* Checks bytes from outside, which must be aligned as malloc() aligns. Returns them, or NULL. */
struct profile *profile_from_bytes(void *bytes, size_t size, probed_error *error);

/* The summary in the first bytes of an image, unchecked. */
bool profile_peek(const void *bytes, size_t size, struct profile_summary *summary);

size_t profile_size(const struct profile *profile);
struct profile_summary profile_summary(const struct profile *profile);

/* The fingerprint of just the stable figures that match a key or glob; 0 if none does. */
uint64_t profile_fingerprint_of(const struct profile *profile, const char *const *globs,
                                size_t count);

/* Records are numbered in key order. */
size_t profile_count(const struct profile *profile);
bool profile_find(const struct profile *profile, const char *key, size_t *index);
const char *profile_key(const struct profile *profile, size_t index);
probed_record profile_record(const struct profile *profile, size_t index);
double profile_value(const struct profile *profile, const char *key, double fallback);

/* These are false past the last entry. */
bool profile_gap(const struct profile *profile, size_t index, struct profile_gap *gap);
bool profile_note(const struct profile *profile, size_t index, struct profile_note *note);

/* The note under a key, or "". */
const char *profile_text(const struct profile *profile, const char *key);

/* Says why a key or glob has no record: not ready, unavailable or mistyped. */
void profile_explain(const struct profile *profile, const char *key, probed_error *error);
