/* Measuring without a daemon, by running `probed --once`. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "client/libprobed/handle.h"
#include "lib/base/text.h"
#include "lib/host/child.h"
#include "proto/paths.h"
#include "proto/user_cache.h"

/* GPU drivers can take minutes to compile, which is too long for a caller who waits. */
#define GROUPS "cpu,memory,matrix,instructions"

static bool run_probed(const char *path, probed_error *error)
{
    const char *words[] = {"probed", "--once", "--all-cpus", "--probes",
                           GROUPS,   "--save", path,         NULL};
    struct child_result result;
    char cause[sizeof error->message];

    if (!child_run(words, "", &result)) {
        words[0] = PROBED_BIN_DIR "/probed";
        if (errno != ENOENT || !child_run(words, "", &result))
            return FAIL_ERRNO(error, "cannot run probed, from PATH or " PROBED_BIN_DIR);
    }

    /* The file is the proof, since a caller who reaps children leaves us no exit status. */
    if (access(path, F_OK) == 0)
        return true;
    const char *line = child_last_line(&result);
    text_clean(cause, sizeof cause, line, strlen(line));
    return FAIL(error, PROBED_ERROR_UNAVAILABLE, "measuring failed: %s",
                *cause ? cause : "probed ended without a word");
}

static bool lacks_table(const probed_profile *profile)
{
    char path[PATH_SIZE];

    return profile->source == FROM_CACHE && user_cache_find(path) &&
           text_append(path, sizeof path, SAVED_TABLE_SUFFIX) && access(path, F_OK) != 0;
}

/* NULL if it is time to measure. */
static probed_profile *open_whole(const probed_options *options, probed_error *error)
{
    probed_profile *profile = probed_open(options, error);

    if (!profile || !lacks_table(profile))
        return profile;
    probed_close(profile);
    error_set(error, PROBED_ERROR_NOT_READY, "the measured profile has lost its instruction table");
    return NULL;
}

static bool is_usable(const probed_options *options)
{
    probed_profile *profile = open_whole(options, NULL);
    bool usable = profile;

    probed_close(profile);
    return usable;
}

static bool await_lock(int fd)
{
    while (flock(fd, LOCK_EX) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* Processes that start together take turns, and the later ones find the work done. */
static bool measure(const probed_options *options, probed_error *error)
{
    char path[PATH_SIZE];
    char lock_path[PATH_SIZE + sizeof ".lock"];

    if (!user_cache_prepare(path, error))
        return false;
    text_format(lock_path, sizeof lock_path, "%s.lock", path);

    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return FAIL_ERRNO(error, "cannot open %s", lock_path);

    bool ok = await_lock(lock) || FAIL_ERRNO(error, "cannot lock %s", lock_path);
    if (ok && !is_usable(options)) {
        unlink(path); /* a damaged one */
        ok = run_probed(path, error);
    }
    flock(lock, LOCK_UN); /* closing would not do, if the caller has forked meanwhile */
    close(lock);
    return ok;
}

probed_profile *probed_open_or_measure(const probed_options *options, probed_error *error)
{
    probed_options complete = options_complete(options);
    int saved_errno = errno;
    probed_profile *profile = open_whole(options, error);

    if (!profile && !complete.path && !daemon_is_listening(&complete) && measure(&complete, error))
        profile = probed_open(options, error);
    errno = saved_errno;
    return profile;
}
