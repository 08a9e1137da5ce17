/* What stands behind a probed_profile. */
#pragma once

#include "client/libprobed/options.h"
#include "lib/profile/profile.h"

struct probed_profile {
    struct profile *image;
    enum { FROM_PIN, FROM_FILE, FROM_SOCKET, FROM_CACHE } source;
    const char *chosen_dir; /* of the options, or NULL; it follows the path */
    char published_path[];  /* where a newer one would appear */
};
