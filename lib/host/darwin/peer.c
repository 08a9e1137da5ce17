#include <sys/socket.h>
#include <sys/ucred.h>
#include <sys/un.h>
#include <unistd.h>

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
