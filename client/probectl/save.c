#include "client/probectl/command.h"
#include "lib/base/text.h"
#include "proto/profile_file.h"

bool command_save(struct invocation *invocation, probed_error *error)
{
    const char *path = invocation->words[0];

    if (text_equal(path, "-") || text_ends(path, ".json"))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "save writes a binary file for libprobed; for JSON, use \"export json\"");

    struct profile *profile = command_profile_to_keep(invocation, error);
    bool ok = profile && profile_file_write(path, profile, error);

    free(profile);
    return ok;
}
