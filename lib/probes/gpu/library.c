#include "lib/probes/gpu/library.h"

#include <dlfcn.h>
#include <string.h>

void *library_open(const char *const *paths, probed_error *error)
{
    void *library = NULL;

    for (size_t i = 0; !library && paths[i]; i++)
        library = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        error_set(error, PROBED_ERROR_UNAVAILABLE, "no driver");
    return library;
}

bool library_bind(void *library, const struct driver_symbol *symbols, size_t count, void *functions,
                  probed_error *error)
{
    for (const struct driver_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        void *address = dlsym(library, symbol->name);

        if (!address && symbol->older_name)
            address = dlsym(library, symbol->older_name);
        if (!address)
            return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the driver lacks %s", symbol->name);
        memcpy((char *)functions + symbol->offset, &address, sizeof address);
    }
    return true;
}
