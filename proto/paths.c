#include "proto/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/key.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/table/form_table.h"

#define PROFILE_NAME "/profile"
#define INSTRUCTIONS_NAME "/instructions"
#define SOCKET_NAME "/probed.sock"

const char *paths_environment(const char *name)
{
    const char *value = os_is_set_id() ? NULL : getenv(name);

    return value && *value ? value : NULL;
}

/* The XDG specification has relative paths ignored. */
static bool user_dir(const char *variable, const char *under_home, char out[PATH_SIZE])
{
    const char *base = paths_environment(variable);
    const char *home = paths_environment("HOME");

    if (base && *base == '/')
        return text_format(out, PATH_SIZE, "%s/probed", base);
    return home && *home == '/' && text_format(out, PATH_SIZE, "%s/%s/probed", home, under_home);
}

static bool user_run_dir(char out[PATH_SIZE])
{
    return user_dir("XDG_RUNTIME_DIR", ".cache", out);
}

bool paths_default_run_dir(char out[PATH_SIZE], probed_error *error)
{
    return (geteuid() == 0 ? text_copy(out, PATH_SIZE, os_system_run_dir) : user_run_dir(out)) ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "HOME is not set; pass --run-dir");
}

bool paths_default_state_dir(char out[PATH_SIZE], probed_error *error)
{
    return (geteuid() == 0 ? text_copy(out, PATH_SIZE, os_system_state_dir)
                           : user_dir("XDG_STATE_HOME", ".local/state", out)) ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "HOME is not set; pass --state-dir");
}

bool paths_cache_dir(char out[PATH_SIZE])
{
    return user_dir("XDG_CACHE_HOME", ".cache", out) && text_append(out, PATH_SIZE, "/measured");
}

/* Those who may have written to a run directory, beside root and the caller. */
struct trust {
    bool has_service; /* root gave the directory to the service, whichever user that is */
    uid_t service;
    char *scratch; /* of PATH_SIZE, and not on the stack: a caller's may be small */
};

static bool is_trusted(const struct stat *status, const struct trust *trust, bool is_parent)
{
    bool owned = status->st_uid == 0 || status->st_uid == geteuid() ||
                 (trust->has_service && !is_parent && status->st_uid == trust->service);
    /* Writing to a socket only talks to it, and a link's mode means nothing. */
    bool shared = status->st_mode & (S_IWGRP | S_IWOTH) && !S_ISSOCK(status->st_mode) &&
                  !S_ISLNK(status->st_mode);
    /* In a sticky parent such as /tmp, others cannot replace an entry, only come first. */
    bool guarded = is_parent && !trust->has_service && status->st_mode & S_ISVTX;

    return owned && (!shared || guarded);
}

static bool refuse(const char *path, probed_error *refusal)
{
    return FAIL(refusal, PROBED_ERROR_DENIED, "another user could have written to %s", path);
}

/* Checks each name on an absolute path, from the last up to the root. */
static bool way_is_safe(const char *directory, const struct trust *trust, probed_error *refusal)
{
    char *path = trust->scratch;
    struct stat status;

    text_copy(path, PATH_SIZE, directory);
    for (bool is_parent = false;; is_parent = true) {
        const char *name = *path ? path : "/";

        if (lstat(name, &status) != 0 || !is_trusted(&status, trust, is_parent))
            return refuse(name, refusal);
        if (!*path)
            return true;
        *strrchr(path, '/') = '\0';
    }
}

static bool file_is_safe(const char *path, const struct trust *trust, probed_error *refusal)
{
    struct stat status;

    return lstat(path, &status) != 0 ||
           (!S_ISLNK(status.st_mode) && is_trusted(&status, trust, false)) || refuse(path, refusal);
}

static bool content_is_safe(const char *directory, const struct trust *trust, probed_error *refusal)
{
    static const char *const names[] = {PROFILE_NAME, SOCKET_NAME};
    char *path = trust->scratch;
    char kind[DEVICE_SIZE];

    for (size_t i = 0; i < COUNT(names); i++)
        if (text_format(path, PATH_SIZE, "%s%s", directory, names[i]) &&
            !file_is_safe(path, trust, refusal))
            return false;
    for (size_t rank = 0; rank < FORM_KINDS_MAX; rank++) {
        key_name_device(kind, FORM_FIRST_KIND, rank);
        if (paths_instructions(directory, kind, path, NULL) && !file_is_safe(path, trust, refusal))
            return false;
    }
    return true;
}

