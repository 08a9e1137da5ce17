/*
 * The layout of a profile, format 1. Private to lib/profile. Saved profiles are these bytes, so
 * any change here is a new format.
 *
 *     header | records | gaps | notes | hash slots | strings
 *
 * Entries are sorted by key, and name their strings by offset into the last section.
 */
#pragma once

#include <string.h>

#include "lib/base/hash.h"
#include "lib/profile/profile.h"

#define IMAGE_MAGIC "PROBED\r\n" /* the line end exposes a transfer in text mode */

struct profile {
    char magic[8];
    uint32_t format;
    uint32_t size;     /* of the whole image; a multiple of 32 */
    uint64_t checksum; /* of all that follows this field */
    uint64_t generation, fingerprint, integrity;
    uint32_t record_count, gap_count, note_count;
    uint32_t slot_count; /* a power of two, above record_count */
    uint32_t strings_at;
    uint32_t settled;
    uint8_t reserved[16];
};

struct image_record {
    double value, error, measured_at;
    uint32_t key, unit;
    uint8_t key_length, origin, thermal_state, stable, noisy;
    uint8_t reserved[3];
};

struct image_gap {
    uint32_t prefix, code, message;
};

struct image_note {
    uint32_t key, text;
};

_Static_assert(sizeof(struct profile) == 88 && sizeof(struct image_record) == 40,
               "the file format has no padding that could differ between machines");

static inline struct image_record *image_records(const struct profile *image)
{
    return (struct image_record *)(image + 1);
}

static inline struct image_gap *image_gaps(const struct profile *image)
{
    return (struct image_gap *)(image_records(image) + image->record_count);
}

static inline struct image_note *image_notes(const struct profile *image)
{
    return (struct image_note *)(image_gaps(image) + image->gap_count);
}

/* Open addressing with linear probing. A slot holds a record's index plus one, or 0. */
static inline uint16_t *image_slots(const struct profile *image)
{
    return (uint16_t *)(image_notes(image) + image->note_count);
}

static inline char *image_string(const struct profile *image, uint32_t offset)
{
    return (char *)image + image->strings_at + offset;
}

static inline uint64_t image_strings_at(const struct profile *header)
{
    return sizeof *header + (uint64_t)header->record_count * sizeof(struct image_record) +
           (uint64_t)header->gap_count * sizeof(struct image_gap) +
           (uint64_t)header->note_count * sizeof(struct image_note) +
           (uint64_t)header->slot_count * sizeof(uint16_t);
}

/* Where the search for a key starts. Eight bytes a step: a lookup has 25 ns in all. */
static inline uint32_t image_first_slot(const struct profile *image, const char *key, size_t length)
{
    uint64_t hash = length;
    char padded[8] = {0};

    for (size_t at = 0; at + 8 < length; at += 8)
        hash = hash_word(hash, key + at);
    hash = hash_word(hash, length >= 8 ? key + length - 8 : memcpy(padded, key, length));
    return (uint32_t)hash & (image->slot_count - 1);
}

/* Four independent lanes, since FNV-1a would take longer than the rest of opening a profile. */
static inline uint64_t image_checksum(const struct profile *image)
{
    const char *bytes = (const char *)image;
    uint64_t lanes[4] = {hash_word(1, &image->generation), 2, 3, 4};

    for (size_t at = offsetof(struct profile, fingerprint); at < image->size; at += sizeof lanes)
        for (size_t i = 0; i < COUNT(lanes); i++)
            lanes[i] = hash_word(lanes[i], bytes + at + 8 * i);
    return hash_word(hash_word(hash_word(lanes[0], &lanes[1]), &lanes[2]), &lanes[3]);
}
