/* From a draft to an image, with its fingerprint and integrity key. */
#include <stdlib.h>

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/profile/image.h"

static uint64_t add_to_fingerprint(uint64_t hash, const char *key, double value)
{
    return fnv_double(fnv_text(hash, key), value);
}

uint64_t profile_fingerprint_of(const struct profile *profile, const char *const *globs,
                                size_t count)
{
    uint64_t hash = FNV_START;
    bool any = false;

    for (size_t i = 0; i < profile_count(profile); i++) {
        probed_record record = profile_record(profile, i);

        if (record.stable && key_matches_any(record.key, globs, count)) {
            hash = add_to_fingerprint(hash, record.key, record.value);
            any = true;
        }
    }
    return !any ? 0 : hash ? hash : 1;
}

static uint64_t fingerprint_of(const struct draft *draft)
{
    uint64_t hash = FNV_START;

    FIGURES_EACH(figure, draft)
        if (figure->stable)
            hash = add_to_fingerprint(hash, figure->key, figure->value);
    return hash ? hash : 1; /* 0 means no profile */
}

/* docs/formats.md specifies this, so that other programs can compute it. */
static uint64_t integrity_of(const struct draft *draft, const struct profile *header)
{
    uint64_t hash = fnv_u64(fnv_u64(FNV_START, header->generation), header->fingerprint);

    hash = fnv_u64(fnv_byte(hash, (uint8_t)header->settled), header->record_count);
    FIGURES_EACH(figure, draft) {
        hash = fnv_text(fnv_double(fnv_text(hash, figure->key), figure->value), figure->unit);
        hash = fnv_text(fnv_double(hash, figure->error), origin_names[figure->origin]);
        hash = fnv_byte(fnv_byte(hash, figure->stable), figure->noisy);
        hash = fnv_double(hash, figure->measured_at);
        hash = fnv_text(hash, thermal_names[figure->thermal_state]);
    }
    hash = fnv_u64(hash, header->gap_count);
    GAPS_EACH(gap, draft)
        hash = fnv_text(fnv_text(fnv_text(hash, gap->key), gap_names[gap->code]), gap->message);
    NOTES_EACH(note, draft)
        hash = fnv_text(fnv_text(hash, note->key), note->text);
    return hash;
}

static size_t strings_size(const struct draft *draft)
{
    size_t size = 1; /* an image always ends in a terminator */

    FIGURES_EACH(figure, draft)
        size += strlen(figure->key) + strlen(figure->unit) + 2;
    GAPS_EACH(gap, draft)
        size += strlen(gap->key) + strlen(gap->message) + 2;
    NOTES_EACH(note, draft)
        size += strlen(note->key) + strlen(note->text) + 2;
    return size;
}

static uint32_t add_string(struct profile *image, uint32_t *used, const char *text)
{
    uint32_t offset = *used;
    size_t size = strlen(text) + 1;

    memcpy(image_string(image, offset), text, size);
    *used += (uint32_t)size;
    return offset;
}

static void index_record(struct profile *image, const char *key, size_t index)
{
    uint32_t slot = image_first_slot(image, key, strlen(key));

    while (image_slots(image)[slot])
        slot = (slot + 1) & (image->slot_count - 1);
    image_slots(image)[slot] = (uint16_t)(index + 1);
}

static void fill(struct profile *image, const struct draft *draft)
{
    struct image_record *record = image_records(image);
    struct image_gap *gap_out = image_gaps(image);
    struct image_note *note_out = image_notes(image);
    uint32_t used = 0;

    FIGURES_EACH(figure, draft) {
        *record = (struct image_record){.value = figure->value,
                                        .error = figure->error,
                                        .measured_at = figure->measured_at,
                                        .key_length = (uint8_t)strlen(figure->key),
                                        .origin = figure->origin,
                                        .thermal_state = figure->thermal_state,
                                        .stable = figure->stable,
                                        .noisy = figure->noisy};
        record->key = add_string(image, &used, figure->key);
        record->unit = add_string(image, &used, figure->unit);
        index_record(image, figure->key, (size_t)(record++ - image_records(image)));
    }
    GAPS_EACH(gap, draft) {
        gap_out->code = gap->code;
        gap_out->prefix = add_string(image, &used, gap->key);
        gap_out++->message = add_string(image, &used, gap->message);
    }
    NOTES_EACH(note, draft) {
        note_out->key = add_string(image, &used, note->key);
        note_out++->text = add_string(image, &used, note->text);
    }
}

struct profile *profile_build(const struct draft *draft, uint64_t generation, bool settled,
                              probed_error *error)
{
    if (draft->figures.count + draft->gaps.count + draft->notes.count > PROFILE_ENTRIES_MAX) {
        error_set(error, PROBED_ERROR_LIMIT, "a profile holds at most %d entries",
                  PROFILE_ENTRIES_MAX);
        return NULL;
    }

    struct profile header = {.magic = IMAGE_MAGIC,
                             .format = PROFILE_FORMAT,
                             .generation = generation,
                             .fingerprint = fingerprint_of(draft),
                             .settled = settled,
                             .record_count = (uint32_t)draft->figures.count,
                             .gap_count = (uint32_t)draft->gaps.count,
                             .note_count = (uint32_t)draft->notes.count,
                             .slot_count = 2};
    while (header.slot_count < 3 * header.record_count)
        header.slot_count *= 2;
    header.integrity = integrity_of(draft, &header);
    header.strings_at = (uint32_t)image_strings_at(&header);
    header.size = (uint32_t)(header.strings_at + strings_size(draft) + 31) / 32 * 32;

    struct profile *image = draft->out_of_memory ? NULL : calloc(1, header.size);
    if (!image) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *image = header;
    fill(image, draft);
    image->checksum = image_checksum(image);
    return image;
}
