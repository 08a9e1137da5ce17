/* Runs one thread of a program on the host. */
#pragma once

#include "lib/probes/gpu/program.h"

/* The bulk memory repeats after so many words, so that a small buffer can fill it. */
enum { BULK_PERIOD_WORDS = 1 << 18 };

/* What the table or the bulk memory is filled with. */
uint32_t memory_word(enum gpu_space space, size_t index);

/* A thread's last store. */
struct answer {
    enum gpu_space space;
    size_t offset_bytes, size_bytes;
    uint32_t words[LANES_MAX];
    bool exact; /* every float on the way fitted its type, as kernels.h promises */
};

struct answer program_evaluate(const struct program *program,
                               const uint32_t arguments[ARGUMENT_COUNT], uint32_t thread);
