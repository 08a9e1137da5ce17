/* The daemon's command line and environment. */
#pragma once

#include "lib/base/file.h"
#include "lib/base/words.h"

struct options {
    enum { ACTION_SERVE, ACTION_ONCE, ACTION_SWEEP, ACTION_HELP, ACTION_VERSION } action;
    char run_dir[PATH_SIZE];
    char state_dir[PATH_SIZE];
    char worker[PATH_SIZE];
    const char *sysfs, *procfs;
    const char *record; /* the file for raw readings, or NULL */
    int record_fd;      /* once it is open */
    const char *save;   /* the file for the profile of --once, or NULL */
    double settle_s;
    unsigned groups; /* of the profile */
    bool instructions;
    bool all_cpus;
    const char *gpu_api; /* "" for any */
    bool gpu_software;
    double poll_interval_s;
    double min_interval_s;
    double deadline_s;
    double keep_days, keep_mib; /* of history; 0 for no limit */
    struct {
        const char *family, *filter, *seconds, *threads; /* checked, and passed on as text */
    } sweep;
};

bool options_parse(int argc, char **argv, struct options *options, probed_error *error);
void options_print_help(void);

static inline unsigned options_all_groups(const struct options *options)
{
    return options->groups | (options->instructions ? GROUP_BIT(GROUP_INSTRUCTIONS) : 0);
}
