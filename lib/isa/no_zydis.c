#include "lib/isa/instruction.h"

const struct decoder x86_decoder = {.arch = "x86_64"};
