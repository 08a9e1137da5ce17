/* A profile file: whatever the reader accepts is safe to use in every way. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/image.h"
#include "lib/profile/roofline.h"
#include "proto/codec.h"
#include "tests/fuzz/fuzz.h"

static const probed_work works[] = {
    {.flops = 2e9, .bytes = 4e9},
    {.flops = 1, .bytes = 1e6, .working_set = 5e4, .threads = 64},
    {.flops = 2e9, .type = "f16_f32", .threads = 2},
    {.flops = 2e9, .bytes = 1e6, .device = "gpu", .host_to_device = 1e6, .device_to_host = 1e6},
};

static const char *const absent_keys[] = {"", "cpu.l3.size", "gpu:1.f64.*", "cpu.mul.i32.latency"};

static bool is_inside(const struct profile *profile, const char *text)
{
    const char *start = (const char *)profile;

    return text >= start && text + strlen(text) < start + profile_size(profile);
}

static void read_entries(const struct profile *profile)
{
    struct profile_gap gap;
    struct profile_note note;
    size_t found;

    for (size_t i = 0; i < profile_count(profile); i++) {
        probed_record record = profile_record(profile, i);

        REQUIRE(is_inside(profile, record.key) && is_inside(profile, record.unit));
        REQUIRE(*record.origin && *record.thermal_state);
        REQUIRE(isfinite(record.value) && isfinite(record.error) && isfinite(record.measured_at));
        if (profile_find(profile, record.key, &found))
            REQUIRE(text_equal(profile_key(profile, found), record.key));
    }
    for (size_t i = 0; profile_gap(profile, i, &gap); i++)
        REQUIRE(is_inside(profile, gap.prefix) && is_inside(profile, gap.message) &&
                gap.code < GAP_COUNT);
    for (size_t i = 0; profile_note(profile, i, &note); i++)
        REQUIRE(is_inside(profile, note.text) &&
                is_inside(profile, profile_text(profile, note.key)));
}

static void ask(const struct profile *profile)
{
    probed_prediction prediction;
    probed_error error;

    for (size_t i = 0; i < COUNT(absent_keys); i++) {
        if (!isnan(profile_value(profile, absent_keys[i], NAN)))
            continue;
        profile_explain(profile, absent_keys[i], &error);
        require_clear_error(&error);
    }
    for (size_t i = 0; i < COUNT(works); i++) {
        if (!roofline_predict(profile, &works[i], &prediction, &error)) {
            require_clear_error(&error);
            continue;
        }
        REQUIRE(prediction.seconds > 0 && *prediction.bound);
        REQUIRE(isfinite(prediction.seconds) && isfinite(prediction.gflops));
        REQUIRE(isfinite(prediction.cpu_seconds) && isfinite(prediction.break_even));
    }
}

static void send_and_receive(const struct profile *profile)
{
    struct writer bytes = {0};
    struct message message = {0};
    probed_error error;

    codec_write_profile(&bytes, profile);
    require_one_message(&bytes, &message);
    struct profile *received = codec_read_profile(&message.root, &error);
    if (received)
        REQUIRE(profile_summary(received).integrity == profile_summary(profile).integrity);
    else
        require_clear_error(&error);
    free(received);
    message_free(&message);
    writer_free(&bytes);
}

static struct profile *refreeze(const struct profile *profile)
{
    struct draft draft = {0};

    fuzz_draft_of(profile, &draft);
    struct profile *result = require_profile(&draft);
    draft_free(&draft);
    return result;
}

/* One pass through a table makes any image a regular one. */
static void thaw(const struct profile *profile)
{
    struct profile *once = refreeze(profile);
    struct profile *twice = refreeze(once);
    size_t found;

    REQUIRE(once->size == twice->size && memcmp(once, twice, once->size) == 0);
    for (size_t i = 0; i < profile_count(once); i++)
        REQUIRE(profile_find(once, profile_key(once, i), &found) && found == i);
    free(twice);
    free(once);
}

static void open_image(struct profile *image, size_t size)
{
    struct profile_summary peeked;
    probed_error error;
    bool has_summary = profile_peek(image, size, &peeked);

    if (!profile_from_bytes(image, size, &error)) {
        require_clear_error(&error);
        return;
    }
    REQUIRE(has_summary && profile_size(image) == size);
    read_entries(image);
    ask(image);
    send_and_receive(image);
    thaw(image);
}

/* Damage is refused at the checksum. Repairing that is what someone who crafts a file would do. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t rounded = size / 32 * 32;
    struct profile *as_given = fuzz_copy(data, size);
    struct profile *repaired = fuzz_copy(data, rounded);

    open_image(as_given, size);
    if (rounded >= sizeof *repaired) {
        repaired->size = (uint32_t)rounded;
        repaired->checksum = image_checksum(repaired);
        open_image(repaired, rounded);
    }
    free(repaired);
    free(as_given);
    return 0;
}
