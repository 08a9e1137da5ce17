#include "lib/host/sandbox.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

void *os_code_map(size_t size, probed_error *error)
{
    void *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return code != MAP_FAILED || FAIL_ERRNO(error, "cannot map memory for code") ? code : NULL;
}

bool os_code_make_writable(void *code, size_t size, probed_error *error)
{
    return mprotect(code, size, PROT_READ | PROT_WRITE) == 0 ||
           FAIL_ERRNO(error, "cannot write generated code");
}

bool os_code_make_executable(void *code, size_t size, probed_error *error)
{
    __builtin___clear_cache(code, (char *)code + size);
    return mprotect(code, size, PROT_READ | PROT_EXEC) == 0 ||
           FAIL_ERRNO(error, "the system does not allow generated code");
}

static int add_rules(scmp_filter_ctx filter)
{
    static const int allowed[] = {SCMP_SYS(brk),
                                  SCMP_SYS(clock_gettime),
                                  SCMP_SYS(clock_nanosleep),
                                  SCMP_SYS(close),
                                  SCMP_SYS(exit),
                                  SCMP_SYS(exit_group),
                                  SCMP_SYS(futex),
                                  SCMP_SYS(madvise),
                                  SCMP_SYS(mremap),
                                  SCMP_SYS(munmap),
                                  SCMP_SYS(nanosleep), /* musl's clock_nanosleep */
                                  SCMP_SYS(poll),
                                  SCMP_SYS(ppoll),
                                  SCMP_SYS(read),
                                  SCMP_SYS(restart_syscall),
                                  SCMP_SYS(rt_sigaction),
                                  SCMP_SYS(rt_sigreturn),
                                  SCMP_SYS(rt_sigprocmask),
                                  SCMP_SYS(sched_setaffinity),
                                  SCMP_SYS(setitimer),
                                  SCMP_SYS(sigaltstack),
                                  SCMP_SYS(sysinfo),
                                  SCMP_SYS(write),
                                  SCMP_SYS(writev) /* musl's stdio */};
    int status = 0;

    for (size_t i = 0; status == 0 && i < COUNT(allowed); i++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);

    if (status == 0)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prctl), 1,
                                  SCMP_A0(SCMP_CMP_EQ, PR_GET_SPECULATION_CTRL, 0));

    /* Any protection but writable and executable together. */
    for (int i = 0; status == 0 && i < 4; i++)
        status =
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, i % 2 ? SCMP_SYS(mmap) : SCMP_SYS(mprotect), 1,
                             SCMP_A2(SCMP_CMP_MASKED_EQ, i / 2 ? PROT_WRITE : PROT_EXEC, 0));
    return status;
}

bool os_enter_sandbox(probed_error *error)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));

    if (!filter)
        return FAIL_MEMORY(error);

    /*
     * Before Linux 5.16 a filter would also turn off speculation past stores, and so change what
     * loads cost. A kernel too old for this flag does not do that.
     */
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);

    int status = add_rules(filter);
    if (status == 0)
        status = seccomp_load(filter);
    seccomp_release(filter);
    errno = -status;
    return status == 0 || FAIL_ERRNO(error, "cannot confine generated code with seccomp");
}
