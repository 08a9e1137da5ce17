/* Asks LLVM's vectoriser for one variant, through the loop's metadata. */
#ifndef JIT_HINTS_H
#define JIT_HINTS_H

#include <llvm-c/Core.h>

#include "loop.h"

void hints_add(LLVMValueRef function, struct variant variant);

#endif
