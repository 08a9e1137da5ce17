/*
 * Stands in for RISC-V's hwprobe system call, which some emulators have and others lack. Build with
 * -Dsyscall=fake_syscall. FAKE_HWPROBE holds the extensions' bits; unset, there is no call.
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

long fake_syscall(long number, uint64_t pair[2], size_t pair_count);

long fake_syscall(long number, uint64_t pair[2], size_t pair_count)
{
    const char *bits = getenv("FAKE_HWPROBE");

    if (!bits || number != 258 || pair_count != 1 || pair[0] != 4) {
        errno = ENOSYS;
        return -1;
    }
    pair[1] = strtoull(bits, NULL, 0);
    return 0;
}
