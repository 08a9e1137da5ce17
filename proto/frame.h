/*
 * Finds where a MessagePack message ends, without allocating. msgpack-c reserves memory from the
 * counts that a message declares, so it is given only messages that have passed through here.
 */
#pragma once

#include "lib/base/error.h"

enum { FRAME_DEPTH_MAX = 16 };

enum frame_status { FRAME_PARTIAL, FRAME_WHOLE, FRAME_REFUSED };

/* Where a scan stopped, so that a message costs the same however it is split. Starts zeroed. */
struct frame_scan {
    size_t size; /* scanned so far; the message's size once it is whole */
    unsigned depth;
    uint32_t remaining[FRAME_DEPTH_MAX]; /* items still to come in each open array or map */
};

/* `data` starts at the message each time. A refusal comes as soon as a header shows the need. */
enum frame_status frame_scan(struct frame_scan *scan, const char *data, size_t size,
                             size_t limit_bytes, probed_error *error);
