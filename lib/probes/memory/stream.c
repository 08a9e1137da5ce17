#include "lib/probes/memory/stream.h"

#include <string.h>

#include "lib/base/random.h"

struct kernel stream_prepare(struct stream *stream, enum stream_kind kind, char *base,
                             size_t size_bytes)
{
    size_t halves = kind == STREAM_COPY || kind == STREAM_COPY_NONTEMPORAL ? 2 : 1;
    size_t size = size_bytes / halves / STREAM_CHUNK_BYTES * STREAM_CHUNK_BYTES;

    *stream = (struct stream){.source = base, .target = base + (halves - 1) * size, .size = size};
    return (struct kernel){stream_functions()[kind], stream, (double)(halves * STREAM_CHUNK_BYTES)};
}

uint64_t stream_lap(const struct stream *stream)
{
    return stream->size / STREAM_CHUNK_BYTES;
}

static bool check_kind(enum stream_kind kind, uint64_t *words, size_t count)
{
    uint64_t random = kind;
    uint64_t sum = 0;
    struct stream stream;

    for (size_t i = 0; i < count; i++)
        sum += words[i] = random_next(&random);
    struct kernel kernel = stream_prepare(&stream, kind, (char *)words, count * sizeof *words);
    if (!kernel.run)
        return true;
    kernel.run(&stream, 2 * stream_lap(&stream));

    if (kind == STREAM_READ)
        return stream.sum == 2 * sum;
    if (kind == STREAM_WRITE)
        return memcmp(words, words + 1, (count - 1) * sizeof *words) == 0;
    return memcmp(stream.source, stream.target, stream.size) == 0;
}

bool stream_check(char *base)
{
    bool right = true;

    for (enum stream_kind kind = 0; kind < STREAM_KINDS; kind++)
        right &= check_kind(kind, (uint64_t *)base, 16 * STREAM_CHUNK_BYTES / sizeof(uint64_t));
    return right;
}
