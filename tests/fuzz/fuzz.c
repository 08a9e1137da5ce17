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

struct profile *require_profile(const struct table *table)
{
    struct profile *profile = profile_build(table, 1, true, NULL);

    REQUIRE(profile && profile_from_bytes(profile, profile_size(profile), NULL));
    return profile;
}
