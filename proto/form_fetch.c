#include "proto/form_fetch.h"

#include "lib/base/text.h"
#include "lib/host/os.h"
#include "proto/connection.h"
#include "proto/form_codec.h"
#include "proto/paths.h"

/* A table that is being measured can change between two pages. */
enum { TRIES = 4 };

static const msgpack_object *ask_for_page(struct connection *connection, const char *after,
                                          double deadline, probed_error *error)
{
    struct writer params = {0};

    write_array(&params, 1);
    write_map(&params, 1);
    write_text_field(&params, "after", after);

    const msgpack_object *page =
        connection_call(connection, "instructions", &params, deadline, error);
    writer_free(&params);
    if (!page && error->code == PROBED_ERROR_UNKNOWN_METHOD)
        error_set(error, PROBED_ERROR_UNAVAILABLE,
                  "the daemon is from a release with no instruction table; restart or upgrade it");
    return page;
}

static bool fetch_pages(struct connection *connection, double deadline, struct form_file *file,
                        probed_error *error)
{
    struct form_builder builder = {0};
    struct form_table_info info;
    const msgpack_object *page;
    char after[FORM_SIZE] = "";
    bool ok;

    do
        ok = (page = ask_for_page(connection, after, deadline, error)) &&
             codec_add_forms(page, &builder, &info, error);
    while (ok && builder.count <= FORM_TABLE_FORMS_MAX &&
           value_text(value_field(page, "next"), after, sizeof after));

    *file = (struct form_file){ok ? form_builder_freeze(&builder, &info, error) : NULL, 0};
    form_builder_free(&builder);
    if (file->table && codec_check_forms(page, file->table, error))
        return true;
    form_file_close(file);
    return false;
}

static bool fetch_by_socket(struct connection *connection, double deadline, struct form_file *file,
                            probed_error *error)
{
    for (int tries = 1; !fetch_pages(connection, deadline, file, error); tries++)
        if (tries == TRIES || error->code != PROBED_ERROR_DAMAGED)
            return false;
    return true;
}

static bool map_published(const char *run_dir, struct form_file *file)
{
    char path[PATH_SIZE];
    char boot_id[BOOT_ID_SIZE];

    if (!paths_instructions(run_dir, NULL, path, NULL) || !form_file_map(path, file, NULL))
        return false;
    /* A sandbox without /proc cannot tell, and trusts the file. */
    os_boot_id(boot_id);
    if (!*boot_id || text_equal(boot_id, form_table_info(file->table)->boot_id))
        return true;
    form_file_close(file);
    return false;
}

bool form_fetch(const char *chosen_dir, double deadline, struct form_file *file,
                probed_error *error)
{
    struct run_dirs dirs = {.chosen = chosen_dir};
    struct connection connection;

    while (paths_next_run_dir(&dirs))
        if (map_published(dirs.path, file))
            return true;
    if (!connection_find(&connection, chosen_dir, deadline, error))
        return false;

    bool ok = fetch_by_socket(&connection, deadline, file, error);
    connection_close(&connection);
    if (!ok || form_table_count(file->table) > 0)
        return ok;
    form_file_close(file);
    return FAIL(error, PROBED_ERROR_NOT_READY, "no instruction has been measured yet");
}
