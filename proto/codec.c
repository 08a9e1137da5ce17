#include "proto/codec.h"

#include "lib/base/text.h"

void codec_write_record(struct writer *writer, const probed_record *record)
{
    write_map(writer, 8);
    write_double_field(writer, "value", record->value);
    write_text_field(writer, "unit", record->unit);
    write_double_field(writer, "error", record->error);
    write_text_field(writer, "origin", record->origin);
    write_bool_field(writer, "stable", record->stable);
    write_bool_field(writer, "noisy", record->noisy);
    write_double_field(writer, "measured_at", record->measured_at);
    write_text_field(writer, "thermal_state", record->thermal_state);
}

static void write_gaps(struct writer *writer, const struct profile *profile)
{
    struct profile_gap gap;
    size_t count = 0;

    while (profile_gap(profile, count, &gap))
        count++;
    write_map(writer, count);
    for (size_t i = 0; profile_gap(profile, i, &gap); i++) {
        write_text(writer, gap.prefix);
        write_map(writer, 2);
        write_text_field(writer, "code", gap_names[gap.code]);
        write_text_field(writer, "message", gap.message);
    }
}

static void write_notes_of(struct writer *writer, const struct profile *profile, const char *device)
{
    struct profile_note note;
    size_t count = 0;

    for (size_t i = 0; profile_note(profile, i, &note); i++)
        count += key_has_prefix(note.key, device);
    write_map(writer, count);
    for (size_t i = 0; profile_note(profile, i, &note); i++)
        if (key_has_prefix(note.key, device))
            write_text_field(writer, key_rest(note.key), note.text);
}

/* Advances to the next device that has notes. Sorting keeps those of a device together. */
static bool next_device(const struct profile *profile, size_t *index, char device[DEVICE_SIZE])
{
    struct profile_note note;

    while (profile_note(profile, (*index)++, &note)) {
        if (!key_has_prefix(note.key, device) && !key_has_prefix(note.key, "machine")) {
            key_device(note.key, device);
            return true;
        }
    }
    return false;
}

static void write_devices(struct writer *writer, const struct profile *profile)
{
    char device[DEVICE_SIZE] = "";
    size_t count = 0;

    for (size_t index = 0; next_device(profile, &index, device);)
        count++;
    write_map(writer, count);
    device[0] = '\0';
    for (size_t index = 0; next_device(profile, &index, device);) {
        write_text(writer, device);
        write_notes_of(writer, profile, device);
    }
}

void codec_write_profile(struct writer *writer, const struct profile *profile)
{
    codec_begin_profile(writer, profile, 0);
}

void codec_begin_profile(struct writer *writer, const struct profile *profile, size_t extra_fields)
{
    struct profile_summary summary = profile_summary(profile);

    write_map(writer, 9 + extra_fields);
    write_uint_field(writer, "format", PROFILE_FORMAT);
    write_uint_field(writer, "generation", summary.generation);
    write_hash_field(writer, "fingerprint", summary.fingerprint);
    write_bool_field(writer, "settled", summary.settled);
    write_hash_field(writer, "integrity", summary.integrity);
    write_text(writer, "machine");
    write_notes_of(writer, profile, "machine");
    write_text(writer, "devices");
    write_devices(writer, profile);
    write_text(writer, "values");
    write_map(writer, profile_count(profile));
    for (size_t i = 0; i < profile_count(profile); i++) {
        probed_record record = profile_record(profile, i);

        write_text(writer, record.key);
        codec_write_record(writer, &record);
    }
    write_text(writer, "unavailable");
    write_gaps(writer, profile);
}

/* Reads one entry of a map into the draft. Its key has been checked. */
typedef bool entry_reader(const char *key, const msgpack_object *value, struct draft *draft,
                          probed_error *error);

static bool read_entries(const msgpack_object *map, const char *prefix, entry_reader *read_entry,
                         struct draft *draft, probed_error *error)
{
    for (size_t i = 0; value_is(map, MSGPACK_OBJECT_MAP) && i < map->via.map.size; i++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[i];
        char name[KEY_SIZE];
        char key[KEY_SIZE];

        if (draft->figures.count + draft->gaps.count + draft->notes.count >= PROFILE_ENTRIES_MAX)
            return FAIL(error, PROBED_ERROR_LIMIT, "a profile holds at most %d entries",
                        PROFILE_ENTRIES_MAX);
        if (!value_text(&entry->key, name, sizeof name) ||
            !text_format(key, sizeof key, "%s%s%s", prefix, *prefix ? "." : "", name) ||
            !key_is_valid(key)) {
            if (*prefix) /* a description that somebody has added */
                continue;
            return FAIL(error, PROBED_ERROR_DAMAGED, "\"%s\" is not a valid key", name);
        }
        if (!read_entry(key, &entry->val, draft, error))
            return false;
    }
    return true;
}

static bool read_figure(const char *key, const msgpack_object *record, struct draft *draft,
                        probed_error *error)
{
    struct figure figure = {.value = value_number(value_field(record, "value")),
                            .error = value_number(value_field(record, "error")),
                            .measured_at = value_number(value_field(record, "measured_at")),
                            .stable = value_true(value_field(record, "stable")),
                            .noisy = value_true(value_field(record, "noisy"))};
    char word[32];

    if (!value_is(record, MSGPACK_OBJECT_MAP))
        return FAIL(error, PROBED_ERROR_DAMAGED, "%s is not a record", key);
    text_copy(figure.key, sizeof figure.key, key);
    value_text(value_field(record, "unit"), figure.unit, sizeof figure.unit);
    value_text(value_field(record, "origin"), word, sizeof word);
    figure.origin = origin_parse(word);
    value_text(value_field(record, "thermal_state"), word, sizeof word);
    figure.thermal_state = thermal_parse(word);
    draft_put_figure(draft, &figure);
    return true;
}

