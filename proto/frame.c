#include "proto/frame.h"

enum body { BODY_NONE, BODY_BYTES, BODY_ARRAY, BODY_MAP, BODY_INVALID };

struct header {
    uint8_t body;
    uint8_t count_bytes; /* of the big-endian count that follows the tag */
    uint8_t fixed_bytes; /* that follow the count */
    uint8_t count;       /* if the tag itself holds it */
};

/* clang-format off */
static const struct header tags_from_c0[32] = {
    {BODY_NONE, 0, 0, 0},  {BODY_INVALID, 0, 0, 0},                                        /* nil */
    {BODY_NONE, 0, 0, 0},  {BODY_NONE, 0, 0, 0},                                           /* bool */
    {BODY_BYTES, 1, 0, 0}, {BODY_BYTES, 2, 0, 0}, {BODY_BYTES, 4, 0, 0},                   /* bin */
    {BODY_BYTES, 1, 1, 0}, {BODY_BYTES, 2, 1, 0}, {BODY_BYTES, 4, 1, 0},                   /* ext */
    {BODY_NONE, 0, 4, 0},  {BODY_NONE, 0, 8, 0},                                           /* float */
    {BODY_NONE, 0, 1, 0},  {BODY_NONE, 0, 2, 0}, {BODY_NONE, 0, 4, 0}, {BODY_NONE, 0, 8, 0}, /* uint */
    {BODY_NONE, 0, 1, 0},  {BODY_NONE, 0, 2, 0}, {BODY_NONE, 0, 4, 0}, {BODY_NONE, 0, 8, 0}, /* int */
    {BODY_NONE, 0, 2, 0},  {BODY_NONE, 0, 3, 0}, {BODY_NONE, 0, 5, 0}, {BODY_NONE, 0, 9, 0},
    {BODY_NONE, 0, 17, 0},                                                                 /* fixext */
    {BODY_BYTES, 1, 0, 0}, {BODY_BYTES, 2, 0, 0}, {BODY_BYTES, 4, 0, 0},                   /* str */
    {BODY_ARRAY, 2, 0, 0}, {BODY_ARRAY, 4, 0, 0},
    {BODY_MAP, 2, 0, 0},   {BODY_MAP, 4, 0, 0},
};
/* clang-format on */

static struct header header_for(uint8_t tag)
{
    if (tag < 0x80 || tag >= 0xe0)
        return (struct header){.body = BODY_NONE};
    if (tag < 0xa0)
        return (struct header){.body = tag < 0x90 ? BODY_MAP : BODY_ARRAY, .count = tag & 0x0f};
    if (tag < 0xc0)
        return (struct header){.body = BODY_BYTES, .count = tag & 0x1f};
    return tags_from_c0[tag - 0xc0];
}

/* Counts one item off, closing each container that it completes. True if none is left open. */
static bool finish_item(struct frame_scan *scan)
{
    while (scan->depth > 0 && --scan->remaining[scan->depth - 1] == 0)
        scan->depth--;
    return scan->depth == 0;
}

enum frame_status frame_scan(struct frame_scan *scan, const char *data, size_t size,
                             size_t limit_bytes, probed_error *error)
{
    while (scan->size < size) {
        const uint8_t *at = (const uint8_t *)data + scan->size;
        struct header header = header_for(at[0]);

        if (header.body == BODY_INVALID) {
            error_set(error, PROBED_ERROR_BAD_PARAMS, "not MessagePack");
            return FRAME_REFUSED;
        }
        if (scan->size + 1 + header.count_bytes > size)
            break;

        uint64_t count = header.count;
        for (size_t i = 1; i <= header.count_bytes; i++)
            count = count << 8 | at[i];
        uint64_t items = header.body == BODY_MAP     ? 2 * count
                         : header.body == BODY_ARRAY ? count
                                                     : 0;
        uint64_t end = scan->size + 1 + header.count_bytes + header.fixed_bytes +
                       (header.body == BODY_BYTES ? count : 0);

        /* Each item takes at least a byte. */
        if (end + items > limit_bytes) {
            error_set(error, PROBED_ERROR_LIMIT, "a message may have at most %zu bytes",
                      limit_bytes);
            return FRAME_REFUSED;
        }
        if (items > 0 && scan->depth == FRAME_DEPTH_MAX) {
            error_set(error, PROBED_ERROR_LIMIT, "a message may nest at most %d deep",
                      FRAME_DEPTH_MAX);
            return FRAME_REFUSED;
        }
        if (end > size)
            break;

        scan->size = (size_t)end;
        if (items > 0)
            scan->remaining[scan->depth++] = (uint32_t)items;
        else if (finish_item(scan))
            return FRAME_WHOLE;
    }
    return FRAME_PARTIAL;
}
