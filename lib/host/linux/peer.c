#include <sys/socket.h>
#include <unistd.h>

#include "lib/host/os.h"

enum { PEER_GROUPS_MAX = 1024 };

bool os_peer(int socket_fd, struct peer *peer)
{
    struct ucred credentials;
    gid_t groups[PEER_GROUPS_MAX];
    socklen_t size = sizeof credentials;
    gid_t ours = getegid();

    if (getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0)
        return false;
    *peer = (struct peer){.uid = credentials.uid, .in_our_group = credentials.gid == ours};

    size = sizeof groups;
    if (getsockopt(socket_fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
        for (size_t i = 0; i < size / sizeof groups[0]; i++)
            peer->in_our_group |= groups[i] == ours;
    return true;
}
