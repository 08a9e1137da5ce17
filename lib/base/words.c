#include "lib/base/words.h"

#include "lib/base/text.h"

const char *const origin_names[] = {"unknown", "measured", "reported", "derived"};
const char *const thermal_names[] = {"unknown", "nominal", "warm", "hot", "critical"};
const char *const gap_names[] = {"unknown",  "pending", "unsupported",
                                 "disabled", "failed",  "rejected"};
const char *const group_names[] = {"cpu", "memory", "matrix", "gpu", "instructions"};
const char *const scope_names[] = {"full", "short", "light", "noisy", "live"};

static unsigned parse(const char *word, const char *const *names, size_t count)
{
    int index = text_index(word, names, count);

    return index < 0 ? 0 : (unsigned)index;
}

enum origin origin_parse(const char *word)
{
    return parse(word, origin_names, ORIGIN_COUNT);
}

enum thermal_state thermal_parse(const char *word)
{
    return parse(word, thermal_names, THERMAL_COUNT);
}

enum gap_code gap_parse(const char *word)
{
    return parse(word, gap_names, GAP_COUNT);
}

bool groups_add(unsigned *mask, const char *name, probed_error *error)
{
    int group = text_index(name, group_names, GROUP_COUNT);

    if (group < 0)
        return FAIL(
            error, PROBED_ERROR_BAD_PARAMS,
            "no probe group \"%s\"; the groups are cpu, memory, matrix, gpu and instructions",
            name);
    *mask |= GROUP_BIT(group);
    return true;
}
