#include "daemon/options.h"

#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/run.h"
#include "lib/base/arguments.h"
#include "lib/base/text.h"
#include "proto/paths.h"

enum {
    RUN_DIR,
    STATE_DIR,
    PROBES,
    ONCE,
    SYSFS,
    POLL_INTERVAL,
    MIN_INTERVAL,
    DEADLINE,
    WORKER,
    HELP,
    VERSION
};

static const struct option_spec specs[] = {
    [RUN_DIR] = {"run-dir", "DIR", "for the socket and the published profile ($PROBED_RUN_DIR)"},
    [STATE_DIR] = {"state-dir", "DIR", "for the database ($PROBED_STATE_DIR)"},
    [PROBES] = {"probes", "LIST", "groups to measure, of cpu,memory,matrix,gpu (all)"},
    [ONCE] = {"once", NULL, "measure, print the profile as JSON and exit"},
    [SYSFS] = {"sysfs", "DIR", "where sensors and power state are read (/sys)"},
    [POLL_INTERVAL] = {"poll-interval", "S", "seconds between sensor reads (2)"},
    [MIN_INTERVAL] = {"min-interval", "S", "seconds between automatic runs, at least (5)"},
    [DEADLINE] = {"deadline", "S", "seconds that one group may take (60)"},
    [WORKER] = {"worker", "FILE", "the probed-worker to run"},
    [HELP] = {"help", NULL, "show this and exit"},
    [VERSION] = {"version", NULL, "show the version and exit"},
};

void options_print_help(void)
{
    puts("Usage: probed [OPTION]...\n"
         "Measures this machine's costs, keeps them current, and serves them to compilers.\n");
    arguments_print_help(stdout, specs, COUNT(specs));
}

static bool copy_path(char out[PATH_SIZE], const char *path, probed_error *error)
{
    return text_copy(out, PATH_SIZE, path) ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "the path is too long: %s", path);
}

static bool choose_directory(const char *given, const char *variable,
                             bool (*fallback)(char out[PATH_SIZE], probed_error *error),
                             char out[PATH_SIZE], probed_error *error)
{
    const char *chosen = given ? given : paths_environment(variable);

    return chosen ? copy_path(out, chosen, error) : fallback(out, error);
}

/* Relative to the daemon, so that a build tree and a moved installation both work. */
static void find_worker(char out[PATH_SIZE])
{
    char directory[PATH_SIZE] = "./";
    size_t size = sizeof directory;

    uv_exepath(directory, &size);
    *strrchr(directory, '/') = '\0';
    text_format(out, PATH_SIZE, "%s/probed-worker", directory);
    if (access(out, X_OK) != 0)
        text_format(out, PATH_SIZE, "%s/%s/probed-worker", directory, PROBED_WORKER_DIR);
}

bool options_parse(int argc, char **argv, struct options *options, probed_error *error)
{
    struct arguments arguments;

    if (!arguments_parse(argc, argv, specs, COUNT(specs), &arguments, error))
        return false;
    if (arguments.word_count > 0)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "unexpected argument \"%s\"; commands such as status belong to probectl",
                    arguments.words[0]);

    const char *const *values = arguments.values;
    *options = (struct options){.action = values[HELP]      ? ACTION_HELP
                                          : values[VERSION] ? ACTION_VERSION
                                          : values[ONCE]    ? ACTION_ONCE
                                                            : ACTION_SERVE,
                                .sysfs = values[SYSFS] ? values[SYSFS] : "/sys",
                                .groups = GROUPS_ALL,
                                .poll_interval_s = 2,
                                .min_interval_s = 5,
                                .deadline_s = 60};
    find_worker(options->worker);
    if (options->action == ACTION_SERVE &&
        (!choose_directory(values[RUN_DIR], "PROBED_RUN_DIR", paths_default_run_dir,
                           options->run_dir, error) ||
         !choose_directory(values[STATE_DIR], "PROBED_STATE_DIR", paths_default_state_dir,
                           options->state_dir, error)))
        return false;
    return (!values[PROBES] || groups_parse(values[PROBES], &options->groups, error)) &&
           (!values[WORKER] || copy_path(options->worker, values[WORKER], error)) &&
           arguments_number(specs[POLL_INTERVAL].name, values[POLL_INTERVAL], 0.001, 1e7,
                            &options->poll_interval_s, error) &&
           arguments_number(specs[MIN_INTERVAL].name, values[MIN_INTERVAL], 0, 1e7,
                            &options->min_interval_s, error) &&
           arguments_number(specs[DEADLINE].name, values[DEADLINE], 0.01, 3600,
                            &options->deadline_s, error);
}
