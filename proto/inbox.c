#include "proto/inbox.h"

enum frame_status inbox_next(struct inbox *inbox, probed_error *error)
{
    if (inbox->bytes.failed) {
        (void)FAIL_MEMORY(error);
        return FRAME_REFUSED;
    }
    if (inbox->holding) {
        writer_consume(&inbox->bytes, inbox->scan.size);
        inbox->scan = (struct frame_scan){0};
    }

    enum frame_status status =
        frame_scan(&inbox->scan, inbox->bytes.data, inbox->bytes.size, INBOX_MESSAGE_MAX, error);
    inbox->holding = status == FRAME_WHOLE;
    if (inbox->holding &&
        !message_decode(&inbox->message, inbox->bytes.data, inbox->scan.size, error))
        return FRAME_REFUSED;
    return status;
}

void inbox_free(struct inbox *inbox)
{
    writer_free(&inbox->bytes);
    message_free(&inbox->message);
    *inbox = (struct inbox){0};
}
