/* What the JIT is given, and the ways in which it can be compiled. */
#ifndef JIT_LOOP_H
#define JIT_LOOP_H

#include <stdint.h>

enum { FORMS_MAX = 2 };

typedef void loop_fn(void *data, uint64_t length);

/*
 * Each form is LLVM IR for the same function, as plain scalar code. The branch that closes the loop
 * has `!llvm.loop` metadata, as clang gives it.
 */
struct loop {
    const char *name; /* of the function */
    struct form {
        const char *name, *ir;
    } forms[FORMS_MAX];    /* those that are not needed are NULL */
    unsigned element_bits; /* of the narrowest type that it loads or stores */
    uint64_t length;       /* the expected one; the code is right for any */
    void *data;            /* typical input, on which variants are timed */
};

/* What becomes of the elements that do not fill a last iteration. */
enum tail {
    TAIL_REMAINDER, /* narrower loops follow */
    TAIL_MASKED,    /* there is one loop, whose lanes are switched off past the end */
};

struct variant {
    unsigned form;
    unsigned width; /* in elements; 0 leaves all three decisions to LLVM */
    unsigned interleave;
    enum tail tail;
};

#endif
