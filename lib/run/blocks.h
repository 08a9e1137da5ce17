/*
 * Times blocks of any machine code, in the calling process. That must be one of probed's own, and
 * one that may die: a block can write anywhere.
 */
#pragma once

#include "lib/run/cases.h"
#include "lib/timing/sampler.h"

struct block_job {
    const uint8_t *bytes;
    size_t size;
    struct estimate cycles;   /* for one repetition, with an error that covers every case */
    double cases[CASE_COUNT]; /* the cycles in each; 0 if it was not timed */
    probed_error failure;     /* a job that starts with one is left alone */
};

struct block_batch {
    struct block_job *jobs;
    size_t count;
    double max_wait_ns;
    unsigned cases; /* a bit for each to time, of those that matter to a block */
    enum precision precision;
    volatile size_t running; /* the job whose code ran last, to blame if the process dies */
    volatile size_t steps;   /* rises as the work goes on */
};

/* Takes over the signals for faults, and enters the sandbox. */
bool blocks_confine(probed_error *error);

/* Gives each job its cycles or its failure. False if none can be timed at all. */
bool blocks_time(struct sampler *sampler, struct block_batch *batch, probed_error *error);
