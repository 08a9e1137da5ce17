#include "client/probectl/command.h"
#include "lib/base/text.h"
#include "proto/saved_profile.h"

/* Leaves the file empty if there is no such kind, or nothing has been measured for it. */
static bool read_other_kind(const struct source *source, size_t rank, struct form_file *file,
                            probed_error *error)
{
    char kind[DEVICE_SIZE];

    key_name_device(kind, FORM_FIRST_KIND, rank);
    if (!source_read_forms(source, kind, file, error))
        return error->code == PROBED_ERROR_BAD_PARAMS || error->code == PROBED_ERROR_UNAVAILABLE ||
               error->code == PROBED_ERROR_NOT_READY;
    if (form_table_measured_count(file->table) == 0)
        form_file_close(file);
    else if (!source->saved && !form_table_info(file->table)->settled)
        fprintf(
            stderr,
            "probectl: note: the instruction table of %s is not settled; --settled waits for it\n",
            kind);
    return true;
}

static bool save_all(struct invocation *invocation, const struct profile *profile,
                     probed_error *error)
{
    struct form_file others[FORM_KINDS_MAX] = {0};
    const struct form_table *tables[FORM_KINDS_MAX];
    bool ok = command_forms_to_keep(invocation, &tables[0], error);

    for (size_t rank = 1; ok && rank < FORM_KINDS_MAX; rank++) {
        ok = read_other_kind(&invocation->source, rank, &others[rank], error);
        tables[rank] = others[rank].table;
    }
    ok = ok && saved_profile_write(invocation->words[0], profile, tables, FORM_KINDS_MAX, error);
    for (size_t rank = 1; rank < FORM_KINDS_MAX; rank++)
        form_file_close(&others[rank]);
    return ok;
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
    bool ok = profile && save_all(invocation, profile, error);

    free(profile);
    return ok;
}
