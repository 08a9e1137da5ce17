/* What the pass asks of probed. It knows nothing of LLVM. */
#pragma once

#include "probed_code.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As probed_table_open(), but it fails for a table of another CPU than this one. */
probed_table *chip_open(const probed_options *options, probed_error *error);

/* A basic block of machine code. The caller sets the first two. */
struct block_price {
    uint32_t start, size;
    double cycles;       /* for each time that it runs, if nothing has to wait */
    double split_cycles; /* more, if its arrays are misaligned */

    /* Of a loop's header: what a dependency chain adds to each iteration beyond the first few. */
    double chain_cycles, hidden_iterations;

    double relative_error; /* of a loop's header */
    bool is_unknown;       /* it has a call, or a form that the table lacks */
};

/* The blocks are one function's, in the order of their addresses. */
bool chip_price(const probed_table *table, const uint8_t *bytes, size_t size, unsigned misalignment,
                struct block_price *blocks, size_t count);

/* For a load that has to wait until an earlier store has reached the cache. */
double chip_forwarding_failure_cycles(const probed_table *table);

#ifdef __cplusplus
}
#endif
