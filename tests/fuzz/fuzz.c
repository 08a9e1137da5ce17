#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "proto/inbox.h"

void fuzz_fail(const char *file, int line, const char *condition)
{
    dprintf(STDERR_FILENO, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

void fuzz_beside(const char *program, const char *name, char out[PATH_SIZE])
{
    REQUIRE(realpath(program, out));
    *strrchr(out, '/') = '\0';
    REQUIRE(text_append(out, PATH_SIZE, "/%s", name));
}

void *fuzz_copy(const void *data, size_t size)
{
    void *copy = malloc(size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */

    REQUIRE(copy);
    return memcpy(copy, data, size);
}

/* Uninstrumented, or a long page would cost more to check than to write. */
__attribute__((no_sanitize("coverage"))) bool fuzz_is_printable(const char *text, size_t size,
                                                                const char *allowed)
{
    for (size_t at = 0, length; at < size; at += length) {
        unsigned char first = (unsigned char)text[at];
        char clean[5];

        length = first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
        if ((first >= ' ' && first <= '~') || (first && strchr(allowed, first)))
            continue;
        if (at + length > size)
            return false;
        text_clean(clean, sizeof clean, text + at, length);
        if (memcmp(clean, text + at, length) != 0)
            return false;
    }
    return true;
}

void require_clear_error(const probed_error *error)
{
    size_t length = strnlen(error->message, sizeof error->message);

    REQUIRE(error->code > PROBED_OK && error->code != PROBED_ERROR_INTERNAL);
    REQUIRE(error->code != PROBED_ERROR_NO_MEMORY); /* no input here is large enough */
    REQUIRE(length > 0 && length < sizeof error->message);
    REQUIRE(fuzz_is_printable(error->message, length, ""));
}

void require_one_message(const struct writer *bytes, struct message *message)
{
    struct frame_scan scan = {0};

    REQUIRE(frame_scan(&scan, bytes->data, bytes->size, INBOX_MESSAGE_MAX, NULL) == FRAME_WHOLE);
    REQUIRE(scan.size == bytes->size);
    REQUIRE(message_decode(message, bytes->data, bytes->size, NULL));
}

struct profile *require_profile(const struct draft *draft)
{
    struct profile *profile = profile_build(draft, 1, true, NULL);

    REQUIRE(profile && profile_from_bytes(profile, profile_size(profile), NULL));
    return profile;
}

void fuzz_draft_of(const struct profile *profile, struct draft *draft)
{
    struct profile_gap gap_in;
    struct profile_note note_in;

    for (size_t i = 0; i < profile_count(profile); i++) {
        probed_record record = profile_record(profile, i);
        struct figure figure = {.value = record.value,
                                .error = record.error,
                                .measured_at = record.measured_at,
                                .origin = origin_parse(record.origin),
                                .thermal_state = thermal_parse(record.thermal_state),
                                .stable = record.stable,
                                .noisy = record.noisy};

        text_copy(figure.key, sizeof figure.key, record.key);
        text_clean(figure.unit, sizeof figure.unit, record.unit, strlen(record.unit));
        if (key_is_valid(figure.key))
            draft_put_figure(draft, &figure);
    }
    for (size_t i = 0; profile_gap(profile, i, &gap_in); i++) {
        struct gap gap = {.code = gap_in.code};

        text_copy(gap.key, sizeof gap.key, gap_in.prefix);
        text_copy(gap.message, sizeof gap.message, gap_in.message);
        if (key_is_valid(gap.key))
            draft_put_gap(draft, &gap);
    }
    for (size_t i = 0; profile_note(profile, i, &note_in); i++) {
        struct note note = {0};

        text_copy(note.key, sizeof note.key, note_in.key);
        text_copy(note.text, sizeof note.text, note_in.text);
        if (key_is_valid(note.key))
            draft_put_note(draft, &note);
    }
}
