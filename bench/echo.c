/* The least that a server can do: epoll, read, write. Usage: echo SOCKET */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

static void watch(int poller, int fd)
{
    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN, .data.fd = fd});
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listening = socket(AF_UNIX, SOCK_STREAM, 0);
    int poller = epoll_create1(0);
    struct epoll_event event;
    char bytes[4096];

    if (argc != 2 || !text_copy(address.sun_path, sizeof address.sun_path, argv[1]) ||
        bind(listening, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listening, SOMAXCONN) != 0)
        return 1;
    signal(SIGPIPE, SIG_IGN);
    watch(poller, listening);
    while (epoll_wait(poller, &event, 1, -1) == 1) {
        int fd = event.data.fd;
        ssize_t size = 0;

        if (fd == listening)
            watch(poller, accept(listening, NULL, NULL));
        else if ((size = read(fd, bytes, sizeof bytes)) <= 0 ||
                 !file_write_all(fd, bytes, (size_t)size))
            close(fd);
    }
    return 1;
}
