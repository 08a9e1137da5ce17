/* The instructions that programs' loops are mostly made of. The build picks one file. */
#pragma once

#include "lib/base/base.h"

/* Alternatives, separated by '|'. Each stands for the forms whose names start with it. */
struct words {
    unsigned weight; /* 0 ends a list */
    const char *starts;
};

/* A kind of loop, such as scalar integer code or 256-bit floating-point code. */
struct style {
    unsigned weight;
    unsigned vector_bytes;  /* of its forms; 0 for integer code */
    unsigned element_bytes; /* by which an unaligned access is out */
    const char *prefix;     /* of its forms' names */
    const struct words *operations, *loads, *stores, *copies;
};

/* The first is for integer code, of which every loop may have some. One with no weight ends it. */
extern const struct style styles[];

/* What code outside loops has more of. */
extern const struct words straight_operations[];

/* Forms on whole general registers: a compare, and an addition of one to another. */
extern const struct words loop_compares[], loop_advances[];

/* General registers: those that no form here uses without naming them, and the others. */
extern const uint32_t pointer_registers, value_registers;

/* Those that can govern an instruction. */
extern const uint32_t mask_registers;
