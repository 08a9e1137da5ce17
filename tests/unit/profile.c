#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/profile/image.h"
#include "proto/codec.h"
#include "tests/unit/unit.h"

static struct profile *make_profile(size_t count)
{
    struct draft draft = {0};
    char key[KEY_SIZE];

    for (size_t i = 0; i < count; i++) {
        text_format(key, sizeof key, i % 2 ? "cpu.op%zu.i64.latency" : "a.%zu", i);
        put(&draft, key, (double)i, 0.5)->stable = i % 3;
    }
    draft_put_gap(&draft, &(struct gap){.key = "gpu", .code = GAP_FAILED, .message = "no driver"});
    draft_put_gap(&draft, &(struct gap){.key = "gpu.f64", .code = GAP_PENDING, .message = "soon"});
    draft_put_note(&draft, &(struct note){.key = "machine.os", .text = "Plan 9"});
    draft_put_note(&draft, &(struct note){.key = "gpu:1.name", .text = "second"});
    struct profile *profile = profile_build(&draft, 7, true, NULL);
    draft_free(&draft);
    return profile;
}

START_TEST(every_key_is_found_and_no_other)
{
    struct profile *profile = make_profile(1000);

    for (size_t i = 0, found; i < 1000; i++) {
        ck_assert(profile_find(profile, profile_key(profile, i), &found));
        ck_assert_uint_eq(found, i);
    }
    ck_assert_double_eq(profile_value(profile, "cpu.op31.i64.latency", -1), 31);
    ck_assert_double_eq(profile_value(profile, "cpu.op31.i64.latenc", -1), -1);
    ck_assert_double_eq(profile_value(profile, "", -1), -1);
    free(profile);
}
END_TEST

START_TEST(any_flipped_bit_or_cut_is_refused)
{
    struct profile *profile = make_profile(5);
    size_t size = profile_size(profile);
    uint8_t *bytes = (uint8_t *)profile;

    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= 1U << bit % 8;
        ck_assert_ptr_null(profile_from_bytes(bytes, size, NULL));
        bytes[bit / 8] ^= 1U << bit % 8;
        ck_assert_ptr_null(profile_from_bytes(bytes, bit / 8, NULL));
    }
    ck_assert_ptr_nonnull(profile_from_bytes(bytes, size, NULL));
    free(profile);
}
END_TEST

/* The sanitizers judge the reads. */
START_TEST(a_crafted_image_is_refused_or_safe)
{
    uint64_t random = 1;
    unsigned refused = 0;

    for (int trial = 0; trial < 3000; trial++) {
        struct profile *profile = make_profile(5);
        size_t first = offsetof(struct profile, record_count);
        struct writer writer = {0};

        ((uint8_t *)profile)[first + random_next(&random) % (profile->size - first)] =
            (uint8_t)random_next(&random);
        profile->checksum = image_checksum(profile);
        if (profile_from_bytes(profile, profile->size, NULL)) {
            codec_write_profile(&writer, profile);
            ck_assert_double_eq(profile_value(profile, "no.such.key.at.all", -1), -1);
        } else {
            refused++;
        }
        writer_free(&writer);
        free(profile);
    }
    ck_assert_uint_gt(refused, 100);
}
END_TEST

START_TEST(messagepack_gives_back_the_same_bytes)
{
    struct profile *profile = make_profile(50);
    struct writer writer = {0};
    struct message message = {0};
    probed_error error;

    codec_write_profile(&writer, profile);
    ck_assert(message_decode(&message, writer.data, writer.size, NULL));
    struct profile *copy = codec_read_profile(&message.root, NULL);
    ck_assert_mem_eq(copy, profile, profile_size(profile));

    *(char *)memmem(writer.data, writer.size, "Plan", 4) = 'B';
    ck_assert_ptr_null(codec_read_profile(&message.root, &error));
    assert_contains(error.message, "integrity");
    message_free(&message);
    writer_free(&writer);
    free(copy);
    free(profile);
}
END_TEST

static const struct {
    const char *key;
    int code;
    const char *says;
} absences[] = {
    {"gpu.f32.peak", PROBED_ERROR_UNAVAILABLE, "no driver"},
    {"gpu.*", PROBED_ERROR_UNAVAILABLE, "no driver"},
    {"gpu.f64.peak", PROBED_ERROR_NOT_READY, "soon"},
    {"gpu:1.f64.peak", PROBED_ERROR_NOT_READY, "soon"},
    {"cpu.op1.i128.latency", PROBED_ERROR_UNAVAILABLE, "not on this machine"},
    {"gpux.f32.peak", PROBED_ERROR_UNKNOWN_KEY, "no key"},
    {"cpu.op1.i64.latncy", PROBED_ERROR_UNKNOWN_KEY, "did you mean cpu.op1.i64.latency"},
    {"cpu.op1", PROBED_ERROR_UNKNOWN_KEY, "cpu.op1.*"},
};

START_TEST(an_absent_key_is_explained)
{
    struct profile *profile = make_profile(5);
    probed_error error;

    profile_explain(profile, absences[_i].key, &error);
    ck_assert_int_eq(error.code, absences[_i].code);
    assert_contains(error.message, absences[_i].says);
    free(profile);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_key_is_found_and_no_other);
    tcase_add_test(tests, any_flipped_bit_or_cut_is_refused);
    tcase_add_test(tests, a_crafted_image_is_refused_or_safe);
    tcase_add_test(tests, messagepack_gives_back_the_same_bytes);
    tcase_add_loop_test(tests, an_absent_key_is_explained, 0, COUNT(absences));
}
