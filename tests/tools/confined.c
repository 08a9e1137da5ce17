/* Enters the sandbox of generated code, and tries what it forbids. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "lib/host/sandbox.h"
#include "tests/tools/expect.h"

#define IS_DENIED(failure) ((failure) && errno == EPERM)

int main(int argc, char **argv)
{
    const int everything = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *code = os_code_map(64 * KIB, NULL);

    EXPECT(argc == 1 && code && access(argv[0], R_OK) == 0 && os_enter_sandbox(NULL));
    EXPECT(IS_DENIED(open(argv[0], O_RDONLY) < 0));
    EXPECT(IS_DENIED(socket(AF_UNIX, SOCK_STREAM, 0) < 0));
    EXPECT(IS_DENIED(fork() < 0));
    EXPECT(IS_DENIED(mprotect(code, 64 * KIB, everything) < 0));
    EXPECT(
        IS_DENIED(mmap(NULL, KIB, everything, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED));
    EXPECT(IS_DENIED(prctl(PR_SET_DUMPABLE, 0UL) < 0));

    /* musl sleeps and prints with these. */
    EXPECT(syscall(SYS_nanosleep, &(struct timespec){0, 1}, NULL) == 0);
    EXPECT(writev(STDERR_FILENO, &(struct iovec){code, 0}, 1) == 0);
    EXPECT(os_code_make_executable(code, 64 * KIB, NULL) &&
           os_code_make_writable(code, 64 * KIB, NULL));
    _exit(EXIT_SUCCESS);
}