/* The result has no links, so that none can be turned elsewhere between the check and the use. */
static bool resolve_if_safe(const char *directory, bool is_system, char out[PATH_SIZE],
                            probed_error *refusal)
{
    struct stat status;

    if (!realpath(directory, out) || stat(out, &status) != 0)
        return false;

    struct trust trust = {is_system, status.st_uid, malloc(PATH_SIZE)};
    bool safe = (trust.scratch || FAIL_MEMORY(refusal)) && way_is_safe(out, &trust, refusal) &&
                (text_equal(directory, out) || way_is_safe(directory, &trust, refusal)) &&
                content_is_safe(out, &trust, refusal);
    free(trust.scratch);
    return safe;
}

static bool resolve_user_dir(struct run_dirs *dirs)
{
    char *user = malloc(PATH_SIZE);
    bool found = (user || FAIL_MEMORY(&dirs->refusal)) && user_run_dir(user) &&
                 resolve_if_safe(user, false, dirs->path, &dirs->refusal);

    free(user);
    return found;
}

bool paths_next_run_dir(struct run_dirs *dirs)
{
    const char *chosen =
        dirs->chosen && *dirs->chosen ? dirs->chosen : paths_environment("PROBED_RUN_DIR");

    if (chosen) {
        dirs->chosen = chosen;
        text_copy(dirs->path, sizeof dirs->path, chosen);
        return dirs->tried++ == 0;
    }
    dirs->chosen = NULL;
    if (dirs->tried == 0) {
        dirs->tried++;
        if (resolve_if_safe(os_system_run_dir, true, dirs->path, &dirs->refusal))
            return true;
    }
    return dirs->tried++ == 1 && resolve_user_dir(dirs);
}

bool paths_fail_no_daemon(const struct run_dirs *dirs, probed_error *error)
{
    if (dirs->refusal.code == PROBED_ERROR_NO_MEMORY)
        return FAIL_MEMORY(error);
    if (dirs->chosen)
        return FAIL(error, PROBED_ERROR_NO_DAEMON,
                    "no daemon at %s" SOCKET_NAME "; start probed with that --run-dir",
                    dirs->chosen);
    if (dirs->refusal.code)
        return FAIL(error, PROBED_ERROR_NO_DAEMON,
                    "no daemon to trust: %s; change that, or set PROBED_RUN_DIR",
                    dirs->refusal.message);
    return FAIL(error, PROBED_ERROR_NO_DAEMON,
                "no daemon at %s" SOCKET_NAME "; start it with \"%s\"", os_system_run_dir,
                os_start_command);
}

bool paths_socket(const char *run_dir, struct sockaddr_un *address, probed_error *error)
{
    static const char name[] = SOCKET_NAME;

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return text_format(address->sun_path, sizeof address->sun_path, "%s%s", run_dir, name) ||
           FAIL(error, PROBED_ERROR_LIMIT,
                "the socket path is too long (%zu bytes, at most %zu); choose a shorter run "
                "directory than %s",
                strlen(run_dir) + strlen(name), sizeof address->sun_path - 1, run_dir);
}

bool paths_profile(const char *run_dir, char out[PATH_SIZE], probed_error *error)
{
    return text_format(out, PATH_SIZE, "%s" PROFILE_NAME, run_dir) ||
           FAIL(error, PROBED_ERROR_LIMIT, "the path is too long: %s", run_dir);
}

/* A kind comes from a caller, and must not lead to another directory. */
static bool is_kind(const char *kind)
{
    static const char prefix[] = FORM_FIRST_KIND ":";
    size_t length = strlen(kind);
    size_t start = strlen(prefix);

    return length > start && length < FORM_KIND_SIZE && strncmp(kind, prefix, start) == 0 &&
           start + strspn(kind + start, "0123456789") == length;
}

static bool table_path(const char *start, const char *name, const char *kind, char out[PATH_SIZE],
                       probed_error *error)
{
    bool is_first = form_kind_is_first(kind);

    if (!is_first && !is_kind(kind))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "no kind of core is called \"%s\"; they are cpu, cpu:1 and so on", kind);
    return text_format(out, PATH_SIZE, "%s%s%s%s", start, name, is_first ? "" : ".",
                       is_first ? "" : kind) ||
           FAIL(error, PROBED_ERROR_LIMIT, "the path is too long: %s", start);
}

bool paths_saved_instructions(const char *profile_path, const char *kind, char out[PATH_SIZE],
                              probed_error *error)
{
    return table_path(profile_path, SAVED_TABLE_SUFFIX, kind, out, error);
}

bool paths_instructions(const char *run_dir, const char *kind, char out[PATH_SIZE],
                        probed_error *error)
{
    return table_path(run_dir, INSTRUCTIONS_NAME, kind, out, error);
}
