#include <unistd.h>

#include "client/probectl/command.h"
#include "lib/base/text.h"
#include "proto/profile_file.h"

/* The table that an earlier save left must not pass for this profile's. */
static bool save_beside(const char *profile_path, const struct form_table *forms,
                        probed_error *error)
{
    char path[PATH_SIZE];
    struct form_file old = {0};

    if (!form_file_beside(profile_path, path, error))
        return false;
    if (forms)
        return form_file_write(path, forms, error);
    if (!form_file_read(path, &old, NULL))
        return true;
    form_file_close(&old);
    return unlink(path) == 0 || FAIL_ERRNO(error, "cannot remove the outdated %s", path);
}

bool command_save(struct invocation *invocation, probed_error *error)
{
    const char *path = invocation->words[0];
    const struct form_table *forms;

    if (text_equal(path, "-") || text_ends(path, ".json"))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "save writes a binary file for libprobed; for JSON, use \"export json\"");
    if (invocation->source.saved && !invocation->source.profile)
        return (forms = source_forms(&invocation->source, error)) &&
               form_file_write(path, forms, error);

    struct profile *profile = command_profile_to_keep(invocation, error);
    bool ok = profile && command_forms_to_keep(invocation, &forms, error) &&
              profile_file_write(path, profile, error) && save_beside(path, forms, error);

    free(profile);
    return ok;
}
