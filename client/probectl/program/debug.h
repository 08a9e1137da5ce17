/* What the readers of ELF and of DWARF share. */
#pragma once

#include <elfutils/libdwfl.h>

#include "proto/writer.h"

struct debug {
    Dwfl *session;
    Dwfl_Module *module;
    struct writer ranges; /* of compilation units, once a source line has been asked for */
    bool has_ranges;
};
