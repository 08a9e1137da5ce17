/*
 * Runs generated code so that a trap or a hang ends only that call. It takes over the signals for
 * faults and SIGPROF, so it is for a process of probed's own, with one thread.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/isa/isa.h"

struct guarded_kernel {
    struct kernel_call call;
    int signal;        /* that ended a call, or 0. Later calls then do nothing. */
    uintptr_t address; /* of the memory that it could not reach, or else of the instruction */
};

bool guard_start(probed_error *error);

/* A kernel_fn, for a struct guarded_kernel. */
void guard_run(void *kernel, uint64_t trips);

/* What went wrong, as "an illegal instruction". */
const char *guard_describe(int signal);
