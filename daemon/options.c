#include "daemon/options.h"

#include <string.h>
#include <unistd.h>

#include "daemon/run.h"
#include "lib/base/arguments.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/gpu/apis.h"
#include "proto/paths.h"

enum {
    RUN_DIR,
    STATE_DIR,
    PROBES,
    ONCE,
    SAVE,
    ALL_CPUS,
    SETTLE,
    RECORD,
    GPU_API,
    GPU_SOFTWARE,
    SYSFS,
    PROCFS,
    POLL_INTERVAL,
    MIN_INTERVAL,
    DEADLINE,
    KEEP_DAYS,
    KEEP_MIB,
    WORKER,
    SWEEP,
    SWEEP_MODES,
    SWEEP_TIME,
    SWEEP_THREADS,
    HELP,
    VERSION
};

static const struct option_spec specs[] = {
    [RUN_DIR] = {"run-dir", "DIR", "for the socket and the published profile ($PROBED_RUN_DIR)"},
    [STATE_DIR] = {"state-dir", "DIR", "for the database ($PROBED_STATE_DIR)"},
    [PROBES] = {"probes", "LIST", "groups to measure, of cpu,memory,matrix,gpu,instructions (all)"},
    [ONCE] = {"once", NULL, "measure, print the profile as JSON and exit"},
    [SAVE] = {"save", "FILE", "with --once: save the profile there, instead of printing it"},
    [ALL_CPUS] = {"all-cpus", NULL, "ignore an inherited affinity mask"},
    [SETTLE] = {"settle", "S", "seconds to wait for undisturbed moments, at most (30)"},
    [RECORD] = {"record", "FILE", "write the raw readings there, and observations beside it"},
    [GPU_API] = {"gpu-api", "NAME",
                 "use only cuda, metal, vulkan or opencl (the best for each GPU)"},
    [GPU_SOFTWARE] = {"gpu-software", NULL,
                      "also measure software devices, such as PoCL and lavapipe"},
    [SYSFS] = {"sysfs", "DIR", "where sensors and power state are read (/sys)"},
    [PROCFS] = {"procfs", "DIR", "where the load of other programs is read (/proc)"},
    [POLL_INTERVAL] = {"poll-interval", "S", "seconds between sensor reads (2)"},
    [MIN_INTERVAL] = {"min-interval", "S", "seconds between automatic runs, at least (5)"},
    [DEADLINE] = {"deadline", "S", "seconds that one group may take (60)"},
    [KEEP_DAYS] = {"keep-days", "N", "days of history to keep, or 0 for no limit (400)"},
    [KEEP_MIB] = {"keep-mib", "N", "MiB that the database may take, or 0 for no limit (256)"},
    [WORKER] = {"worker", "FILE", "the probed-worker to run"},
    [SWEEP] = {"sweep", "amx|sme", "time every mode of a matrix unit, print CSV and exit"},
    [SWEEP_MODES] = {"sweep-modes", "TEXT", "only the modes with this in their names"},
    [SWEEP_TIME] = {"sweep-time", "S", "seconds for each point (0.01)"},
    [SWEEP_THREADS] = {"sweep-threads", "N", "at most so many threads (one for each core)"},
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
    char directory[PATH_SIZE];

    if (!os_own_directory(directory, sizeof directory))
        text_copy(directory, sizeof directory, ".");
    text_format(out, PATH_SIZE, "%s/probed-worker", directory);
    if (access(out, X_OK) != 0)
        text_format(out, PATH_SIZE, "%s/%s/probed-worker", directory, PROBED_WORKER_DIR);
}

