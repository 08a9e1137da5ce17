#include "proto/answers.h"

#include "lib/profile/roofline.h"
#include "proto/codec.h"
#include "proto/rpc.h"
#include "proto/waiting.h"

/* A set of record indexes. Only the words that the profile needs are ever touched. */
struct selection {
    uint64_t words[PROFILE_ENTRIES_MAX / 64];
    size_t word_count;
    size_t count;
};

static void select_record(struct selection *selection, size_t index)
{
    uint64_t bit = UINT64_C(1) << index % 64;

    selection->count += !(selection->words[index / 64] & bit);
    selection->words[index / 64] |= bit;
}

/* One star does for a run of them, which would otherwise be walked again for each key. */
static void squeeze_stars(char *pattern)
{
    char *out = pattern;

    for (const char *in = pattern; *in; in++)
        if (in[0] != '*' || in[1] != '*')
            *out++ = *in;
    *out = '\0';
}

static void select_matches(const struct profile *profile, char *pattern,
                           struct selection *selection)
{
    squeeze_stars(pattern);
    for (size_t index = 0; index < profile_count(profile); index++)
        if (key_matches(profile_key(profile, index), pattern))
            select_record(selection, index);
}

static bool select_params(const struct profile *profile, const msgpack_object *params,
                          struct selection *selection, probed_error *error)
{
    char pattern[GET_PATTERN_SIZE];
    size_t globs = 0;
    size_t index;

    for (size_t i = 0; i < value_count(params); i++) {
        if (!value_text(value_item(params, i), pattern, sizeof pattern))
            return *pattern ? FAIL(error, PROBED_ERROR_LIMIT, "a key or glob has at most %d bytes",
                                   GET_PATTERN_SIZE - 1)
                            : FAIL(error, PROBED_ERROR_BAD_PARAMS,
                                   "get takes keys or globs as strings, one per param");
        if (profile_find(profile, pattern, &index)) {
            select_record(selection, index);
        } else if (key_is_glob(pattern)) {
            if (++globs > GET_GLOBS_MAX)
                return FAIL(error, PROBED_ERROR_LIMIT, "get takes at most %d globs", GET_GLOBS_MAX);
            select_matches(profile, pattern, selection);
        }
    }
    if (selection->count > 0)
        return true;
    value_text(value_item(params, 0), pattern, sizeof pattern);
    profile_explain(profile, pattern, error);
    return false;
}

bool answer_get(const struct profile *profile, const msgpack_object *params, struct writer *result,
                probed_error *error)
{
    struct selection selection;

    if (value_count(params) == 0)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "get needs at least one key or glob");
    if (value_count(params) > GET_PARAMS_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "get takes at most %d keys", GET_PARAMS_MAX);
    selection.count = 0;
    selection.word_count = (profile_count(profile) + 63) / 64;
    memset(selection.words, 0, selection.word_count * sizeof selection.words[0]);
    if (!select_params(profile, params, &selection, error))
        return false;

    write_map(result, selection.count);
    for (size_t word = 0; word < selection.word_count; word++) {
        for (uint64_t bits = selection.words[word]; bits; bits &= bits - 1) {
            probed_record record = profile_record(profile, 64 * word + __builtin_ctzll(bits));

            write_text(result, record.key);
            codec_write_record(result, &record);
        }
    }
    return true;
}

bool answer_profile(const struct profile *profile, const msgpack_object *params,
                    struct writer *result, probed_error *error)
{
    if (!answer_expect_no_params("profile", params, error))
        return false;
    codec_write_profile(result, profile);
    return true;
}

/* NaN, which the roofline refuses, if it is there and no number. */
static double amount_field(const msgpack_object *map, const char *name)
{
    return value_field(map, name) ? value_number(value_field(map, name)) : 0;
}

static bool name_field(const msgpack_object *map, const char *name, char out[DEVICE_SIZE],
                       const char **chosen)
{
    *chosen = value_field(map, name) ? out : NULL;
    return !*chosen || value_text(value_field(map, name), out, DEVICE_SIZE);
}

bool answer_roofline(const struct profile *profile, const msgpack_object *params,
                     struct writer *result, probed_error *error)
{
    const msgpack_object *map = value_item(params, 0);
    probed_work work = {.flops = amount_field(map, "flops"),
                        .bytes = amount_field(map, "bytes"),
                        .working_set = amount_field(map, "working_set"),
                        .host_to_device = amount_field(map, "host_to_device"),
                        .device_to_host = amount_field(map, "device_to_host")};
    probed_prediction prediction;
    char type[DEVICE_SIZE];
    char device[DEVICE_SIZE];
    uint64_t threads = 1;

    if (value_count(params) != 1 || !value_is(map, MSGPACK_OBJECT_MAP))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "roofline takes one map: {flops, bytes, working_set, type, threads, device}");
    if (value_field(map, "threads") &&
        (!value_uint(value_field(map, "threads"), &threads) || threads == 0))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "threads is a whole number from 1");
    if (!name_field(map, "type", type, &work.type) ||
        !name_field(map, "device", device, &work.device))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "type and device are names, such as f32 and cpu");
    work.threads = threads < UINT32_MAX ? (uint32_t)threads : UINT32_MAX;
    if (!roofline_predict(profile, &work, &prediction, error))
        return false;

    write_map(result, prediction.cpu_seconds > 0 ? 6 : 3);
    if (prediction.cpu_seconds > 0) {
        write_double_field(result, "cpu_seconds", prediction.cpu_seconds);
        write_double_field(result, "break_even", prediction.break_even);
        write_bool_field(result, "offload_pays", prediction.offload_pays);
    }
    write_double_field(result, "seconds", prediction.seconds);
    write_double_field(result, "gflops", prediction.gflops);
    write_text_field(result, "bound", prediction.bound);
    return true;
}

/* It has figures, or is not waiting for any. */
static bool is_ready(const struct profile *profile)
{
    struct profile_gap gap;

    for (size_t i = 0; profile_count(profile) == 0 && profile_gap(profile, i, &gap); i++)
        if (gap.code == GAP_PENDING)
            return false;
    return true;
}

void answer_summary_fields(const struct profile *profile, struct writer *result)
{
    struct profile_summary summary = profile_summary(profile);

    write_uint_field(result, "protocol", RPC_PROTOCOL);
    write_uint_field(result, "generation", summary.generation);
    write_hash_field(result, "fingerprint", summary.fingerprint);
    write_bool_field(result, "settled", summary.settled);
    write_bool_field(result, "ready", is_ready(profile));
    write_text(result, "waiting");
    waiting_write(result, profile);
}

bool answer_expect_no_params(const char *method, const msgpack_object *params, probed_error *error)
{
    return value_count(params) == 0 ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s takes no params", method);
}
