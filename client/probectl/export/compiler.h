/* An installed compiler. It is asked what it accepts, as version numbers say too little. */
#pragma once

#include "client/probectl/format.h"
#include "lib/host/child.h"

struct compiler {
    const char *program;
    unsigned version;                /* the major one, of clang */
    struct text arch;                /* the profile's, as compilers spell it */
    struct text target;              /* the option that selects it; empty if it is the default */
    char chatter[CHILD_OUTPUT_SIZE]; /* what it prints even when all is well */
};

/* Fails unless the program is of the family ("gcc" or "clang") and can compile for `arch`. */
bool compiler_open(struct compiler *compiler, const char *program, const char *family,
                   const char *arch, probed_error *error);

/* Whether it compiles with these space-separated options, and has nothing to say about them. */
bool compiler_try(const struct compiler *compiler, const char *options, bool *accepted,
                  probed_error *error);

/* Fails with what it says, unless it compiles with this one flag. */
bool compiler_check_flag(const struct compiler *compiler, const char *flag, probed_error *error);

/* Whether the assembly for a small source has that mnemonic. A failure to compile counts as yes. */
bool compiler_emits(const struct compiler *compiler, const char *options, const char *source,
                    const char *mnemonic, bool *emits, probed_error *error);
