/* Stands between a whole program, with its libraries, and glibc. For one thread. */
#pragma once

#include <stdbool.h>

extern struct saboteur {
    long failing_in;   /* the allocation that brings this to 0 fails */
    bool keep_failing; /* and so do all after it */
    long failures;
    long live_blocks;
    bool send_after_hangup; /* send() first waits for the peer to close */
    bool receive_bytewise;  /* recv() waits for one byte and gives it, so that none finds nothing */
} saboteur;
