#include "client/probectl/command.h"
#include "lib/base/text.h"
#include "proto/saved_profile.h"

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
              saved_profile_write(path, profile, forms, error);

    free(profile);
    return ok;
}