static bool read_gap(const char *key, const msgpack_object *reason, struct draft *draft,
                     probed_error *error)
{
    struct gap gap = {0};
    char word[32];

    if (!value_text(value_field(reason, "code"), word, sizeof word))
        return FAIL(error, PROBED_ERROR_DAMAGED, "%s is unavailable without a code", key);
    gap.code = gap_parse(word);
    text_copy(gap.key, sizeof gap.key, key);
    value_text(value_field(reason, "message"), gap.message, sizeof gap.message);
    draft_put_gap(draft, &gap);
    return true;
}

static bool read_note(const char *key, const msgpack_object *text, struct draft *draft,
                      probed_error *error)
{
    struct note note = {0};

    (void)error; /* a description that is not text is from a later release, and is passed over */
    text_copy(note.key, sizeof note.key, key);
    if (value_text(text, note.text, sizeof note.text))
        draft_put_note(draft, &note);
    return true;
}

static bool read_device(const char *device, const msgpack_object *notes, struct draft *draft,
                        probed_error *error)
{
    return read_entries(notes, device, read_note, draft, error);
}

bool codec_read_draft(const msgpack_object *map, struct draft *draft, probed_error *error)
{
    if (!value_is(value_field(map, "values"), MSGPACK_OBJECT_MAP))
        return FAIL(error, PROBED_ERROR_DAMAGED, "not a profile: it has no \"values\"");
    return read_entries(value_field(map, "values"), "", read_figure, draft, error) &&
           read_entries(value_field(map, "unavailable"), "", read_gap, draft, error) &&
           read_entries(value_field(map, "devices"), "", read_device, draft, error) &&
           read_device("machine", value_field(map, "machine"), draft, error) &&
           (!draft->out_of_memory || FAIL_MEMORY(error));
}

static bool read_summary(const msgpack_object *map, struct profile_summary *summary,
                         probed_error *error)
{
    uint64_t format;

    if (!value_uint(value_field(map, "format"), &format))
        return FAIL(error, PROBED_ERROR_DAMAGED, "not a profile: it has no \"format\"");
    if (format > PROFILE_FORMAT)
        return FAIL(error, PROBED_ERROR_TOO_NEW,
                    "the profile has format %llu, and this release reads up to %d; upgrade probed",
                    (unsigned long long)format, PROFILE_FORMAT);
    summary->settled = value_true(value_field(map, "settled"));
    return (value_uint(value_field(map, "generation"), &summary->generation) &&
            value_hash(value_field(map, "fingerprint"), &summary->fingerprint) &&
            value_hash(value_field(map, "integrity"), &summary->integrity)) ||
           FAIL(error, PROBED_ERROR_DAMAGED,
                "the profile lacks its generation, fingerprint or integrity key");
}

/* It must also pass as a file would, since anyone can compute the key. */
static bool is_as_claimed(struct profile *profile, const struct profile_summary *claimed,
                          probed_error *error)
{
    struct profile_summary found = profile_summary(profile);

    if (found.integrity != claimed->integrity || found.fingerprint != claimed->fingerprint)
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "the profile does not match its integrity key: it was edited or damaged");
    return profile_from_bytes(profile, profile_size(profile), error) != NULL;
}

/* Returns whether there were any. */
static bool drop_unknown_notes(struct draft *draft)
{
    static const char *const known[] = {
        "machine.id",        "machine.gpu_id", "machine.gpu_choice", "machine.boot_id",
        "machine.arch",      "machine.os",     "machine.cpu_name",   "machine.cpu_id",
        "machine.microcode", "machine.cpus",   "machine.method",     "machine.probed_version",
        "cpu.tick_source",   "cpu*.name",      "cpu*.core_type",     "cpu*.isa",
        "cpu*.*.mode",       "gpu*.name",      "gpu*.bus",           "gpu*.kind",
        "gpu*.driver",       "gpu*.api",       "gpu*.matrix.*"};
    size_t before = draft->notes.count;

    NOTES_EACH(note, draft)
        if (!key_matches_any(note->key, known, COUNT(known)))
            DRAFT_MARK(note);
    draft_sweep(draft);
    return draft->notes.count < before;
}

static struct profile *build_as_claimed(const struct draft *draft,
                                        const struct profile_summary *claimed, probed_error *error)
{
    struct profile *profile = profile_build(draft, claimed->generation, claimed->settled, error);

    if (!profile || is_as_claimed(profile, claimed, error))
        return profile;
    free(profile);
    return NULL;
}

struct profile *codec_read_profile(const msgpack_object *map, probed_error *error)
{
    struct profile_summary claimed;
    struct draft draft = {0};
    struct profile *profile = NULL;

    /* An unknown description is under the key if a later release wrote it, and not if a user did.
     */
    if (read_summary(map, &claimed, error) && codec_read_draft(map, &draft, error) &&
        !(profile = build_as_claimed(&draft, &claimed, error)) && drop_unknown_notes(&draft))
        profile = build_as_claimed(&draft, &claimed, error);
    draft_free(&draft);
    return profile;
}
