/* What an architecture provides for learning a model. The build picks one file. */
#pragma once

#include "lib/learn/fit.h"

/*
 * The forms that fill a resource. Of the narrow ones, the first that the chip has is used. `beside`
 * takes turns with it, where one instruction cannot fill the resource. `rival` replaces it on a
 * chip that has more units for that form.
 */
struct filler_forms {
    const char *narrow[2], *wide, *beside, *rival;
};

extern const struct filler_forms filler_forms[RESOURCE_COUNT];

struct trial_code {
    const uint8_t *bytes;
    size_t size;
};

/* Leaves those that the architecture lacks as they are. */
void trials_list(struct trial_code trials[TRIAL_COUNT]);
