/* Reading an open profile. */
#include "client/libprobed/handle.h"
#include "lib/profile/roofline.h"

double probed_value(const probed_profile *profile, const char *key, double fallback)
{
    return profile && key ? profile_value(profile->image, key, fallback) : fallback;
}

bool probed_get(const probed_profile *profile, const char *key, probed_record *record,
                size_t record_size)
{
    size_t index;

    return profile && key && profile_find(profile->image, key, &index) &&
           probed_at(profile, index, record, record_size);
}

size_t probed_count(const probed_profile *profile)
{
    return profile ? profile_count(profile->image) : 0;
}

bool probed_at(const probed_profile *profile, size_t index, probed_record *record,
               size_t record_size)
{
    if (index >= probed_count(profile))
        return false;
    if (record) {
        probed_record ours = profile_record(profile->image, index);

        copy_versioned(record, record_size, &ours, sizeof ours);
    }
    return true;
}

size_t probed_find(const probed_profile *profile, const char *glob, size_t from)
{
    size_t count = probed_count(profile);
    size_t index = glob ? size_min(from, count) : count;

    while (index < count && !key_matches(profile_key(profile->image, index), glob))
        index++;
    return index;
}

bool probed_is_absent(const probed_profile *profile, const char *key, probed_error *reason)
{
    if (!profile)
        error_set(reason, PROBED_ERROR_UNAVAILABLE, "there is no profile");
    else if (!key)
        error_set(reason, PROBED_ERROR_BAD_PARAMS, "the key is NULL");
    else if (probed_find(profile, key, 0) == probed_count(profile))
        profile_explain(profile->image, key, reason);
    else
        return false;
    return true;
}

const char *probed_describe(const probed_profile *profile, const char *key)
{
    return profile && key ? profile_text(profile->image, key) : "";
}

const char *probed_description_key(const probed_profile *profile, size_t index)
{
    struct profile_note note;

    return profile && profile_note(profile->image, index, &note) ? note.key : NULL;
}

const char *probed_version(void)
{
    return PROBED_VERSION;
}

bool probed_roofline(const probed_profile *profile, const probed_work *work,
                     probed_prediction *prediction, size_t prediction_size, probed_error *error)
{
    probed_work complete;
    probed_prediction ours;

    if (!profile)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "there is no profile");
    if (!work || !prediction)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "the work or the prediction is NULL");
    copy_versioned(&complete, sizeof complete, work, work->size ? work->size : WORK_FIRST_SIZE);
    if (!roofline_predict(profile->image, &complete, &ours, error))
        return false;
    copy_versioned(prediction, prediction_size, &ours, sizeof ours);
    return true;
}

uint64_t probed_fingerprint(const probed_profile *profile)
{
    return profile ? profile_summary(profile->image).fingerprint : 0;
}

uint64_t probed_fingerprint_of(const probed_profile *profile, const char *const *keys, size_t count)
{
    return profile && keys ? profile_fingerprint_of(profile->image, keys, count) : 0;
}

uint64_t probed_generation(const probed_profile *profile)
{
    return profile ? profile_summary(profile->image).generation : 0;
}

bool probed_is_settled(const probed_profile *profile)
{
    return profile && profile_summary(profile->image).settled;
}
