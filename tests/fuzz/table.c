/* An instruction table's file. Opening checks only its header, so every use has to be safe. */
#include "lib/base/text.h"
#include "lib/predict/predict.h"
#include "lib/table/form_rules.h"
#include "lib/table/image.h"
#include "proto/form_codec.h"
#include "tests/fuzz/fuzz.h"

static const char *const absent_names[] = {"", "imul r64, r46", "hlt", "vp*"};

static bool is_inside(const struct form_table *table, const char *text)
{
    const char *start = (const char *)table;

    return text >= start && text + strlen(text) < start + form_table_size(table);
}

static void look_up(const struct form_table *table)
{
    struct form_entry entry;
    struct form_entry found;
    probed_error error;

    for (size_t i = 0; i < form_table_count(table); i++) {
        if (!form_table_at(table, i, &entry))
            continue;
        REQUIRE(is_inside(table, entry.name) && is_inside(table, entry.extension) &&
                is_inside(table, entry.message));
        if (form_table_find(table, entry.name, &found) && !form_is_plausible(&found, &error))
            require_clear_error(&error);
    }
    for (size_t i = 0; i < COUNT(absent_names); i++) {
        form_table_explain(table, absent_names[i], &error);
        require_clear_error(&error);
    }
}

static void predict_block(const struct form_table *table)
{
    static const uint8_t code[] = {0x48, 0x0f, 0xaf, 0xc0, 0x31, 0xc9}; /* imul, and an idiom */
    struct prediction prediction;
    probed_error error;

    if (predict(table, code, sizeof code, &prediction, &error))
        predict_free(&prediction);
    else
        require_clear_error(&error);
}

static void send_and_receive(const struct form_table *table)
{
    struct writer bytes = {0};
    struct message message = {0};
    probed_error error;

    codec_write_forms(&bytes, table, &(struct form_selection){0});
    require_one_message(&bytes, &message);
    struct form_table *received = codec_read_forms(&message.root, &error);
    if (received)
        REQUIRE(form_table_check(received, NULL) &&
                form_table_fingerprint(received) == form_table_fingerprint(table));
    else
        require_clear_error(&error);
    free(received);
    message_free(&message);
    writer_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t rounded = size / 8 * 8;
    struct form_table *image = fuzz_copy(data, rounded);
    probed_error error;

    if (rounded >= sizeof *image) {
        image->size = (uint32_t)rounded;
        image->checksum = table_checksum(image);
    }
    if (form_table_from_bytes(image, rounded, &error)) {
        look_up(image);
        predict_block(image);
        if (form_table_check(image, &error))
            send_and_receive(image);
        else
            require_clear_error(&error);
    } else {
        require_clear_error(&error);
    }
    free(image);
    return 0;
}
