/* Samples another process with no root and no performance counters: by a timer, or at a breakpoint.
 */
#pragma once

#include <sys/types.h>

#include "lib/base/error.h"

enum { PERF_REGISTERS = 32 };

enum perf_kind { PERF_SAMPLE, PERF_MAPPING, PERF_FORK, PERF_EXEC };

struct perf_record {
    enum perf_kind kind;
    pid_t pid, tid;
    uint64_t time_ns;
    union {
        struct perf_state {
            uint64_t ip, flags;
            uint64_t registers[PERF_REGISTERS]; /* numbered as instructions encode them */
        } sample;
        struct {
            uint64_t address, size, file_offset, inode;
            char *path;
        } mapping; /* of code */
        pid_t parent;
    };
};

typedef void perf_record_fn(void *context, const struct perf_record *record);

struct perf;

/* Starts when the process calls exec, and covers its threads and children, in user mode. */
struct perf *perf_open_timer(pid_t pid, uint64_t period_ns, probed_error *error);

/* Samples the next `count` times that the thread runs this instruction. NULL if it cannot. */
struct perf *perf_open_breakpoint(pid_t tid, uint64_t address, unsigned count);

/* Hands over the records so far, oldest first. */
bool perf_drain(struct perf *perf, perf_record_fn *take, void *context, probed_error *error);

/* Of a timer's processes, in the kernel too. */
uint64_t perf_cpu_ns(const struct perf *perf);

void perf_close(struct perf *perf);
