/* Measuring without a daemon, by running `probed --once`, and renewing the result. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "client/libprobed/attempts.h"
#include "client/libprobed/handle.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/child.h"
#include "proto/connection.h"
#include "proto/paths.h"
#include "proto/user_cache.h"

/* GPU drivers can take minutes to compile, which is too long for a caller who waits. */
#define GROUPS "cpu,memory,matrix,instructions"

enum { NAME_SIZE = PATH_SIZE + sizeof ".new" SAVED_TABLE_SUFFIX };

/* The paths of the cached result and of the files beside it. */
struct cache {
    const char *program; /* that fills it; NULL to search for one */
    char profile[PATH_SIZE], table[NAME_SIZE];
    char new_profile[NAME_SIZE], new_table[NAME_SIZE];
    char lock[NAME_SIZE], attempts[NAME_SIZE];
};

static bool name_files(struct cache *cache, probed_error *error)
{
    if (!user_cache_prepare(cache->profile, error))
        return false;
    text_format(cache->table, NAME_SIZE, "%s" SAVED_TABLE_SUFFIX, cache->profile);
    text_format(cache->new_profile, NAME_SIZE, "%s.new", cache->profile);
    text_format(cache->new_table, NAME_SIZE, "%s.new" SAVED_TABLE_SUFFIX, cache->profile);
    text_format(cache->lock, NAME_SIZE, "%s.lock", cache->profile);
    text_format(cache->attempts, NAME_SIZE, "%s.attempts", cache->profile);
    return true;
}

static bool run_probed(const char *program, const char *path, bool *started, probed_error *error)
{
    const char *words[] = {program ? program : "probed",
                           "--once",
                           "--all-cpus",
                           "--probes",
                           GROUPS,
                           "--save",
                           path,
                           NULL};
    struct child_result result;
    char cause[sizeof error->message];

    if (!child_run(words, "", &result)) {
        if (program)
            return FAIL_ERRNO(error, "cannot run %s", program);
        words[0] = PROBED_BIN_DIR "/probed";
        if (errno != ENOENT || !child_run(words, "", &result))
            return FAIL_ERRNO(error, "cannot run probed, from PATH or " PROBED_BIN_DIR);
    }

    *started = true;

    /* The file is the proof, since a caller who reaps children leaves us no exit status. */
    if (access(path, F_OK) == 0)
        return true;
    const char *line = child_last_line(&result);
    text_clean(cause, sizeof cause, line, strlen(line));
    return FAIL(error, PROBED_ERROR_UNAVAILABLE, "measuring failed: %s",
                *cause ? cause : "probed ended without a word");
}

static enum quality cached_quality(const struct cache *cache)
{
    struct stat status;
    bool is_ours = stat(cache->profile, &status) == 0 && status.st_uid == geteuid();

    return is_ours ? quality_of_saved(cache->profile, PEEK_WHOLE) : QUALITY_NONE;
}

static void discard_new(const struct cache *cache)
{
    unlink(cache->new_profile);
    unlink(cache->new_table);
}

/* The table goes first, so that whoever finds the profile finds both. */
static bool adopt_new(const struct cache *cache, probed_error *error)
{
    return (rename(cache->new_table, cache->table) == 0 &&
            rename(cache->new_profile, cache->profile) == 0) ||
           FAIL_ERRNO(error, "cannot replace %s", cache->profile);
}

/* The old result is served meanwhile, and stays if the new one is worse. */
static bool replace(const struct cache *cache, enum quality old, bool *started, probed_error *error)
{
    discard_new(cache);

    bool ok = run_probed(cache->program, cache->new_profile, started, error) &&
              (quality_of_saved(cache->new_profile, PEEK_WHOLE) < old || adopt_new(cache, error));
    discard_new(cache);
    return ok;
}

static bool measure_if_due(const struct cache *cache, probed_error *error)
{
    enum quality quality = cached_quality(cache);
    const struct attempts before = attempts_read(cache->attempts);
    double wait_s = attempts_wait_s(&before, quality);

    if (quality == QUALITY_GOOD)
        return true;
    if (wait_s > 0)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "%s; the next try is in %.0f s",
                    *before.failure.message ? before.failure.message : "measuring gave no result",
                    wait_s);

    /* Counted first, since a caller that tires of waiting may be killed. */
    struct attempts after = {.count = before.count + 1, .quality = quality};
    if (!attempts_write(cache->attempts, &after, error))
        return false;

    bool started = false;
    bool ok = replace(cache, quality, &started, &after.failure);
    after.quality = cached_quality(cache);
    /* Looking for a program that is not installed makes nobody wait. */
    if (after.quality == QUALITY_GOOD || !started)
        unlink(cache->attempts);
    else
        attempts_write(cache->attempts, &after, NULL);
    return ok || FAIL(error, after.failure.code, "%s", after.failure.message);
}

static bool take_lock(int fd, bool waits)
{
    while (flock(fd, LOCK_EX | (waits ? 0 : LOCK_NB)) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* Processes that start together take turns. One with a usable result waits for no other. */
static bool measure(const struct cache *cache, enum quality published, probed_error *error)
{
    enum quality cached = cached_quality(cache);

    if (cached == QUALITY_GOOD)
        return true;

    int lock = open(cache->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return FAIL_ERRNO(error, "cannot open %s", cache->lock);

    bool waits = cached <= QUALITY_PARTIAL && published <= QUALITY_NO_TABLE;
    bool ok = (take_lock(lock, waits) || FAIL_ERRNO(error, "cannot lock %s", cache->lock)) &&
              measure_if_due(cache, error);
    flock(lock, LOCK_UN); /* closing would not do, if the caller has forked meanwhile */
    close(lock);
    return ok;
}

static bool measure_if_needed(const probed_options *options, probed_error *error)
{
    enum quality published = quality_of_published(options->run_dir);

    if (published == QUALITY_GOOD ||
        connection_finds_daemon(options->run_dir, clock_monotonic() + options->timeout_ms / 1e3))
        return true;

    struct cache *cache = malloc(sizeof *cache);
    if (!cache)
        return FAIL_MEMORY(error);
    cache->program = options->program;

    bool ok = name_files(cache, error) && measure(cache, published, error);
    free(cache);
    return ok;
}

probed_profile *probed_open_or_measure(const probed_options *options, probed_error *error)
{
    probed_options complete = options_complete(options);
    int saved_errno = errno;
    probed_error cause;

    bool ok = complete.path || measure_if_needed(&complete, &cause);
    probed_profile *profile = probed_open(options, error);
    if (!profile && !ok && error)
        *error = cause;
    errno = saved_errno;
    return profile;
}
