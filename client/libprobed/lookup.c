/* Reading an open profile. */
#include <string.h>

#include "client/libprobed/handle.h"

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

        /* A caller built against a later release gets zeros in the fields that this one lacks. */
        memset(record, 0, record_size);
        memcpy(record, &ours, size_min(record_size, sizeof ours));
    }
    return true;
}

uint64_t probed_fingerprint(const probed_profile *profile)
{
    return profile ? profile_summary(profile->image).fingerprint : 0;
}

uint64_t probed_generation(const probed_profile *profile)
{
    return profile ? profile_summary(profile->image).generation : 0;
}

bool probed_is_settled(const probed_profile *profile)
{
    return profile && profile_summary(profile->image).settled;
}
