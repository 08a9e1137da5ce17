/* Runs a command under a filter that refuses perf_event_open, as Docker's does. */
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    if (argc > 1 &&
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(perf_event_open), 0) == 0 &&
        seccomp_load(filter) == 0)
        execv(argv[1], argv + 1);
    return 99;
}
