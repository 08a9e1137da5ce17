#include "daemon/publisher.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/log.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "proto/paths.h"
#include "proto/profile_file.h"

/* Higher than any real generation: a damaged file must not make the count wrap. */
static const uint64_t GENERATION_MAX = UINT64_C(1) << 48;

/*
 * The socket serves a generation before any file has it, and a kill must not lead to its reuse. So
 * a file names a ceiling this far ahead, where the next daemon starts. A clean stop lowers it.
 */
enum { GENERATIONS_RESERVED = 1000 };

/* After a query, a table's pages count as the daemon's for this long. */
enum { REST_MS = 1000 };

/* In place and of one width, so that it is whole after a kill and needs no room on a full disk. */
static void write_ceiling(const struct publisher *publisher, uint64_t generation)
{
    char text[24];
    int fd = open(publisher->ceiling_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);

    if (fd < 0)
        return;
    text_format(text, sizeof text, "%20" PRIu64 "\n", generation);
    file_write_all(fd, text, strlen(text));
    close(fd);
}

static uint64_t read_ceiling(const struct publisher *publisher)
{
    char text[24];

    file_read_text(text, sizeof text, "%s", publisher->ceiling_path);
    return strtoull(text, NULL, 10);
}

static void continue_from(struct publisher *publisher, uint64_t generation)
{
    if (generation > publisher->generation && generation < GENERATION_MAX)
        publisher->generation = generation;
}

