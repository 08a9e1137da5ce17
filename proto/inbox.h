/* Turns a byte stream from a trusted peer, daemon or worker, into messages. Starts zeroed. */
#pragma once

#include "proto/frame.h"
#include "proto/value.h"
#include "proto/writer.h"

#define INBOX_MESSAGE_MAX (16 * MIB)

struct inbox {
    struct writer bytes; /* append what arrives here; that invalidates the message */
    struct frame_scan scan;
    bool holding; /* the bytes start with the frame that was last returned */
    struct message message;
};

/* On FRAME_WHOLE, inbox->message is the next message. */
enum frame_status inbox_next(struct inbox *inbox, probed_error *error);

void inbox_free(struct inbox *inbox);
