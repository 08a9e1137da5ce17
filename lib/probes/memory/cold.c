/* The cost of reading a small buffer that no cache holds, beside that of one just read. */
#include "lib/base/text.h"
#include "lib/probes/memory/parts.h"
#include "lib/timing/buster.h"

static const size_t sizes[] = {4 * KIB, 256 * KIB};
static const double COLD_BUDGET_NS = 150e6;

/* On each core in turn, to meet an idle one. */
enum { WARM_LOOKS = 16 };

struct reader {
    struct stream stream;
    struct kernel chunks;
    const char *buster;
    size_t buster_size;
};

static void read_whole(void *context, uint64_t trips)
{
    struct reader *reader = context;

    reader->chunks.run(&reader->stream, trips * stream_lap(&reader->stream));
}

static void bust(void *context)
{
    struct reader *reader = context;

    buster_walk(reader->buster, reader->buster_size);
    read_whole(reader, 0); /* it is the data that is meant to be cold, not the code */
}

void cold_measure(struct measuring_context *measuring, const struct arena *arena)
{
    size_t cache_bytes = arena_cache_bytes(measuring->kind, 1);

    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t room = arena->size - sizes[i];
        struct reader reader = {.buster = arena->base + sizes[i],
                                .buster_size =
                                    cache_bytes ? size_min(room, buster_size(cache_bytes)) : room};
        char key[KEY_SIZE];
        struct shared_subject cold = {
            key, {read_whole, &reader, 1}, 0, COLD_BUDGET_NS, .before = bust};
        struct estimate ns;

        reader.chunks = stream_prepare(&reader.stream, STREAM_READ, arena->base, sizes[i]);
        text_format(key, sizeof key, "mem.read_%zuk.cold_ns", sizes[i] / KIB);
        if (measuring_time(measuring, &cold, &ns)) {
            /* A single read cannot average out the counter's step. */
            ns.error += measuring->probe->tick->resolution_ns;
            probe_put(measuring->probe, ns, "%s", key);
        }
    }
}

void cold_time_warm_spell(struct measuring_context *measuring, const struct arena *arena)
{
    for (unsigned look = 0; look < WARM_LOOKS; look++) {
        sampler_move(&measuring->sampler);
        for (size_t i = 0; i < COUNT(sizes); i++) {
            struct reader reader = {0};
            struct estimate ns;
            char key[KEY_SIZE];

            reader.chunks = stream_prepare(&reader.stream, STREAM_READ, arena->base, sizes[i]);
            text_format(key, sizeof key, "mem.read_%zuk.warm_ns", sizes[i] / KIB);
            if (memory_time_private(measuring, (struct kernel){read_whole, &reader, 1}, key, &ns))
                memory_put_time(measuring->probe, ns, key);
        }
    }
}
