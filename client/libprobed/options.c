#include "client/libprobed/options.h"

#include <string.h>

#include "proto/paths.h"

probed_options options_complete(const probed_options *given)
{
    probed_options options = {0};

    if (given)
        copy_versioned(&options, sizeof options, given,
                       given->size ? given->size : OPTIONS_FIRST_SIZE);
    if (options.timeout_ms == 0)
        options.timeout_ms = TIMEOUT_DEFAULT_MS;
    if (!options.path || !*options.path)
        options.path = paths_environment("PROBED_PROFILE");
    return options;
}

void copy_versioned(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, size_min(to_size, from_size));
}
