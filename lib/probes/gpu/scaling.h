/*
 * Decides whether a kernel's time grows with its trips, or its loop was optimised away.
 *
 * The kernel runs in pairs, with all of its trips and with an eighth, in random order. If the loop
 * is gone, the two are the same work, so whatever the noise, the full one is as likely to be the
 * quicker. This is a sequential sign test of that. It is taken once, and never repeated until it
 * passes.
 */
#pragma once

#include "lib/base/base.h"

enum { SCALING_BRIEF_FRACTION = 8, SCALING_PAIRS_MAX = 48 };

struct scaling_pair {
    double full_s, brief_s;
};

enum scaling { SCALING_UNDECIDED, SCALING_GROWS, SCALING_FLAT };

/* Never undecided with SCALING_PAIRS_MAX. */
enum scaling scaling_judge(const struct scaling_pair *pairs, size_t count);

/* The quickest full time over the quickest brief one. */
double scaling_ratio(const struct scaling_pair *pairs, size_t count);
