/* What stands behind a probed_profile. */
#pragma once

#include "lib/profile/profile.h"

struct probed_profile {
    struct profile *image;
    enum { FROM_PIN, FROM_FILE, FROM_SOCKET } source;
    char published_path[]; /* where a newer one would appear */
};

/* The caller's options with defaults filled in, whichever release the caller was built against. */
probed_options options_complete(const probed_options *given);