static bool parse_sweep(const char *const *values, struct options *options, probed_error *error)
{
    double number;

    if (!values[SWEEP] && (values[SWEEP_MODES] || values[SWEEP_TIME] || values[SWEEP_THREADS]))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "the --sweep-* options need --sweep amx or --sweep sme");
    if (values[SWEEP] && !text_equal(values[SWEEP], "amx") && !text_equal(values[SWEEP], "sme"))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "--sweep takes amx or sme, not \"%s\"",
                    values[SWEEP]);
    options->sweep.family = values[SWEEP];
    options->sweep.filter = values[SWEEP_MODES] ? values[SWEEP_MODES] : "";
    options->sweep.seconds = values[SWEEP_TIME] ? values[SWEEP_TIME] : "0.01";
    options->sweep.threads = values[SWEEP_THREADS] ? values[SWEEP_THREADS] : "0";
    return arguments_number(specs[SWEEP_TIME].name, values[SWEEP_TIME], 1e-5, 60, &number, error) &&
           arguments_number(specs[SWEEP_THREADS].name, values[SWEEP_THREADS], 1, 4096, &number,
                            error);
}

static bool check_gpu_api(const char *name, probed_error *error)
{
#define NAME(api) #api,
#define LISTED(api) " " #api
    static const char *const names[] = {GPU_APIS(NAME)};

    return !name || text_index(name, names, COUNT(names)) >= 0 ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "no GPU API \"%s\"; there are:" GPU_APIS(LISTED),
                name);
}

/* Unless it is asked to, --once leaves out the instruction table, and so its wait and its size. */
static bool parse_groups(const char *list, struct options *options, probed_error *error)
{
    unsigned groups = GROUPS_PROFILE;

    if (list && !groups_parse(list, &groups, error))
        return false;
    options->groups = groups & GROUPS_PROFILE;
    options->instructions =
        list ? groups & GROUP_BIT(GROUP_INSTRUCTIONS) : options->action == ACTION_SERVE;
    return true;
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
                                          : values[SWEEP]   ? ACTION_SWEEP
                                          : values[ONCE]    ? ACTION_ONCE
                                                            : ACTION_SERVE,
                                .sysfs = values[SYSFS] ? values[SYSFS] : "/sys",
                                .procfs = values[PROCFS] ? values[PROCFS] : "/proc",
                                .record = values[RECORD],
                                .save = values[SAVE],
                                .all_cpus = values[ALL_CPUS],
                                .settle_s = 30,
                                .gpu_api = values[GPU_API] ? values[GPU_API] : "",
                                .gpu_software = values[GPU_SOFTWARE],
                                .poll_interval_s = 2,
                                .min_interval_s = 5,
                                .deadline_s = 60,
                                .keep_days = 400,
                                .keep_mib = 256};
    if (options->save && options->action == ACTION_SERVE)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "--save needs --once; for a daemon's profile, use \"probectl save\"");
    find_worker(options->worker);
    if (options->action == ACTION_SERVE &&
        (!choose_directory(values[RUN_DIR], "PROBED_RUN_DIR", paths_default_run_dir,
                           options->run_dir, error) ||
         !choose_directory(values[STATE_DIR], "PROBED_STATE_DIR", paths_default_state_dir,
                           options->state_dir, error)))
        return false;
    return parse_sweep(values, options, error) && check_gpu_api(values[GPU_API], error) &&
           parse_groups(values[PROBES], options, error) &&
           (!values[WORKER] || copy_path(options->worker, values[WORKER], error)) &&
           arguments_number(specs[SETTLE].name, values[SETTLE], 0, 86400, &options->settle_s,
                            error) &&
           arguments_number(specs[POLL_INTERVAL].name, values[POLL_INTERVAL], 0.001, 1e7,
                            &options->poll_interval_s, error) &&
           arguments_number(specs[MIN_INTERVAL].name, values[MIN_INTERVAL], 0, 1e7,
                            &options->min_interval_s, error) &&
           arguments_number(specs[DEADLINE].name, values[DEADLINE], 0.01, 3600,
                            &options->deadline_s, error) &&
           arguments_number(specs[KEEP_DAYS].name, values[KEEP_DAYS], 0, 1e6, &options->keep_days,
                            error) &&
           arguments_number(specs[KEEP_MIB].name, values[KEEP_MIB], 0, 1e7, &options->keep_mib,
                            error);
}
