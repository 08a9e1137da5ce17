/*
 * Prints kernels as PTX, which the driver compiles. Each module has one kernel, PTX_KERNEL. Its
 * parameters are the address of each gpu_buffer and then each argument.
 */
#pragma once

#include <stdio.h>

#include "lib/probes/gpu/api.h"

#define PTX_KERNEL "probe"
#define PTX_CONSTANT_TABLE "constant_table" /* the host fills it once the module is loaded */

enum { PTX_LANES = 4 };

/* A compute capability is written as in a target's name: 86 for 8.6. */
enum { CAPABILITY_F16 = 53 };

/* Release the result with free(). */
char *ptx_print(const struct program *program, unsigned capability, probed_error *error);

/* The rest is for printers. A module must not move between ptx_begin() and ptx_end(). */
struct ptx {
    FILE *stream;
    char *text;
    size_t length;
};

struct ptx_header {
    const char *version, *target;
    bool constant_table;
    unsigned shared_words; /* of the array `group_table` */
    unsigned registers;    /* in each of %h, %r and %d, which have 16, 32 and 64 bits */
};

/*
 * Opens the kernel, and sets %thread, %argumentN and %bufferN. It also declares %trip, and the
 * scratch registers %test, %low, %high, %index, %word and %address.
 */
bool ptx_begin(struct ptx *ptx, const struct ptx_header *header, probed_error *error);
char *ptx_end(struct ptx *ptx, probed_error *error);

PRINTF(2, 3) void ptx_line(struct ptx *ptx, const char *format, ...);

/* Between these, set %word to what belongs at %index of `group_table`. A barrier must follow. */
void ptx_fill(struct ptx *ptx, unsigned words);
void ptx_fill_end(struct ptx *ptx);

void ptx_loop(struct ptx *ptx);
void ptx_loop_end(struct ptx *ptx);

/* Sets %address to that of an element, where `index` names a register. */
void ptx_address(struct ptx *ptx, enum gpu_space space, const char *index, unsigned element_bytes);
