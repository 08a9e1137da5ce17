/* What a client sends: framing, decoding, and the methods that answer from what is published. */
#include <math.h>

#include "daemon/server/server.h"
#include "lib/base/text.h"
#include "proto/answers.h"
#include "proto/form_answers.h"
#include "proto/frame.h"
#include "proto/profile_file.h"
#include "proto/rpc.h"
#include "tests/fuzz/fuzz.h"

static struct profile *profile;
static struct form_table *forms;

static void check_get(const msgpack_object *params, const msgpack_object *result)
{
    size_t expected = 0;

    for (size_t i = 0; i < profile_count(profile); i++) {
        probed_record record = profile_record(profile, i);
        char pattern[GET_PATTERN_SIZE];
        bool wanted = false;

        for (size_t j = 0; !wanted && j < value_count(params); j++) {
            REQUIRE(value_text(value_item(params, j), pattern, sizeof pattern));
            wanted = key_matches(record.key, pattern);
        }
        if (!wanted)
            continue;
        REQUIRE(expected < value_count(result));
        const msgpack_object_kv *entry = &result->via.map.ptr[expected++];
        REQUIRE(value_equals(&entry->key, record.key));
        REQUIRE(value_number(value_field(&entry->val, "value")) == record.value);
    }
    REQUIRE(expected > 0 && expected == value_count(result));
}

static void check_profile(const msgpack_object *params, const msgpack_object *result)
{
    REQUIRE(value_count(params) == 0);
    REQUIRE(value_count(value_field(result, "values")) == profile_count(profile));
}

static void check_roofline(const msgpack_object *params, const msgpack_object *result)
{
    REQUIRE(value_count(params) == 1);
    REQUIRE(value_number(value_field(result, "seconds")) > 0);
    for (size_t i = 0; i < value_count(result); i++)
        REQUIRE(!value_is(&result->via.map.ptr[i].val, MSGPACK_OBJECT_NIL));
}

static bool answer_from_forms(const struct profile *unused, const msgpack_object *params,
                              struct writer *result, probed_error *error)
{
    (void)unused;
    return answer_instructions(forms, params, result, error);
}

static void check_instructions(const msgpack_object *params, const msgpack_object *result)
{
    size_t count =
        value_count(value_field(result, "forms")) + value_count(value_field(result, "unavailable"));

    REQUIRE(count <= form_table_count(forms));
    REQUIRE(value_count(params) > 0 || count == form_table_count(forms));
}

static bool answer_from_model(const struct profile *unused, const msgpack_object *params,
                              struct writer *result, probed_error *error)
{
    (void)unused;
    return answer_predict(forms, params, result, error);
}

static void check_predict(const msgpack_object *params, const msgpack_object *result)
{
    const msgpack_object *bounds = value_field(result, "bounds");
    double cycles = value_number(value_field(result, "cycles"));

    REQUIRE(value_count(params) == 1 && isfinite(cycles) && cycles > 0);
    for (size_t i = 0; i < BOUND_COUNT; i++)
        REQUIRE(value_number(value_field(bounds, bound_names[i])) <= cycles * 1.02);
}

static const struct method {
    const char *name;
    answer_fn *answer;
    void (*check)(const msgpack_object *params, const msgpack_object *result);
} methods[] = {
    {"get", answer_get, check_get},
    {"profile", answer_profile, check_profile},
    {"roofline", answer_roofline, check_roofline},
    {"instructions", answer_from_forms, check_instructions},
    {"predict", answer_from_model, check_predict},
};

static void call(const struct method *method, const msgpack_object *params)
{
    struct writer reply = {0};
    struct message decoded = {0};
    probed_error error = {0}, heard;

    if (method->answer(profile, params, &reply, &error)) {
        require_one_message(&reply, &decoded);
        REQUIRE(value_is(&decoded.root, MSGPACK_OBJECT_MAP));
        method->check(params, &decoded.root);
    } else {
        REQUIRE(reply.size == 0);
        require_clear_error(&error);
        rpc_write_error(&reply, 1, &error);
        require_one_message(&reply, &decoded);
        rpc_read_error(value_item(&decoded.root, 2), &heard);
        REQUIRE(heard.code == error.code && text_equal(heard.message, error.message));
    }
    message_free(&decoded);
    writer_free(&reply);
}

static void serve(const char *data, size_t size)
{
    char *frame = fuzz_copy(data, size);
    struct message request = {0};

    /* msgpack-c must agree that a message ends exactly here. */
    REQUIRE(message_decode(&request, frame, size, NULL));
    const msgpack_object *params = value_item(&request.root, 3);
    for (size_t i = 0; i < COUNT(methods); i++)
        if (value_equals(value_item(&request.root, 2), methods[i].name) &&
            value_is(params, MSGPACK_OBJECT_ARRAY))
            call(&methods[i], params);
    message_free(&request);
    free(frame);
}

/* Scans with more bytes arriving `step` at a time. One at a time is a split at every point. */
static enum frame_status scan_by(size_t step, const char *data, size_t size,
                                 struct frame_scan *scan, probed_error *error)
{
    enum frame_status status = FRAME_PARTIAL;

    for (size_t arrived = 0; status == FRAME_PARTIAL && arrived < size;) {
        arrived = size_min(size, arrived + step);
        status = frame_scan(scan, data, arrived, SERVER_REQUEST_MAX, error);
        REQUIRE(scan->size <= arrived && scan->depth <= FRAME_DEPTH_MAX);
    }
    return status;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    struct draft draft = {0};
    char path[PATH_SIZE];

    (void)argc;
    fuzz_beside(**argv, "format-1.profile", path);
    struct profile *real = profile_file_read(path, NULL);
    REQUIRE(real);
    fuzz_draft_of(real, &draft);
    /* With every figure, the search for a mistyped key's meaning would take all the time. */
    FIGURES_EACH(figure, &draft)
        if (!key_matches(figure->key, "cpu.*.i64.ratio") && !key_matches(figure->key, "*.present"))
            DRAFT_MARK(figure);
    draft_sweep(&draft);
    sample_add(&draft, "*");
    profile = require_profile(&draft);
    forms = sample_forms();
    draft_free(&draft);
    free(real);
    return 0;
}

/* The input is a stream, of which the first message counts: the next starts afresh. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    const size_t steps[] = {1, 2 + size % 13};
    struct frame_scan whole = {0};
    probed_error error = {0};
    enum frame_status status = scan_by(size, bytes, size, &whole, &error);

    for (size_t i = 0; i < COUNT(steps); i++) {
        struct frame_scan split = {0};
        probed_error split_error = {0};

        REQUIRE(scan_by(steps[i], bytes, size, &split, &split_error) == status);
        REQUIRE(split.size == whole.size && text_equal(split_error.message, error.message));
    }
    if (status == FRAME_REFUSED)
        require_clear_error(&error);
    if (status == FRAME_WHOLE)
        serve(bytes, whole.size);
    return 0;
}
