/* What sets each group of the profile apart, as data, so that merge need know none of them. */
#pragma once

#include "lib/base/words.h"

enum { GROUP_PREFIXES_MAX = 8 };

/* What one busy program on each core takes from a live figure. A heavier load can take more. */
#define DISTURBED_ERROR 0.5

struct group_traits {
    /* Those that speak for the whole group, up to a NULL. The first is its own; it shares the
     * others. */
    const char *prefixes[GROUP_PREFIXES_MAX];
    bool holds_back_settling; /* the fingerprint is not final without its figures */
    bool retried_when_quiet;  /* any noisy or rejected live figure is measured again */

    /*
     * For devices of the first prefix's class that come and go, and are numbered anew: the notes
     * that identify one, the best first, and a note that every one which was listed has.
     */
    const char *identity_notes[2];
    const char *listed_note;
};

extern const struct group_traits group_traits[GROUP_COUNT];
