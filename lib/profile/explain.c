/* Why a profile has nothing under a key. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/profile/metric.h"
#include "lib/profile/profile.h"

static bool find_gap(const struct profile *profile, const char *key, struct profile_gap *found)
{
    char stem[KEY_SIZE];
    struct profile_gap gap;
    bool any = false;

    /* A glob is judged by what it spells out before its first wildcard. */
    text_copy(stem, size_min(sizeof stem, strcspn(key, "*?") + 1), key);
    for (size_t i = 0; profile_gap(profile, i, &gap); i++) {
        if (key_has_prefix(stem, gap.prefix) || (!any && key_matches(gap.prefix, key))) {
            *found = gap;
            any = true;
        }
    }
    return any;
}

/* A whole group's trouble is recorded for the first device, and holds for the others too. */
static bool find_group_gap(const struct profile *profile, const char *key,
                           struct profile_gap *found)
{
    char first[KEY_SIZE];

    text_format(first, sizeof first, "%.*s.%s", (int)strcspn(key, ":."), key, key_rest(key));
    return find_gap(profile, first, found) &&
           (found->code == GAP_PENDING || found->code == GAP_DISABLED);
}

/* As f32x16 and f32x8 do: then the key is no typo, and this machine lacks it. */
static bool differ_only_in_numbers(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || *a == '\0')
            return *a == *b;
    }
}

static bool has_keys_under(const struct profile *profile, const char *prefix)
{
    for (size_t i = 0; i < profile_count(profile); i++)
        if (key_has_prefix(profile_key(profile, i), prefix))
            return true;
    return false;
}

void profile_explain(const struct profile *profile, const char *key, probed_error *error)
{
    struct suggestion suggestion = {.typed = key};
    struct profile_gap gap = {0};

    for (size_t i = 0; i < profile_count(profile); i++)
        suggestion_offer(&suggestion, profile_key(profile, i));
    /* The device is easily forgotten. */
    for (size_t i = 0; !suggestion.best && i < profile_count(profile); i++)
        if (text_equal(key_rest(profile_key(profile, i)), key))
            suggestion.best = profile_key(profile, i);

    /* A gap explains a key only if it could ever exist; otherwise a typo would hide behind it. */
    bool explained = (find_gap(profile, key, &gap) || find_group_gap(profile, key, &gap)) &&
                     (key_is_glob(key) || metric_find(key) || !suggestion.best);

    if (explained && gap.code == GAP_PENDING)
        error_set(error, PROBED_ERROR_NOT_READY, "%s: %s", key, gap.message);
    else if (explained)
        error_set(error, PROBED_ERROR_UNAVAILABLE, "%s: %s (%s)", key, gap.message,
                  gap_names[gap.code]);
    else if (has_keys_under(profile, key))
        error_set(error, PROBED_ERROR_UNKNOWN_KEY, "%s is not a whole key; try '%s.*'", key, key);
    else if (suggestion.best && metric_find(key) && differ_only_in_numbers(key, suggestion.best))
        error_set(error, PROBED_ERROR_UNAVAILABLE, "%s: not on this machine, which has %s", key,
                  suggestion.best);
    else if (suggestion.best)
        error_set(error, PROBED_ERROR_UNKNOWN_KEY, "no key %s; did you mean %s?", key,
                  suggestion.best);
    else
        error_set(error, PROBED_ERROR_UNKNOWN_KEY, "no key %s%s; '*' matches them all",
                  key_is_glob(key) ? "matches " : "", key);
}
