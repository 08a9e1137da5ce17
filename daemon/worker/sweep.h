/* probed --sweep, which the daemon hands to the worker since only that links the probes. */
#pragma once

/* The arguments after WORKER_SWEEP in proto/worker.h. */
enum { SWEEP_FAMILY, SWEEP_FILTER, SWEEP_SECONDS, SWEEP_THREADS, SWEEP_ARGUMENT_COUNT };

/* Returns the exit status. */
int worker_sweep(char *const arguments[SWEEP_ARGUMENT_COUNT]);
