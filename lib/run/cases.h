/*
 * The cases in which a block is timed. The usual ones differ only in where its code and its arrays
 * lie. Each of the others changes one thing that the block does not show and that may decide its
 * cost.
 */
#pragma once

#include "lib/run/rehearsal.h"

enum { CASE_TYPICAL = 1, CASES_USUAL = 3, CASE_COUNT = 7 };

/* If a block cannot run as it first seems to want, other first values are tried. */
enum { CASE_ATTEMPTS = 4 };

/* What a block's code shows that it may be sensitive to. */
struct sensitivities {
    enum fill fill; /* that suits it */
    unsigned cases; /* a bit for each that is worth timing */
};

/* Completes "It takes so long if ...". */
const char *case_describe(size_t index);

struct sensitivities case_survey(const struct block *block, struct traced *scratch);

enum fill case_fill(size_t index, unsigned attempt, struct sensitivities sensitivities);
struct setup case_setup(size_t index, unsigned attempt);
