#include "proto/frame.h"
#include "lib/base/random.h"
#include "proto/value.h"
#include "tests/unit/unit.h"

enum { LIMIT = 64 };

/* msgpack-c is the judge of where a message ends. */
START_TEST(random_bytes_frame_as_msgpack_reads_them)
{
    uint64_t random = 1;
    unsigned whole = 0;

    for (int trial = 0; trial < 50000; trial++) {
        struct frame_scan scan = {0};
        struct message message = {0};
        enum frame_status status = FRAME_PARTIAL;
        char bytes[LIMIT];
        size_t size = 0;

        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(i && random_next(&random) % 2 ? random_next(&random) % 3
                                                            : 0x80 + random_next(&random) % 0x60);
        while (status == FRAME_PARTIAL && size < sizeof bytes)
            status = frame_scan(&scan, bytes, ++size, LIMIT, NULL);
        if (status == FRAME_WHOLE) {
            ck_assert(scan.size == size && message_decode(&message, bytes, size, NULL));
            whole++;
        }
        message_free(&message);
    }
    ck_assert_uint_gt(whole, 10000);
}
END_TEST

static const struct {
    const char *bytes;
    size_t size;
    int code;
} refusals[] = {
    {"\xdd\x01\0\0\0", 5, PROBED_ERROR_LIMIT},
    {"\xdf\xff\xff\xff\xff", 5, PROBED_ERROR_LIMIT},
    {"\xdb\0\0\0\x3c", 5, PROBED_ERROR_LIMIT},
    {"\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91", 17,
     PROBED_ERROR_LIMIT},
    {"\x92\xc1", 2, PROBED_ERROR_BAD_PARAMS},
};

START_TEST(a_header_is_enough_for_a_refusal)
{
    struct frame_scan scan = {0};
    probed_error error;

    ck_assert_int_eq(frame_scan(&scan, refusals[_i].bytes, refusals[_i].size - 1, LIMIT, &error),
                     FRAME_PARTIAL);
    ck_assert_int_eq(frame_scan(&scan, refusals[_i].bytes, refusals[_i].size, LIMIT, &error),
                     FRAME_REFUSED);
    ck_assert_int_eq(error.code, refusals[_i].code);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, random_bytes_frame_as_msgpack_reads_them);
    tcase_add_loop_test(tests, a_header_is_enough_for_a_refusal, 0, COUNT(refusals));
}
