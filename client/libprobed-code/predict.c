#include "lib/predict/predict.h"

#include <string.h>

#include "client/libprobed-code/handle.h"

_Static_assert((int)PROBED_BLOCK_BYTES_MAX == BLOCK_BYTES_MAX &&
                   (int)PROBED_BLOCK_INSTRUCTIONS_MAX == BLOCK_INSTRUCTIONS_MAX,
               "the public header states the limits");

bool probed_predict(const probed_table *table, const void *code, size_t code_size,
                    probed_block_cost *cost, size_t cost_size, probed_error *error)
{
    struct prediction full;
    const char *name;

    if (!table)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "there is no instruction table");
    if (!predict(table->file.table, code, code ? code_size : 0, &full, error))
        return false;

    probed_block_cost ours = {.cycles = full.cycles,
                              .bound = bound_names[full.bound],
                              .resource = full.resource,
                              .noisy = full.noisy,
                              .error = full.error,
                              .bytes = full.advance};
    _Static_assert(sizeof ours.limit == sizeof full.limit &&
                       sizeof ours.assumes > sizeof full.assumes,
                   "all fits");
    memcpy(ours.limit, full.limit, sizeof full.limit);
    memcpy(ours.assumes, full.assumes, sizeof full.assumes);

    char *end = ours.unknown;
    for (size_t i = 0; (name = predict_next_unknown(&full, &i)); ours.unknown_count++)
        if (strlen(name) + 1 < (size_t)(ours.unknown + sizeof ours.unknown - end))
            end = stpcpy(stpcpy(end, name), "\n");
    predict_free(&full);
    if (cost)
        copy_versioned(cost, cost_size, &ours, sizeof ours);
    return true;
}
