#include <fnmatch.h>

#include "lib/base/text.h"
#include "tests/unit/unit.h"

static const struct {
    const char *in, *out;
} cleanings[] = {
    {"plain", "plain"},
    {"\x1b[31mred\n", "?[31mred?"},
    {"caf\xc3\xa9", "caf\xc3\xa9"},
    {"\xc2\x9b", "??"},      /* a C1 control */
    {"\xc0\xaf", "??"},      /* overlong */
    {"\xed\xa0\x80", "???"}, /* a surrogate */
    {"cut \xe2\x82", "cut ??"},
    {"1234567890123\xe2\x82\xac", "1234567890123"}, /* no room for all of the character */
};

START_TEST(outside_text_is_cleaned)
{
    char out[16];

    text_clean(out, sizeof out, cleanings[_i].in, strlen(cleanings[_i].in));
    ck_assert_str_eq(out, cleanings[_i].out);
}
END_TEST

static const struct {
    const char *key, *glob;
    bool matches;
} globs[] = {
    {"cpu.mul.i64.latency", "cpu.*", true},
    {"cpu.mul.i64.latency", "*.latency", true},
    {"cpu:1.mul.i64.latency", "cpu.*", false},
    {"cpu.mul.i64.latency", "cpu.*.i??.*y", true},
    {"cpu.mul", "cpu.mul*", true},
    {"cpu.mul", "cpu.mul?", false},
    {"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", false},
};

START_TEST(globs_match_across_dots)
{
    ck_assert_int_eq(key_matches(globs[_i].key, globs[_i].glob), globs[_i].matches);
}
END_TEST

/* The nth of all texts over an alphabet, shortest first. */
static void spell(char *out, unsigned number, const char *alphabet)
{
    for (; number > 0; number = (number - 1) / strlen(alphabet))
        *out++ = alphabet[(number - 1) % strlen(alphabet)];
    *out = '\0';
}

START_TEST(globs_match_as_the_c_librarys_do)
{
    char text[KEY_SIZE + 1] = "";
    char key[KEY_SIZE] = "";
    size_t disagreements = 0;

    for (unsigned i = 0; i < 1365; i++) { /* up to five characters */
        spell(text, i, "ab*?");
        for (unsigned j = 0; j < 127; j++) {
            spell(key, j, "ab");
            disagreements += key_matches(key, text) != (fnmatch(text, key, 0) == 0);
        }
    }
    ck_assert_uint_eq(disagreements, 0);
}
END_TEST

START_TEST(keys_are_a_device_and_segments)
{
    ck_assert(key_is_valid("gpu:12.f32.peak_all"));
    ck_assert(key_is_valid("cpu"));
    ck_assert(!key_is_valid("") && !key_is_valid("cpu.") && !key_is_valid("cpu..x"));
    ck_assert(!key_is_valid("cpu:.x") && !key_is_valid("cpu.X") && !key_is_valid("cpu.a b"));
    ck_assert(key_has_prefix("cpu.l2.size", "cpu.l2") && !key_has_prefix("cpu.l2x", "cpu.l2"));
    ck_assert(!key_has_prefix("cpu:1.x", "cpu") && key_in_class("cpu:1.x", "cpu"));
}
END_TEST

START_TEST(only_near_words_are_suggested)
{
    struct suggestion near = {.typed = "stauts"};
    struct suggestion far = {.typed = "xyzzy"};
    const char *words[] = {"get", "status", "history"};

    for (size_t i = 0; i < COUNT(words); i++) {
        suggestion_offer(&near, words[i]);
        suggestion_offer(&far, words[i]);
    }
    ck_assert_str_eq(near.best, "status");
    ck_assert_ptr_null(far.best);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, outside_text_is_cleaned, 0, COUNT(cleanings));
    tcase_add_loop_test(tests, globs_match_across_dots, 0, COUNT(globs));
    tcase_add_test(tests, globs_match_as_the_c_librarys_do);
    tcase_add_test(tests, keys_are_a_device_and_segments);
    tcase_add_test(tests, only_near_words_are_suggested);
}
