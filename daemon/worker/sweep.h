/* probed --sweep, which the daemon hands to the worker since only that links the probes. */
#pragma once

/* The arguments are those after WORKER_SWEEP in proto/worker.h. Returns the exit status. */
int worker_sweep(char *const arguments[4]);
