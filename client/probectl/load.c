#include "client/probectl/load.h"

#include <stdio.h>

#include "lib/base/text.h"
#include "proto/codec.h"
#include "proto/json.h"

static bool read_stream(FILE *in, struct writer *bytes, probed_error *error)
{
    char chunk[16 * KIB];
    size_t got;

    while (bytes->size <= PROFILE_SIZE_MAX && (got = fread(chunk, 1, sizeof chunk, in)) > 0)
        write_raw(bytes, chunk, got);
    if (ferror(in))
        return FAIL_ERRNO(error, "cannot read it");
    if (bytes->size > PROFILE_SIZE_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "it is larger than the limit of %zu MiB",
                    PROFILE_SIZE_MAX / MIB);
    return !bytes->failed || FAIL_MEMORY(error);
}

bool document_parse(struct document *document, void *data, size_t size, probed_error *error)
{
    struct writer *bytes = &document->bytes;

    if (size == 0)
        return FAIL(error, PROBED_ERROR_DAMAGED, "it is empty");
    if (profile_is_image(data, size)) {
        const struct profile *image = profile_from_bytes(data, size, error);

        if (!image)
            return false;
        codec_write_profile(bytes, image);
    } else if (!json_read(data, size, bytes, error)) {
        return false;
    }
    return (!bytes->failed || FAIL_MEMORY(error)) &&
           message_decode(&document->message, bytes->data, bytes->size, error);
}

bool document_load(struct document *document, const char *path, probed_error *error)
{
    FILE *in = text_equal(path, "-") ? stdin : fopen(path, "rb");
    struct writer content = {0};

    *document = (struct document){0};
    if (!in)
        return FAIL_ERRNO(error, "cannot open %s", path);
    bool ok = read_stream(in, &content, error) &&
              document_parse(document, content.data, content.size, error);
    if (in != stdin)
        fclose(in);
    writer_free(&content);
    return ok || FAIL_WITHIN(error, "%s", path);
}

void document_free(struct document *document)
{
    message_free(&document->message);
    writer_free(&document->bytes);
}

struct profile *load_profile(const char *path, probed_error *error)
{
    struct document document;
    struct profile *profile = NULL;

    if (document_load(&document, path, error) &&
        !(profile = codec_read_profile(&document.message.root, error)))
        error_prefix(error, "%s", path);
    document_free(&document);
    return profile;
}
