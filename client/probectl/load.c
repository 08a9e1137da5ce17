#include "client/probectl/load.h"

#include <stdio.h>

#include "lib/base/text.h"
#include "proto/codec.h"
#include "proto/form_codec.h"
#include "proto/json.h"

/* For JSON that holds an instruction table: about three times the largest real one. */
#define DOCUMENT_SIZE_MAX (64 * MIB)

bool load_stream(FILE *in, size_t limit, struct writer *bytes, probed_error *error)
{
    char chunk[16 * KIB];
    size_t got;

    while (bytes->size <= limit && (got = fread(chunk, 1, sizeof chunk, in)) > 0)
        write_raw(bytes, chunk, got);
    if (ferror(in))
        return FAIL_ERRNO(error, "cannot read it");
    return !bytes->failed || FAIL_MEMORY(error);
}

static const msgpack_object *table_map(const struct document *document)
{
    const msgpack_object *root = &document->message.root;

    return value_field(root, "forms") && !value_field(root, "values")
               ? root
               : value_field(root, "instructions");
}

static bool fail_too_large(probed_error *error)
{
    return FAIL(error, PROBED_ERROR_LIMIT,
                "it is larger than the limit of %zu MiB, or of %zu MiB with an instruction table",
                PROFILE_SIZE_MAX / MIB, DOCUMENT_SIZE_MAX / MIB);
}

bool document_parse(struct document *document, void *data, size_t size, probed_error *error)
{
    struct writer *bytes = &document->bytes;

    if (size == 0)
        return FAIL(error, PROBED_ERROR_DAMAGED, "it is empty");
    if (size > DOCUMENT_SIZE_MAX)
        return fail_too_large(error);
    if (form_table_is_image(data, size)) {
        write_raw(bytes, data, size);
        document->is_table_image = true;
        return !bytes->failed || FAIL_MEMORY(error);
    }
    if (profile_is_image(data, size)) {
        const struct profile *image = profile_from_bytes(data, size, error);

        if (!image)
            return false;
        codec_write_profile(bytes, image);
    } else if (!json_read(data, size, bytes, error)) {
        return false;
    }
    return (!bytes->failed || FAIL_MEMORY(error)) &&
           message_decode(&document->message, bytes->data, bytes->size, error) &&
           (size <= PROFILE_SIZE_MAX || table_map(document) || fail_too_large(error));
}

bool load_bytes(const char *path, size_t limit, struct writer *bytes, probed_error *error)
{
    FILE *in = text_equal(path, "-") ? stdin : fopen(path, "rb");

    if (!in)
        return FAIL_ERRNO(error, "cannot open %s", path);

    bool ok = load_stream(in, limit, bytes, error) || FAIL_WITHIN(error, "%s", path);
    if (in != stdin)
        fclose(in);
    return ok;
}

bool document_load(struct document *document, const char *path, probed_error *error)
{
    struct writer content = {0};

    *document = (struct document){.path = path};
    bool ok = load_bytes(path, DOCUMENT_SIZE_MAX, &content, error) &&
              (document_parse(document, content.data, content.size, error) ||
               FAIL_WITHIN(error, "%s", path));
    writer_free(&content);
    return ok;
}

void document_free(struct document *document)
{
    message_free(&document->message);
    writer_free(&document->bytes);
}

bool document_has_profile(const struct document *document)
{
    return !document->is_table_image && table_map(document) != &document->message.root;
}

struct profile *document_profile(const struct document *document, probed_error *error)
{
    struct profile *profile = NULL;

    if (!document_has_profile(document))
        error_set(error, PROBED_ERROR_UNAVAILABLE, "it holds an instruction table, and no profile");
    else
        profile = codec_read_profile(&document->message.root, error);
    if (!profile)
        error_prefix(error, "%s", document->path);
    return profile;
}

/* As `probed --once` prints it. */
static const msgpack_object *other_kind_map(const struct document *document, const char *kind)
{
    char key[KEY_SIZE];

    return kind && text_format(key, sizeof key, "instructions.%s", kind)
               ? value_field(&document->message.root, key)
               : NULL;
}

bool document_forms(const struct document *document, const char *kind, struct form_file *forms,
                    probed_error *error)
{
    const msgpack_object *other = other_kind_map(document, kind);
    const msgpack_object *map = other ? other : table_map(document);
    msgpack_object image = {MSGPACK_OBJECT_BIN,
                            .via.bin = {(uint32_t)document->bytes.size, document->bytes.data}};

    if (!document->is_table_image && !value_field(map, "forms"))
        return form_file_read_beside(document->path, kind, forms, error);
    *forms = (struct form_file){
        map ? codec_read_forms(map, error) : codec_read_form_image(&image, error), 0};
    return (forms->table && (!kind || form_file_expect_kind(forms, kind, error))) ||
           FAIL_WITHIN(error, "%s", document->path);
}
