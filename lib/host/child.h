/* Running a program to its end, and keeping what it says. */
#pragma once

#include "lib/base/base.h"

enum { CHILD_OUTPUT_SIZE = 8192 };

struct child_result {
    bool succeeded;
    char output[CHILD_OUTPUT_SIZE]; /* the start of both streams */
};

/*
 * Looks the first word up in PATH. The words end with NULL, and the input must fit in a pipe.
 * False, with errno set, if the program could not be started.
 */
bool child_run(const char *const *words, const char *input, struct child_result *result);

/* Trims the output in place. */
const char *child_last_line(struct child_result *result);
