#pragma once

/*
 * Call it after a siglongjmp() that restores no mask has left a handler on the alternate stack.
 * Saving the mask would do as well, but puts system calls into every timed run.
 */
void os_leave_signal_stack(void);
