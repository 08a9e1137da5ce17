#include <inttypes.h>

#include "client/probectl/command.h"

/* A figure that this machine lacks is no mistake: one list of keys is to serve on any. */
static bool check_pattern(const struct profile *profile, const char *pattern, probed_error *error)
{
    bool matched = false;

    for (size_t i = 0; i < profile_count(profile); i++) {
        if (!key_matches(profile_key(profile, i), pattern))
            continue;
        if (profile_record(profile, i).stable)
            return true;
        matched = true;
    }
    if (matched)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "%s is live, and a fingerprint covers only stable figures", pattern);
    profile_explain(profile, pattern, error);
    return error->code == PROBED_ERROR_UNAVAILABLE;
}

static bool any_is_absent_or_glob(const struct profile *profile, const char *const *patterns,
                                  size_t count)
{
    size_t index;

    for (size_t i = 0; i < count; i++)
        if (!profile_find(profile, patterns[i], &index))
            return true;
    return false;
}

static bool is_final(const struct profile *profile, const char *const *patterns, size_t count)
{
    struct profile_gap gap;

    if (count == 0 || profile_summary(profile).settled)
        return profile_summary(profile).settled;

    /* A glob may match figures that are yet to come. */
    for (size_t i = 0; profile_gap(profile, i, &gap); i++)
        if (key_in_class(gap.prefix, "cpu") &&
            (gap.code == GAP_PENDING || gap.code == GAP_FAILED || gap.code == GAP_REJECTED) &&
            any_is_absent_or_glob(profile, patterns, count))
            return false;
    for (size_t i = 0; i < profile_count(profile); i++) {
        probed_record record = profile_record(profile, i);

        if (record.stable && record.noisy && key_matches_any(record.key, patterns, count))
            return false;
    }
    return true;
}

static bool print_fingerprint(const struct invocation *invocation, const struct profile *profile,
                              probed_error *error)
{
    const char *const *patterns = (const char *const *)invocation->words;
    size_t count = invocation->word_count;
    uint64_t fingerprint = count ? profile_fingerprint_of(profile, patterns, count)
                                 : profile_summary(profile).fingerprint;
    bool final = is_final(profile, patterns, count);
    struct writer result = {0};

    for (size_t i = 0; i < count; i++)
        if (!check_pattern(profile, patterns[i], error))
            return false;
    if (fingerprint == 0) /* the machine lacks them all, and the error says why */
        return false;
    if (profile_count(profile) == 0)
        return FAIL(error, PROBED_ERROR_NOT_READY, "nothing has been measured yet");
    if (!final)
        fputs("probectl: warning: this fingerprint may yet change; --settled waits until it is "
              "final\n",
              stderr);
    if (!invocation->flags[FLAG_JSON]) {
        printf("%016" PRIx64 "\n", fingerprint);
        return true;
    }
    write_map(&result, 2);
    write_hash_field(&result, "fingerprint", fingerprint);
    write_bool_field(&result, "settled", final);
    return command_print_json(&result, error);
}

bool command_fingerprint(struct invocation *invocation, probed_error *error)
{
    struct profile *profile = source_profile(&invocation->source, error);
    bool ok = profile && print_fingerprint(invocation, profile, error);

    free(profile);
    return ok;
}
