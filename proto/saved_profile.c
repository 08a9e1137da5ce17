#include "proto/saved_profile.h"

#include <unistd.h>

#include "lib/base/key.h"
#include "lib/base/text.h"
#include "proto/form_file.h"
#include "proto/paths.h"
#include "proto/profile_file.h"

static const struct form_table *find_kind(const struct form_table *const *tables, size_t count,
                                          const char *kind)
{
    for (size_t i = 0; i < count; i++)
        if (tables[i] && text_equal(form_kind_name(form_table_info(tables[i])->kind), kind))
            return tables[i];
    return NULL;
}

/* The table that an earlier save left must not pass for this profile's. */
static bool save_beside(const char *profile_path, const char *kind, const struct form_table *forms,
                        probed_error *error)
{
    char path[PATH_SIZE];
    struct form_file old = {0};

    if (!paths_saved_instructions(profile_path, kind, path, error))
        return false;
    if (forms)
        return form_file_write(path, forms, error);
    if (!form_file_read(path, &old, NULL))
        return true;
    form_file_close(&old);
    return unlink(path) == 0 || FAIL_ERRNO(error, "cannot remove the outdated %s", path);
}

/* The tables go first, so that whoever finds the profile finds all. */
bool saved_profile_write(const char *path, const struct profile *profile,
                         const struct form_table *const *tables, size_t count, probed_error *error)
{
    char kind[DEVICE_SIZE];

    for (size_t rank = 0; rank < FORM_KINDS_MAX; rank++) {
        key_name_device(kind, FORM_FIRST_KIND, rank);
        if (!save_beside(path, kind, find_kind(tables, count, kind), error))
            return false;
    }
    return profile_file_write(path, profile, error);
}
