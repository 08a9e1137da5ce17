/* Enters the sandbox of generated code, and tries what it forbids. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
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
    EXPECT(os_code_make_executable(code, 64 * KIB, NULL) &&
           os_code_make_writable(code, 64 * KIB, NULL));
    _exit(EXIT_SUCCESS);
}
