#include "proto/form_fetch.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/host/os.h"
#include "proto/connection.h"
#include "proto/form_codec.h"
#include "proto/paths.h"

/* A table that is being measured can change between two pages. */
enum { TRIES = 4 };

/* On the heap, since a caller's stack may be small. */
struct fetch {
    const char *kind;
    double deadline;
    struct run_dirs dirs;
    char path[PATH_SIZE];
    struct connection connection;
    struct form_table_info info;
};

const msgpack_object *form_status_of(const msgpack_object *status, const char *kind)
{
    return form_kind_is_first(kind) ? value_field(status, "instructions")
                                    : value_field(value_field(status, "kinds"), kind);
}

bool form_status_expect_kind(const msgpack_object *status, const char *kind, probed_error *error)
{
    const msgpack_object *kinds = value_field(status, "kinds");
    char known[FORM_KINDS_MAX * FORM_KIND_SIZE] = "";
    char name[FORM_KIND_SIZE];

    if (form_kind_is_first(kind) || form_status_of(status, kind))
        return true;
    for (size_t i = 0; value_is(kinds, MSGPACK_OBJECT_MAP) && i < value_count(kinds); i++)
        if (value_text(&kinds->via.map.ptr[i].key, name, sizeof name))
            text_append(known, sizeof known, "%s%s", *known ? ", " : "", name);
    return form_fail_no_kind(kind, *known ? known : FORM_FIRST_KIND, error);
}

/* A daemon from before there were kinds would answer with the first kind's table. */
static bool check_kind(struct fetch *fetch, probed_error *error)
{
    if (form_kind_is_first(fetch->kind))
        return true;

    const msgpack_object *status =
        connection_call(&fetch->connection, "status", NULL, fetch->deadline, error);
    return status && form_status_expect_kind(status, fetch->kind, error);
}

static const msgpack_object *ask_for_page(struct fetch *fetch, const char *after,
                                          probed_error *error)
{
    struct writer params = {0};

    write_array(&params, 1);
    write_map(&params, 2);
    write_text_field(&params, "after", after);
    write_text_field(&params, "kind", fetch->kind);

    const msgpack_object *page =
        connection_call(&fetch->connection, "instructions", &params, fetch->deadline, error);
    writer_free(&params);
    if (!page && error->code == PROBED_ERROR_UNKNOWN_METHOD)
        error_set(error, PROBED_ERROR_UNAVAILABLE,
                  "the daemon is from a release with no instruction table; restart or upgrade it");
    return page;
}

static bool is_same_table(const msgpack_object *page, uint64_t *fingerprint, probed_error *error)
{
    uint64_t before = *fingerprint;

    value_hash(value_field(page, "fingerprint"), fingerprint);
    return !before || before == *fingerprint ||
           FAIL(error, PROBED_ERROR_DAMAGED, "the instruction table changed while it was fetched");
}

static bool fetch_pages(struct fetch *fetch, struct form_file *file, probed_error *error)
{
    struct form_builder builder = {0};
    const msgpack_object *page;
    char after[FORM_SIZE] = "";
    uint64_t fingerprint = 0;
    bool ok;

    do
        ok = (page = ask_for_page(fetch, after, error)) &&
             is_same_table(page, &fingerprint, error) &&
             codec_add_forms(page, &builder, &fetch->info, error);
    while (ok && builder.count <= FORM_TABLE_FORMS_MAX &&
           value_text(value_field(page, "next"), after, sizeof after));

    *file = (struct form_file){ok ? form_builder_freeze(&builder, &fetch->info, error) : NULL, 0};
    form_builder_free(&builder);
    if (file->table && codec_check_forms(page, file->table, error))
        return true;
    form_file_close(file);
    return false;
}

static bool fetch_by_socket(struct fetch *fetch, struct form_file *file, probed_error *error)
{
    if (!check_kind(fetch, error))
        return false;
    for (int tries = 1; !fetch_pages(fetch, file, error); tries++)
        if (tries == TRIES || error->code != PROBED_ERROR_DAMAGED)
            return false;
    return form_file_expect_kind(file, fetch->kind, error);
}

static bool read_published(struct fetch *fetch, struct form_file *file)
{
    char boot_id[BOOT_ID_SIZE];

    if (!paths_instructions(fetch->dirs.path, fetch->kind, fetch->path, NULL) ||
        !form_file_read_published(fetch->path, file, NULL) ||
        !form_file_expect_kind(file, fetch->kind, NULL))
        return false;
    /* A sandbox without /proc cannot tell, and trusts the file. */
    os_boot_id(boot_id);
    if (!*boot_id || text_equal(boot_id, form_table_info(file->table)->boot_id))
        return true;
    form_file_close(file);
    return false;
}

static bool find_table(struct fetch *fetch, struct form_file *file, probed_error *error)
{
    while (paths_next_run_dir(&fetch->dirs))
        if (read_published(fetch, file))
            return true;
    if (!connection_find(&fetch->connection, fetch->dirs.chosen, fetch->deadline, error))
        return false;

    bool ok = fetch_by_socket(fetch, file, error);
    connection_close(&fetch->connection);
    if (!ok || form_table_count(file->table) > 0)
        return ok;
    form_file_close(file);
    return FAIL(error, PROBED_ERROR_NOT_READY, "no instruction has been measured yet");
}

bool form_fetch(const char *chosen_dir, const char *kind, double deadline, struct form_file *file,
                probed_error *error)
{
    struct fetch *fetch = calloc(1, sizeof *fetch);

    if (!fetch)
        return FAIL_MEMORY(error);
    fetch->kind = form_kind_name(kind);
    fetch->deadline = deadline;
    fetch->dirs.chosen = chosen_dir;

    bool ok = find_table(fetch, file, error);
    free(fetch);
    return ok;
}
