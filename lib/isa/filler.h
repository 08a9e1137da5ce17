/* Instructions that keep one resource busy, and share no register or memory with a form. */
#pragma once

#include "lib/isa/isa.h"

struct filler {
    uint8_t bytes[2][ENCODING_MAX]; /* these two in turn */
    uint8_t sizes[2];
    unsigned count;     /* after each copy of the form */
    unsigned registers; /* as in a form */
    bool is_wide;       /* it uses more of a vector register than the oldest encodings reach */
};

/* From two forms, which may be the same, and which do not read what they write. */
bool filler_make(struct filler *filler, const struct isa_form *const forms[2]);

void filler_append(struct code *code, const struct filler *filler, unsigned count);
