/* Command lines, from a table: getopt_long, with messages that name the cause and the cure. */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"

enum { EXIT_USAGE = 2, OPTIONS_MAX = 32 };

struct option_spec {
    const char *name;
    const char *argument; /* its placeholder in the help, or NULL for a flag */
    const char *help;
};

struct arguments {
    const char *values[OPTIONS_MAX]; /* by row of the table; NULL if absent, "" for a flag */
    char **words;                    /* what is not an option */
    size_t word_count;
};

bool arguments_parse(int argc, char **argv, const struct option_spec *specs, size_t count,
                     struct arguments *arguments, probed_error *error);

/* Leaves *number as it is if the text is NULL. */
bool arguments_number(const char *name, const char *text, double low, double high, double *number,
                      probed_error *error);

void arguments_print_help(FILE *out, const struct option_spec *specs, size_t count);
