/* An installed compiler. It is asked what it accepts, as version numbers say too little. */
#pragma once

#include "client/probectl/format.h"

enum { COMPILER_OUTPUT_SIZE = 1024 };

struct compiler {
    const char *program;
    struct text arch;                   /* the profile's, as compilers spell it */
    struct text target;                 /* the option that selects it; empty if it is the default */
    char chatter[COMPILER_OUTPUT_SIZE]; /* what it prints even when all is well */
};

/* Fails unless the program is of the family ("gcc" or "clang") and can compile for `arch`. */
bool compiler_open(struct compiler *compiler, const char *program, const char *family,
                   const char *arch, probed_error *error);

/* Whether it compiles with these space-separated options, and has nothing to say about them. */
bool compiler_try(const struct compiler *compiler, const char *options, bool *accepted,
                  probed_error *error);
