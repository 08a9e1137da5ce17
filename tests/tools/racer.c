/*
 * Threads open, read and close profiles until one of the given generation is published. Half of
 * them use the second run directory. With "fork", children are meanwhile forked to do the same.
 * Usage: racer GENERATION RUN-DIR OTHER-RUN-DIR [fork]
 */
#include <probed.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/tools/expect.h"

enum { READERS = 4, MAX_WAIT_MS = 120000, PAUSE_US = 500 };

struct reader {
    pthread_t thread;
    const char *run_dir;
    const probed_profile *shared;
    uint64_t last_generation;
};

static probed_profile *open_in(const char *run_dir)
{
    probed_options options = {.timeout_ms = MAX_WAIT_MS, .run_dir = run_dir};
    probed_profile *profile = probed_open(&options, NULL);

    EXPECT(profile);
    return profile;
}

static void read_all(const probed_profile *profile)
{
    probed_record record;

    EXPECT(probed_value(profile, "cpu.mul.i64.latency", -1) == 3);
    for (size_t i = 0; probed_at(profile, i, &record, sizeof record); i++)
        EXPECT(probed_value(profile, record.key, -1) == record.value);
    EXPECT(!probed_roofline(profile, &(probed_work){.flops = -1}, &(probed_prediction){0},
                            sizeof(probed_prediction), &(probed_error){0}));
}

/* Returns the generation that it saw. */
static uint64_t visit(const struct reader *reader, uint64_t previous)
{
    probed_profile *profile = open_in(reader->run_dir);
    uint64_t generation = probed_generation(profile);

    EXPECT(generation >= previous);
    EXPECT(probed_fingerprint(profile) == probed_fingerprint(reader->shared));
    read_all(profile);
    read_all(reader->shared);
    /* The file may still be one publication behind the socket. */
    EXPECT(!probed_is_current(reader->shared) ||
           generation <= probed_generation(reader->shared) + 1);
    probed_close(profile);
    return generation;
}

static void *race(void *context)
{
    const struct reader *reader = context;

    for (uint64_t seen = 0; seen < reader->last_generation; usleep(PAUSE_US))
        seen = visit(reader, seen);
    return NULL;
}

static void fork_until_outdated(const struct reader *readers)
{
    for (unsigned i = 0; i < 8 * READERS || probed_is_current(readers->shared); i++) {
        int status;
        pid_t child = fork();

        if (child == 0)
            _exit(visit(&readers[i % READERS], 0) == 0);
        EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    }
}

int main(int argc, char **argv)
{
    struct reader readers[READERS];

    EXPECT(argc > 3);
    probed_profile *shared = open_in(argv[2]);
    for (int i = 0; i < READERS; i++) {
        readers[i] = (struct reader){.run_dir = argv[2 + i % 2],
                                     .shared = shared,
                                     .last_generation = strtoull(argv[1], NULL, 10)};
        EXPECT(pthread_create(&readers[i].thread, NULL, race, &readers[i]) == 0);
    }
    puts("racing");
    fflush(stdout);
    if (argc > 4)
        fork_until_outdated(readers);
    for (int i = 0; i < READERS; i++)
        EXPECT(pthread_join(readers[i].thread, NULL) == 0);
    EXPECT(!probed_is_current(shared));
    probed_close(shared);
    return 0;
}
