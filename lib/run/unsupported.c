/* For an architecture that lib/isa does not know. */
#include "lib/run/blocks.h"

bool blocks_confine(probed_error *error)
{
    return FAIL(error, PROBED_ERROR_UNAVAILABLE, "this build cannot time code for " PROBED_ARCH);
}

bool blocks_time(struct sampler *sampler, struct block_batch *batch, probed_error *error)
{
    (void)sampler;
    (void)batch;
    return blocks_confine(error);
}

const char *case_describe(size_t index)
{
    (void)index;
    return "";
}
