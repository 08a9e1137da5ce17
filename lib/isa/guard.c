#include "lib/isa/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "lib/host/signal_stack.h"

/* Of CPU time. A call that is still running after two of these has hung. */
enum { WATCHDOG_US = 200000 };

static sigjmp_buf escape;
static volatile sig_atomic_t running, watched;
static volatile uintptr_t fault_address;

static void on_signal(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    if (number == SIGPROF && !(running && watched)) {
        watched = true;
    } else if (running) {
        running = false;
        fault_address = (uintptr_t)info->si_addr;
        siglongjmp(escape, number);
    } else {
        signal(number, SIG_DFL); /* a fault of our own, which now happens again */
    }
}

bool guard_start(probed_error *error)
{
    static const int signals[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP, SIGPROF};
    static char stack[256 * KIB]; /* a kernel's stack pointer may be anywhere */
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    const struct itimerval period = {{0, WATCHDOG_US}, {0, WATCHDOG_US}};
    bool ok = sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0;

    for (size_t i = 0; ok && i < COUNT(signals); i++)
        ok = sigaction(signals[i], &action, NULL) == 0;
    return (ok && setitimer(ITIMER_PROF, &period, NULL) == 0) ||
           FAIL_ERRNO(error, "cannot prepare for traps");
}

void guard_run(void *context, uint64_t trips)
{
    struct guarded_kernel *kernel = context;

    if (kernel->signal)
        return;

    int number = sigsetjmp(escape, 0);
    if (number) {
        os_leave_signal_stack();
        kernel->signal = number;
        kernel->address = fault_address;
        return;
    }
    watched = false;
    running = true;
    isa_run(&kernel->call, trips);
    running = false;
}

const char *guard_describe(int signal)
{
    return signal == SIGILL    ? "an illegal instruction"
           : signal == SIGPROF ? "an endless loop"
           : signal == SIGFPE  ? "a division error"
           : signal == SIGTRAP ? "a breakpoint"
                               : "a memory or protection fault";
}
