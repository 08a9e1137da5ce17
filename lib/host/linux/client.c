#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

const char os_system_run_dir[] = "/run/probed";
const char os_system_state_dir[] = "/var/lib/probed";
const char os_start_command[] = "systemctl start probed";
const bool os_refuses_when_full = false;

void os_boot_id(char id[BOOT_ID_SIZE])
{
    file_read_text(id, BOOT_ID_SIZE, "/proc/sys/kernel/random/boot_id");
}

bool os_is_set_id(void)
{
    return getauxval(AT_SECURE) != 0;
}

int os_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool os_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC) == 0;
}

/* With cgroups of version 2, or else of version 1. */
static bool read_cpuset(const char *group, char *out, size_t size)
{
    return file_read_text(out, size, "/sys/fs/cgroup%s/cpuset.cpus.effective", group) ||
           file_read_text(out, size, "/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus", group);
}

void os_list_cpuset(char *out, size_t size)
{
    char text[1024];

    /* A container may have its own group mounted as the root. */
    file_read_text(text, sizeof text, "/proc/self/cpuset");
    if ((read_cpuset(text, out, size) || read_cpuset("", out, size)) &&
        file_read_text(text, size_min(size, sizeof text), "/sys/devices/system/cpu/online") &&
        text_equal(text, out))
        *out = '\0';
}

size_t os_usable_cpu_count(void)
{
    cpu_set_t set[8];

    return sched_getaffinity(getpid(), sizeof set, set) == 0 ? (size_t)CPU_COUNT_S(sizeof set, set)
                                                             : 0;
}
