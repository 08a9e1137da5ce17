#include "lib/probes/memory/stream/template.h"

/* The compiler splits these vectors where the baseline architecture has none. */
STREAM_ORDINARY(plain, 16, )

kernel_fn *const *stream_functions(void)
{
    static kernel_fn *const functions[STREAM_KINDS] = {plain_read, plain_write, plain_copy, NULL};

    return functions;
}
