#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/host/darwin/sysctl.h"
#include "lib/host/os.h"

/* Not in /var/run, which is emptied at boot: launchd binds the socket before our job runs. */
const char os_system_run_dir[] = "/var/db/probed/run";
const char os_system_state_dir[] = "/var/db/probed/state";
const char os_start_command[] = "sudo probed-enable";
const bool os_refuses_when_full = true;

void os_boot_id(char id[BOOT_ID_SIZE])
{
    sysctl_text("kern.bootsessionuuid", id, BOOT_ID_SIZE);
}

bool os_is_set_id(void)
{
    return issetugid() != 0;
}

/* macOS cannot set these as it makes the socket. */
int os_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    int on = 1;

    if (fd < 0 || (fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
                   setsockopt(fd, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on) == 0))
        return fd;

    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool os_pipe(int ends[2])
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

/* macOS has neither cpusets nor affinity masks. */
void os_list_cpuset(char *out, size_t size)
{
    text_copy(out, size, "");
}

size_t os_usable_cpu_count(void)
{
    return 0;
}
