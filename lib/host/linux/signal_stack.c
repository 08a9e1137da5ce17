#include "lib/host/signal_stack.h"

/* Linux tells by the stack pointer. */
void os_leave_signal_stack(void)
{
}
