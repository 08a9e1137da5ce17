#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/event.h>
#include <unistd.h>

#include "lib/host/os.h"

static void *await_parent(void *queue)
{
    struct kevent event;

    while (kevent(*(const int *)queue, NULL, 0, &event, 1, NULL) < 0 && errno == EINTR)
        continue;
    _exit(EXIT_FAILURE);
}

void os_die_with_parent(pid_t parent)
{
    static int queue;
    struct kevent watch = {
        .ident = (uintptr_t)parent, .filter = EVFILT_PROC, .flags = EV_ADD, .fflags = NOTE_EXIT};
    pthread_t thread;

    queue = kqueue();
    /* The parent may have gone before the request took effect. */
    if (queue < 0 || kevent(queue, &watch, 1, NULL, 0, NULL) != 0 || getppid() != parent ||
        pthread_create(&thread, NULL, await_parent, &queue) != 0)
        _exit(EXIT_FAILURE);
    pthread_detach(thread);
}
