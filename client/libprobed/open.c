/* Finding a profile: a pinned file, else the published one, else the socket, else the user's own.
 */
#include <errno.h>

#include "client/libprobed/handle.h"
#include "lib/base/clock.h"
#include "proto/codec.h"
#include "proto/connection.h"
#include "proto/paths.h"
#include "proto/profile_file.h"
#include "proto/quality.h"
#include "proto/user_cache.h"

/* On the heap, since a caller's stack may be small. */
struct places {
    struct run_dirs dirs;
    char path[PATH_SIZE];
};

/* Takes the image, which may be NULL. */
static probed_profile *wrap(struct profile *image, unsigned source, const char *published_path,
                            const char *chosen_dir, probed_error *error)
{
    size_t path_size = strlen(published_path) + 1;
    size_t dir_size = chosen_dir ? strlen(chosen_dir) + 1 : 0;
    probed_profile *profile = image ? malloc(sizeof *profile + path_size + dir_size) : NULL;

    if (!profile) {
        if (image)
            (void)FAIL_MEMORY(error);
        free(image);
        return NULL;
    }
    profile->image = image;
    profile->source = source;
    memcpy(profile->published_path, published_path, path_size);
    profile->chosen_dir =
        chosen_dir ? memcpy(profile->published_path + path_size, chosen_dir, dir_size) : NULL;
    return profile;
}

static struct profile *ask_daemon(const char *run_dir, double deadline, probed_error *error)
{
    struct connection connection;

    if (!connection_open(&connection, run_dir, deadline, error))
        return NULL;
    const msgpack_object *result = connection_call(&connection, "profile", NULL, deadline, error);
    struct profile *image = result ? codec_read_profile(result, error) : NULL;
    connection_close(&connection);
    if (!image || profile_count(image) > 0)
        return image;
    error_set(error, PROBED_ERROR_NOT_READY, "the daemon has no figures yet");
    free(image);
    return NULL;
}

static probed_profile *open_in(struct places *places, double deadline, probed_error *error)
{
    const char *run_dir = places->dirs.path;
    const char *chosen_dir = places->dirs.chosen;
    char *path = places->path;
    probed_error file_error;

    if (!paths_profile(run_dir, path, error))
        return NULL;
    struct profile *image = profile_file_read_published(path, &file_error);
    if (image)
        return wrap(image, FROM_FILE, path, chosen_dir, error);

    image = ask_daemon(run_dir, deadline, error);
    /* With no daemon either, what was wrong with the file is the more useful news. */
    if (!image && error->code == PROBED_ERROR_NO_DAEMON && file_error.code != PROBED_ERROR_SYSTEM)
        *error = file_error;
    return wrap(image, FROM_SOCKET, path, chosen_dir, error);
}

static probed_profile *open_published(const probed_options *options, struct places *places,
                                      probed_error *error)
{
    double deadline = clock_monotonic() + options->timeout_ms / 1e3;
    probed_error attempt;

    error->code = PROBED_OK;
    while (paths_next_run_dir(&places->dirs)) {
        probed_profile *profile = open_in(places, deadline, &attempt);

        if (profile)
            return profile;
        if (error->code == PROBED_OK || error->code == PROBED_ERROR_NO_DAEMON)
            *error = attempt;
    }
    if (error->code == PROBED_OK)
        paths_fail_no_daemon(&places->dirs, error);
    return NULL;
}

static probed_profile *open_cached(const probed_options *options, char path[PATH_SIZE],
                                   probed_error *error)
{
    return quality_find_cache(path)
               ? wrap(profile_file_read(path, error), FROM_CACHE, path, options->run_dir, error)
               : NULL;
}

static probed_profile *search(const probed_options *options, struct places *places,
                              probed_error *error)
{
    double timeout_s = options->timeout_ms / 1e3;
    probed_profile *profile = quality_prefers_cache(options->run_dir, timeout_s)
                                  ? open_cached(options, places->path, error)
                                  : NULL;

    if (profile || (profile = open_published(options, places, error)))
        return profile;

    /* A result of no quality may still be there, and what is wrong with it is worth telling. */
    return user_cache_exists() &&
                   !connection_finds_daemon(options->run_dir, clock_monotonic() + timeout_s)
               ? open_cached(options, places->path, error)
               : NULL;
}

static probed_profile *open_unpinned(const probed_options *options, probed_error *error)
{
    struct places *places = calloc(1, sizeof *places);

    if (!places) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    places->dirs.chosen = options->run_dir;

    probed_profile *profile = search(options, places, error);
    free(places);
    return profile;
}

probed_profile *probed_open(const probed_options *options, probed_error *error)
{
    probed_options complete = options_complete(options);
    probed_error cause;
    int saved_errno = errno;

    probed_profile *profile =
        complete.path ? wrap(profile_file_read(complete.path, &cause), FROM_PIN, "", NULL, &cause)
                      : open_unpinned(&complete, &cause);
    if (error)
        *error = profile ? (probed_error){0} : cause;
    errno = saved_errno;
    return profile;
}

void probed_close(probed_profile *profile)
{
    if (profile)
        free(profile->image);
    free(profile);
}

static bool has_published(const char *chosen_dir)
{
    struct profile *image = profile_file_find_published(chosen_dir);
    bool found = image;

    free(image);
    return found;
}

static bool is_current(const probed_profile *profile)
{
    struct profile_summary published;
    bool prefers_cache = quality_prefers_cache(profile->chosen_dir, TIMEOUT_DEFAULT_MS / 1e3);

    if (profile->source == FROM_CACHE ? !prefers_cache && has_published(profile->chosen_dir)
                                      : prefers_cache)
        return false;

    /* The daemon removes the file to withdraw figures, as when the hardware has changed. */
    errno = 0;
    if (!profile_file_peek(profile->published_path, &published))
        return errno != ENOENT || profile->source != FROM_FILE;

    /* The socket can be ahead of the file. A file that differs from the one we read is newer. */
    struct profile_summary ours = profile_summary(profile->image);
    return profile->source == FROM_SOCKET ? published.generation <= ours.generation
                                          : published.integrity == ours.integrity;
}

bool probed_is_current(const probed_profile *profile)
{
    int saved_errno = errno;
    bool current = profile && (profile->source == FROM_PIN || is_current(profile));

    errno = saved_errno;
    return current;
}
