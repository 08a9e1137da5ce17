/* The registers that an x86-64 form may use without naming them, from PLACE_IMPLICIT on. */
#pragma once

#define X86_PLACE_NAMES "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "xmm0"

enum { X86_GENERAL_PLACES = 8, X86_PLACES = X86_GENERAL_PLACES + 1 };
