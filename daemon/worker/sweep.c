#include "daemon/worker/sweep.h"

#include <stdlib.h>

#include "lib/probes/matrix/sweep.h"
#include "lib/probes/probe.h"

static bool run(char *const arguments[SWEEP_ARGUMENT_COUNT], probed_error *error)
{
    struct sweep sweep = {.unit = sweep_find_unit(arguments[SWEEP_FAMILY], error),
                          .filter = arguments[SWEEP_FILTER],
                          .point_s = strtod(arguments[SWEEP_SECONDS], NULL),
                          .out = stdout,
                          .progress = stderr};
    size_t threads = strtoul(arguments[SWEEP_THREADS], NULL, 10);
    struct topology topology;
    struct tick tick;

    if (!sweep.unit || !topology_load(&topology, error))
        return false;
    tick_init(&tick, counter_hardware());
    sweep.tick = &tick;
    sweep.cores = &topology.all;
    sweep.threads = probe_team_size(&(struct probe){.quota = os_quota("")}, &topology.all);
    if (threads > 0)
        sweep.threads = size_min(threads, sweep.threads);
    bool ok = sweep_run(&sweep, error);
    topology_free(&topology);
    return ok;
}

int worker_sweep(char *const arguments[SWEEP_ARGUMENT_COUNT])
{
    probed_error error;

    if (run(arguments, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "probed: cannot sweep %s: %s\n", arguments[SWEEP_FAMILY], error.message);
    return EXIT_FAILURE;
}
