#include "lib/host/sandbox.h"

#include <libkern/OSCacheControl.h>
#include <pthread.h>
#include <sys/mman.h>

/* Apple silicon maps the pages for both uses, and lets a thread have one of them at a time. */
void *os_code_map(size_t size, probed_error *error)
{
    int protection =
        PROT_READ | PROT_WRITE | (pthread_jit_write_protect_supported_np() ? PROT_EXEC : 0);
    void *code = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANON | MAP_JIT, -1, 0);

    return (code != MAP_FAILED || FAIL_ERRNO(error, "cannot map memory for code")) &&
                   os_code_make_writable(code, size, error)
               ? code
               : NULL;
}

static bool protect(void *code, size_t size, bool executable, probed_error *error)
{
    if (!pthread_jit_write_protect_supported_np())
        return mprotect(code, size, PROT_READ | (executable ? PROT_EXEC : PROT_WRITE)) == 0 ||
               FAIL_ERRNO(error, "the system does not allow generated code");
    pthread_jit_write_protect_np(executable);
    return true;
}

bool os_code_make_writable(void *code, size_t size, probed_error *error)
{
    return protect(code, size, false, error);
}

bool os_code_make_executable(void *code, size_t size, probed_error *error)
{
    sys_icache_invalidate(code, size);
    return protect(code, size, true, error);
}

/* macOS offers a process no supported way to confine itself. */
bool os_enter_sandbox(probed_error *error)
{
    (void)error;
    return true;
}
