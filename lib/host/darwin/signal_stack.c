#include "lib/host/signal_stack.h"

#include <stddef.h>
#include <stdint.h>

/* The system call, which no header declares. */
int darwin_sigreturn(void *context, unsigned style, uintptr_t token) __asm__("___sigreturn");

static const unsigned RESET_ALTERNATE_STACK = 0x80000000;

/* macOS keeps a flag, and ignores the alternate stack while it is set. longjmp() clears it so. */
void os_leave_signal_stack(void)
{
    darwin_sigreturn(NULL, RESET_ALTERNATE_STACK, 0);
}
