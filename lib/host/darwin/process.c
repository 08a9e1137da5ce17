#include <errno.h>
#include <malloc/malloc.h>
#include <pthread.h>
#include <pthread/qos.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/event.h>
#include <sys/socket.h>
#include <sys/ucred.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/host/darwin/sysctl.h"
#include "lib/host/os.h"

/* The kernel keeps 16 groups, the effective one first. Looking up the rest could block. */
bool os_peer(int socket_fd, struct peer *peer)
{
    struct xucred credentials;
    socklen_t size = sizeof credentials;
    gid_t ours = getegid();

    if (getsockopt(socket_fd, SOL_LOCAL, LOCAL_PEERCRED, &credentials, &size) != 0 ||
        credentials.cr_version != XUCRED_VERSION)
        return false;
    *peer = (struct peer){.uid = credentials.cr_uid};
    for (int i = 0; i < credentials.cr_ngroups && i < NGROUPS; i++)
        peer->in_our_group |= credentials.cr_groups[i] == ours;
    return true;
}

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

/* There are no affinity masks. */
void os_use_all_cpus(void)
{
}

/* Placing goes by kind here, so any number will do. */
size_t os_fastest_cpus(unsigned *cpus, size_t count_max)
{
    cpus[0] = 0;
    return size_min(1, count_max);
}

/* Background work stays on the slowest cores. The other classes only prefer faster ones. */
static qos_class_t class_for(size_t kind_rank)
{
    if (kind_rank == 0)
        return QOS_CLASS_USER_INTERACTIVE;
    return kind_rank + 1 < sysctl_number("hw.nperflevels") ? QOS_CLASS_UTILITY
                                                           : QOS_CLASS_BACKGROUND;
}

bool os_place_thread(unsigned cpu, size_t kind_rank)
{
    (void)cpu;
    if (pthread_set_qos_class_self_np(class_for(kind_rank), 0) != 0)
        return false;
    sched_yield(); /* a chance for the scheduler to act on it */
    return true;
}

int os_roaming_cpu(void)
{
    size_t cpu;

    return pthread_cpu_number_np(&cpu) == 0 ? (int)cpu : -1;
}

/* macOS takes no such advice for memory that is already mapped, and Apple silicon has none. */
void os_prefer_huge_pages(void *address, size_t size)
{
    (void)address;
    (void)size;
}

void os_release_memory(void)
{
    malloc_zone_pressure_relief(NULL, 0);
}
