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
#include "proto/paths.h"
#include "proto/profile_file.h"

/* Higher than any real generation: a damaged file must not make the count wrap. */
static const uint64_t GENERATION_MAX = UINT64_C(1) << 48;

/*
 * The socket serves a generation before any file has it, and a kill must not lead to its reuse. So
 * a file names a ceiling this far ahead, where the next daemon starts. A clean stop lowers it.
 */
enum { GENERATIONS_RESERVED = 1000 };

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
            text_starts(entry->d_name, "instructions.new-"))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

static void write_file(struct work_item *job)
{
    struct publisher *publisher = CONTAINER_OF(job, struct publisher, job);

    write_ceiling(publisher, profile_summary(publisher->writing).generation + GENERATIONS_RESERVED);

    /* With no file, clients ask the socket. That beats reading an outdated one. */
    publisher->failure.code = PROBED_OK;
    if ((profile_count(publisher->writing) == 0 ||
         !profile_file_write(publisher->path, publisher->writing, &publisher->failure)) &&
        unlink(publisher->path) != 0 && errno != ENOENT && !publisher->failure.code)
        error_set_errno(&publisher->failure, "cannot remove %s", publisher->path);
}

static void begin_write(struct publisher *publisher)
{
    publisher->writing = publisher->profile;
    work_queue_submit(&publisher->queue, &publisher->job);
}

static void on_written(struct work_item *job)
{
    struct publisher *publisher = CONTAINER_OF(job, struct publisher, job);

    if (publisher->failure.code && !publisher->failed)
        log_warning("%s; serving by socket only, and will try again", publisher->failure.message);
    else if (!publisher->failure.code && publisher->failed)
        log_info("%s is published again", publisher->path);
    publisher->failed = publisher->failure.code;
    if (publisher->writing != publisher->profile) {
        free(publisher->writing);
        begin_write(publisher);
        return;
    }
    publisher->writing = NULL;
    publisher->on_published(publisher->context);
}

bool publisher_start(struct publisher *publisher, uv_loop_t *loop, const char *run_dir,
                     uint64_t stored_generation, probed_error *error)
{
    struct profile_summary left;

    if (!paths_profile(run_dir, publisher->path, error))
        return false;
    remove_unfinished_files(run_dir);
    text_format(publisher->ceiling_path, sizeof publisher->ceiling_path, "%s/generation", run_dir);
    continue_from(publisher, stored_generation);
    continue_from(publisher, read_ceiling(publisher));
    if (profile_file_peek(publisher->path, &left))
        continue_from(publisher, left.generation);
    write_ceiling(publisher, publisher->generation + GENERATIONS_RESERVED);
    publisher->job = (struct work_item){.work = write_file, .done = on_written};
    return work_queue_start(&publisher->queue, loop, error);
}

bool publisher_publish(struct publisher *publisher, const struct state *state, probed_error *error)
{
    struct profile *profile =
        profile_build(&state->table, publisher->generation + 1, state_is_settled(state), error);

    if (!profile)
        return false;
    if (publisher->profile != publisher->writing)
        free(publisher->profile);
    publisher->profile = profile;
    publisher->generation++;
    if (!publisher->writing)
        begin_write(publisher);
    return true;
}

void publisher_repair(struct publisher *publisher)
{
    if (!publisher->writing && (publisher->failed || (profile_count(publisher->profile) > 0 &&
                                                      access(publisher->path, F_OK) != 0)))
        begin_write(publisher);
}

bool publisher_is_idle(const struct publisher *publisher)
{
    return !publisher->writing;
}

void publisher_close(struct publisher *publisher)
{
    work_queue_close(&publisher->queue);
}

void publisher_free(struct publisher *publisher)
{
    if (publisher->profile)
        write_ceiling(publisher, publisher->generation);
    free(publisher->profile);
    publisher->profile = NULL;
}
