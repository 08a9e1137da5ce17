/* Picks this architecture's column from the rows of resources and parameters. */
#pragma once

/* clang-format off */
#if defined(__x86_64__)
#define X86(...) __VA_ARGS__
#define AARCH64(...)

/* The shortest encodings, which even a core's decoders can supply at its full width. */
#define SLOTS ".rept 6\nmov %esi, %edi\nmovaps %xmm6, %xmm7\n.endr\n"
#define LINK(name) ".rept 2\nxor %rcx, %" name "\n.endr\n"
#else
#define X86(...)
#define AARCH64(...) __VA_ARGS__
#define SLOTS ".rept 6\nmov x9, x8\nmov v9.16b, v8.16b\n.endr\n"
#define LINK(name) ".rept 2\neor " name ", " name ", x3\n.endr\n"
#endif
/* clang-format on */

#define IN_TURN(first, second) first second first second, first first second second
