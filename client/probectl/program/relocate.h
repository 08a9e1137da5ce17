/* Fills in what a linker would. Left at 0, every symbol would be in one place. */
#pragma once

#include "client/probectl/program/program.h"

enum relocation {
    RELOCATION_NONE,
    RELOCATION_BRANCH_26, /* AArch64's three kinds of branch, by the bits of their distance */
    RELOCATION_BRANCH_19,
    RELOCATION_BRANCH_14,
    RELOCATION_RELATIVE_32,
    RELOCATION_ABSOLUTE_32,
    RELOCATION_ABSOLUTE_64,
};

/* The target is among the sections' `debug_address`es. An offset outside the section is ignored. */
void relocate(const struct section *section, uint64_t offset, enum relocation kind,
              uint64_t target);
