#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/file.h"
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
