#include "proto/saved_profile.h"

#include <unistd.h>

#include "proto/form_file.h"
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

/* The table goes first, so that whoever finds the profile finds both. */
bool saved_profile_write(const char *path, const struct profile *profile,
                         const struct form_table *forms, probed_error *error)
{
    return save_beside(path, forms, error) && profile_file_write(path, profile, error);
}