/* What a daemon that was killed in file_replace() has left. */
static void remove_unfinished_files(const char *run_dir)
{
    DIR *directory = opendir(run_dir);

    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (text_starts(entry->d_name, "profile.new-") ||
            (text_starts(entry->d_name, "instructions.") && strstr(entry->d_name, ".new-")))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

static bool find_path(const struct publication *file, char path[PATH_SIZE], probed_error *error)
{
    const char *run_dir = file->publisher->options->run_dir;

    return *file->kind ? paths_instructions(run_dir, file->kind, path, error)
                       : paths_profile(run_dir, path, error);
}

static bool write_image(struct publication *file, const char *path)
{
    if (!*file->kind) {
        write_ceiling(file->publisher,
                      profile_summary(file->writing).generation + GENERATIONS_RESERVED);
        return profile_count(file->writing) > 0 &&
               profile_file_write(path, file->writing, &file->failure);
    }
    if (!file->writing || form_table_count(file->writing) == 0)
        return false;
    form_file_map_copy(file->publisher->options->state_dir, file->writing, &file->copy);
    return form_file_write(path, file->writing, &file->failure);
}

static void write_file(struct work_item *job)
{
    struct publication *file = CONTAINER_OF(job, struct publication, job);
    char path[PATH_SIZE];

    /* With no file, clients ask the socket. That beats reading an outdated one. */
    file->failure.code = PROBED_OK;
    if (find_path(file, path, &file->failure) && !write_image(file, path) && unlink(path) != 0 &&
        errno != ENOENT && !file->failure.code)
        error_set_errno(&file->failure, "cannot remove %s", path);
}

static void begin_write(struct publication *file)
{
    file->outdated = file->busy;
    if (file->busy)
        return;
    file->busy = true;
    file->writing = file->image;
    work_queue_submit(*file->kind ? file->publisher->state_queue : &file->publisher->queue,
                      &file->job);
}

static void replace_image(struct publication *file, void *image)
{
    if (file->image != file->writing)
        free(file->image);
    form_file_close(&file->mapped);
    file->image = image;
}

static void on_written(struct work_item *job)
{
    struct publication *file = CONTAINER_OF(job, struct publication, job);
    const char *name = *file->kind ? "the instruction table" : "the profile";

    if (file->failure.code && !file->failed)
        log_warning("%s; serving by socket only, and will try again", file->failure.message);
    else if (!file->failure.code && file->failed)
        log_info("%s is published again", name);
    file->failed = file->failure.code;
    if (file->copy.table && file->writing == file->image) {
        replace_image(file, NULL);
        file->mapped = file->copy;
        file->copy = (struct form_file){0};
        publisher_table(file->publisher, 0); /* for the rest that follows */
    }
    form_file_close(&file->copy);
    if (file->writing != file->image)
        free(file->writing);
    file->writing = NULL;
    file->busy = false;
    if (file->outdated)
        begin_write(file);
    else
        file->publisher->on_published(file->publisher->context);
}

bool publisher_start(struct publisher *publisher, uv_loop_t *loop, uint64_t stored_generation,
                     probed_error *error)
{
    const char *run_dir = publisher->options->run_dir;
    struct profile_summary left;
    char path[PATH_SIZE];

    if (!paths_profile(run_dir, path, error))
        return false;
    remove_unfinished_files(run_dir);
    text_format(publisher->ceiling_path, sizeof publisher->ceiling_path, "%s/generation", run_dir);
    continue_from(publisher, stored_generation);
    continue_from(publisher, read_ceiling(publisher));
    if (profile_file_peek(path, &left))
        continue_from(publisher, left.generation);
    write_ceiling(publisher, publisher->generation + GENERATIONS_RESERVED);
    publisher->file = (struct publication){.publisher = publisher,
                                           .job = {.work = write_file, .done = on_written}};
    for (size_t kind = 0; kind < KINDS_MAX; kind++) {
        publisher->tables[kind] = publisher->file;
        key_name_device(publisher->tables[kind].kind, "cpu", kind);
    }
    return work_queue_start(&publisher->queue, loop, error) &&
           uv_timer_init(loop, &publisher->rest) == 0;
}

bool publisher_publish(struct publisher *publisher, const struct state *state, probed_error *error)
{
    struct profile *profile =
        profile_build(&state->draft, publisher->generation + 1, state_is_settled(state), error);

    if (!profile)
        return false;
    replace_image(&publisher->file, publisher->profile = profile);
    publisher->file.wanted = profile_count(profile) > 0;
    publisher->generation++;
    begin_write(&publisher->file);
    return true;
}

void publisher_publish_table(struct publisher *publisher, size_t kind, struct form_table *table)
{
    struct publication *file = &publisher->tables[kind];

    replace_image(file, table);
    file->wanted = table && form_table_count(table) > 0;
    file->settled = !table || form_table_info(table)->settled;
    begin_write(file);
}

/* On the loop, since the queue may be waiting for the database while clients read the file. */
static void remove_unless_measured_on(const struct publication *file, const char *machine_id)
{
    struct form_file left = {0};
    char path[PATH_SIZE];

    if (!find_path(file, path, NULL))
        return;
    if (!machine_id || !form_file_read_published(path, &left, NULL) ||
        !text_equal(form_table_info(left.table)->machine_id, machine_id))
        unlink(path);
    form_file_close(&left);
}

void publisher_withdraw_tables(struct publisher *publisher, struct form_table *empty)
{
    for (size_t kind = 0; kind < KINDS_MAX; kind++) {
        remove_unless_measured_on(&publisher->tables[kind],
                                  empty ? form_table_info(empty)->machine_id : NULL);
        replace_image(&publisher->tables[kind], kind == 0 ? empty : NULL);
        publisher->tables[kind].wanted = false;
    }
}

static void on_rest(uv_timer_t *timer)
{
    for (size_t kind = 0; kind < KINDS_MAX; kind++)
        form_file_rest(&CONTAINER_OF(timer, struct publisher, rest)->tables[kind].mapped);
    os_release_memory();
}

const struct form_table *publisher_table(struct publisher *publisher, size_t kind)
{
    if (kind >= KINDS_MAX)
        return NULL;

    const struct publication *file = &publisher->tables[kind];
    /* Reading one word may map the whole file, where the system has it in huge pages. */
    if (file->wanted && !publisher->closing)
        uv_timer_start(&publisher->rest, on_rest, REST_MS, 0);
    return file->image ? file->image : file->mapped.table;
}

static void repair(struct publication *file)
{
    const struct form_table *table = file->mapped.table;
    char path[PATH_SIZE];

    if (file->busy ||
        !(file->failed || (file->wanted && find_path(file, path, NULL) && access(path, F_OK) != 0)))
        return;
    if (table)
        replace_image(file,
                      memcpy(allocate(form_table_size(table)), table, form_table_size(table)));
    begin_write(file);
}

void publisher_repair(struct publisher *publisher)
{
    repair(&publisher->file);
    for (size_t kind = 0; kind < KINDS_MAX; kind++)
        repair(&publisher->tables[kind]);
}

void publisher_close(struct publisher *publisher)
{
    publisher->closing = true;
    if (publisher->queue.started)
        uv_close((uv_handle_t *)&publisher->rest, NULL);
    work_queue_close(&publisher->queue);
}

void publisher_free(struct publisher *publisher)
{
    if (publisher->profile)
        write_ceiling(publisher, publisher->generation);
    replace_image(&publisher->file, publisher->profile = NULL);
    for (size_t kind = 0; kind < KINDS_MAX; kind++)
        replace_image(&publisher->tables[kind], NULL);
}
