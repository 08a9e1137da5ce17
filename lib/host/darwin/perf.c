#include "lib/host/perf.h"

struct perf *perf_open_timer(pid_t pid, uint64_t period_ns, probed_error *error)
{
    (void)pid;
    (void)period_ns;
    error_set(error, PROBED_ERROR_UNAVAILABLE, "sampling a program needs Linux");
    return NULL;
}

struct perf *perf_open_breakpoint(pid_t tid, uint64_t address, unsigned count)
{
    (void)tid;
    (void)address;
    (void)count;
    return NULL;
}

bool perf_drain(struct perf *perf, perf_record_fn *take, void *context, probed_error *error)
{
    (void)perf;
    (void)take;
    (void)context;
    (void)error;
    return true;
}

uint64_t perf_cpu_ns(const struct perf *perf)
{
    (void)perf;
    return 0;
}

void perf_close(struct perf *perf)
{
    (void)perf;
}
