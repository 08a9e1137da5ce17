/* What stands behind a probed_profile. */
#pragma once

#include "client/libprobed/options.h"
#include "lib/profile/profile.h"

struct probed_profile {
    struct profile *image;
    enum { FROM_PIN, FROM_FILE, FROM_SOCKET, FROM_CACHE } source;
    char
        published_path[]; /* where a newer one would appear; from the cache, the chosen directory */
};

/* A failure to open does not tell: it may be about a file that a stopped daemon left. */
bool daemon_is_listening(const probed_options *options);
