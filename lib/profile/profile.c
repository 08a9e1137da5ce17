/* Checking and reading an image. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/image.h"

bool profile_is_image(const void *bytes, size_t size)
{
    const struct profile *image = bytes;

    return size > 0 && memcmp(bytes, IMAGE_MAGIC, size_min(size, sizeof image->magic)) == 0;
}

static bool header_is_sound(const struct profile *image, size_t size, probed_error *error)
{
    if (!profile_is_image(image, size))
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "not a profile written by probed or probectl save, which also converts JSON");
    if (size < sizeof *image)
        return FAIL(error, PROBED_ERROR_DAMAGED, "the profile is truncated");
    if (image->format == __builtin_bswap32(PROFILE_FORMAT))
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "the profile has another byte order; carry it across as JSON");
    if (image->format > PROFILE_FORMAT)
        return FAIL(error, PROBED_ERROR_TOO_NEW,
                    "the profile has format %u, and this release reads up to %d; upgrade probed",
                    image->format, PROFILE_FORMAT);
    if (image->size > size)
        return FAIL(error, PROBED_ERROR_DAMAGED, "the profile is truncated");
    if (image->format == 0 || image->size != size || size % 32 != 0 ||
        image->checksum != image_checksum(image))
        return FAIL(error, PROBED_ERROR_DAMAGED, "the profile is damaged: wrong checksum");
    return true;
}

/* A checksum is no defence against a crafted file, so no offset is followed unchecked. */
static bool offsets_are_sound(const struct profile *image)
{
    if (image->strings_at != image_strings_at(image) || image->strings_at >= image->size ||
        ((const char *)image)[image->size - 1] != '\0' || image->slot_count == 0 ||
        (image->slot_count & (image->slot_count - 1)) != 0 ||
        image->record_count + image->gap_count + image->note_count > PROFILE_ENTRIES_MAX)
        return false;

    uint32_t limit = image->size - image->strings_at;
    bool sound = true;
    for (uint32_t i = 0; i < image->record_count; i++) {
        const struct image_record *record = &image_records(image)[i];

        sound &= (uint64_t)record->key + record->key_length < limit && record->unit < limit &&
                 image_string(image, record->key)[record->key_length] == '\0';
    }
    for (uint32_t i = 0; i < image->gap_count; i++)
        sound &= image_gaps(image)[i].prefix < limit && image_gaps(image)[i].message < limit;
    for (uint32_t i = 0; i < image->note_count; i++)
        sound &= image_notes(image)[i].key < limit && image_notes(image)[i].text < limit;

    bool has_empty_slot = false; /* or the search for an absent key would never end */
    for (uint32_t i = 0; i < image->slot_count; i++) {
        sound &= image_slots(image)[i] <= image->record_count;
        has_empty_slot |= image_slots(image)[i] == 0;
    }
    return sound && has_empty_slot;
}

/* Callers convert figures to integers, and print them into source code. */
static bool figures_are_finite(const struct profile *image, probed_error *error)
{
    for (uint32_t i = 0; i < image->record_count; i++) {
        const struct image_record *record = &image_records(image)[i];

        if (!isfinite(record->value) || !isfinite(record->error) || !isfinite(record->measured_at))
            return FAIL(error, PROBED_ERROR_DAMAGED,
                        "the profile is damaged: %s lacks a finite value, error or time",
                        image_string(image, record->key));
    }
    return true;
}

struct profile *profile_from_bytes(void *bytes, size_t size, probed_error *error)
{
    if (!header_is_sound(bytes, size, error))
        return NULL;
    if (!offsets_are_sound(bytes)) {
        error_set(error, PROBED_ERROR_DAMAGED, "the profile is damaged: bad index");
        return NULL;
    }
    return figures_are_finite(bytes, error) ? bytes : NULL;
}

bool profile_peek(const void *bytes, size_t size, struct profile_summary *summary)
{
    if (size < sizeof(struct profile) || memcmp(bytes, IMAGE_MAGIC, strlen(IMAGE_MAGIC)) != 0)
        return false;
    *summary = profile_summary(bytes);
    return true;
}

size_t profile_size(const struct profile *profile)
{
    return profile->size;
}

struct profile_summary profile_summary(const struct profile *profile)
{
    return (struct profile_summary){.generation = profile->generation,
                                    .fingerprint = profile->fingerprint,
                                    .integrity = profile->integrity,
                                    .settled = profile->settled != 0};
}

size_t profile_count(const struct profile *profile)
{
    return profile->record_count;
}

/* In words, the last overlapping: for so short a text, a call costs more than comparing. */
static inline bool same_bytes(const char *a, const char *b, size_t length)
{
    enum { WORD = 8 };
    bool same = memcmp(a + length - WORD, b + length - WORD, WORD) == 0;

    for (size_t at = 0; at + WORD < length; at += WORD)
        same &= memcmp(a + at, b + at, WORD) == 0;
    return same;
}

static inline bool find(const struct profile *profile, const char *key, size_t *index)
{
    const uint16_t *slots = image_slots(profile);
    size_t length = strlen(key);

    for (uint32_t slot = image_first_slot(profile, key, length); slots[slot];
         slot = (slot + 1) & (profile->slot_count - 1)) {
        const struct image_record *record = &image_records(profile)[slots[slot] - 1];
        const char *text = image_string(profile, record->key);

        if (record->key_length == length &&
            (length >= 8 ? same_bytes(text, key, length) : memcmp(text, key, length) == 0)) {
            *index = slots[slot] - 1U;
            return true;
        }
    }
    return false;
}

bool profile_find(const struct profile *profile, const char *key, size_t *index)
{
    return find(profile, key, index);
}

const char *profile_key(const struct profile *profile, size_t index)
{
    return image_string(profile, image_records(profile)[index].key);
}

/* A word that a later release added reads as `unknown`. */
static unsigned known_word(unsigned word, unsigned count)
{
    return word < count ? word : 0;
}

probed_record profile_record(const struct profile *profile, size_t index)
{
    const struct image_record *record = &image_records(profile)[index];

    return (probed_record){
        .key = image_string(profile, record->key),
        .value = record->value,
        .error = record->error,
        .measured_at = record->measured_at,
        .unit = image_string(profile, record->unit),
        .origin = origin_names[known_word(record->origin, ORIGIN_COUNT)],
        .thermal_state = thermal_names[known_word(record->thermal_state, THERMAL_COUNT)],
        .stable = record->stable != 0,
        .noisy = record->noisy != 0,
    };
}

double profile_value(const struct profile *profile, const char *key, double fallback)
{
    size_t index;

    return find(profile, key, &index) ? image_records(profile)[index].value : fallback;
}

bool profile_gap(const struct profile *profile, size_t index, struct profile_gap *gap)
{
    if (index >= profile->gap_count)
        return false;

    const struct image_gap *entry = &image_gaps(profile)[index];
    *gap = (struct profile_gap){.prefix = image_string(profile, entry->prefix),
                                .code = known_word(entry->code, GAP_COUNT),
                                .message = image_string(profile, entry->message)};
    return true;
}

bool profile_note(const struct profile *profile, size_t index, struct profile_note *note)
{
    if (index >= profile->note_count)
        return false;
    note->key = image_string(profile, image_notes(profile)[index].key);
    note->text = image_string(profile, image_notes(profile)[index].text);
    return true;
}

const char *profile_text(const struct profile *profile, const char *key)
{
    struct profile_note note;

    for (size_t i = 0; profile_note(profile, i, &note); i++)
        if (text_equal(note.key, key))
            return note.text;
    return "";
}
