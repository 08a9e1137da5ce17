#include "proto/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/host/os.h"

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

bool paths_is_safe(const char *directory, bool any_owner)
{
    char path[PATH_SIZE];
    struct stat status;

    if (!realpath(directory, path))
        return false;
    for (bool leaf = true; *path; leaf = false) {
        if (stat(path, &status) != 0)
            return false;

        bool owned = status.st_uid == 0 || status.st_uid == geteuid() || (leaf && any_owner);
        /* Groups 0 and 1 are the system's: macOS lets `daemon` write to /var/run. */
        bool shared = status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_gid > 1);
        /* In a sticky parent such as /tmp, others cannot replace an entry, only come first. */
        bool guarded = !leaf && !any_owner && status.st_mode & S_ISVTX;
        if (!owned || (shared && !guarded))
            return false;
        *strrchr(path, '/') = '\0';
    }
    return true;
}

bool paths_next_run_dir(const char *chosen, unsigned *cursor, char out[PATH_SIZE])
{
    if (!chosen || !*chosen)
        chosen = paths_environment("PROBED_RUN_DIR");
    if (chosen) {
        text_copy(out, PATH_SIZE, chosen);
        return (*cursor)++ == 0;
    }
    if (*cursor == 0) {
        ++*cursor;
        text_copy(out, PATH_SIZE, os_system_run_dir);
        if (paths_is_safe(out, true))
            return true;
    }
    return (*cursor)++ == 1 && user_run_dir(out) && paths_is_safe(out, false);
}

bool paths_socket(const char *run_dir, struct sockaddr_un *address, probed_error *error)
{
    static const char name[] = "/probed.sock";

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return text_format(address->sun_path, sizeof address->sun_path, "%s%s", run_dir, name) ||
           FAIL(error, PROBED_ERROR_LIMIT,
                "the socket path is too long (%zu bytes, at most %zu); choose a shorter run "
                "directory than %s",
                strlen(run_dir) + strlen(name), sizeof address->sun_path - 1, run_dir);
}

bool paths_profile(const char *run_dir, char out[PATH_SIZE], probed_error *error)
{
    return text_format(out, PATH_SIZE, "%s/profile", run_dir) ||
           FAIL(error, PROBED_ERROR_LIMIT, "the path is too long: %s", run_dir);
}
