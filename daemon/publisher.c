#include "daemon/publisher.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/log.h"
#include "proto/paths.h"
#include "proto/profile_file.h"

/* Higher than any real generation: a damaged file must not make the count wrap. */
static const uint64_t GENERATION_MAX = UINT64_C(1) << 48;

static void write_file(struct job *job)
{
    struct publisher *publisher = CONTAINER_OF(job, struct publisher, job);

    /* With no file, clients ask the socket. That beats reading an outdated one. */
    publisher->failure.code = PROBED_OK;
    if (profile_count(publisher->writing) == 0 ||
        !profile_file_write(publisher->path, publisher->writing, &publisher->failure))
        unlink(publisher->path);
}

static void begin_write(struct publisher *publisher)
{
    publisher->writing = publisher->profile;
    lane_submit(&publisher->lane, &publisher->job);
}

static void on_written(struct job *job)
{
    struct publisher *publisher = CONTAINER_OF(job, struct publisher, job);

    if (publisher->failure.code)
        log_warning("%s; serving by socket only", publisher->failure.message);
    if (publisher->writing != publisher->profile) {
        free(publisher->writing);
        begin_write(publisher);
        return;
    }
    publisher->writing = NULL;
    publisher->on_published(publisher->context);
}

bool publisher_start(struct publisher *publisher, uv_loop_t *loop, const char *run_dir,
                     uint64_t stored_generation, probed_error *error)
{
    struct profile_summary left;

    if (!paths_profile(run_dir, publisher->path, error))
        return false;
    publisher->generation = stored_generation;
    if (profile_file_peek(publisher->path, &left) && left.generation > stored_generation &&
        left.generation < GENERATION_MAX)
        publisher->generation = left.generation;
    publisher->job = (struct job){.work = write_file, .done = on_written};
    return lane_start(&publisher->lane, loop, error);
}

bool publisher_publish(struct publisher *publisher, const struct state *state, probed_error *error)
{
    struct profile *profile =
        profile_build(&state->table, publisher->generation + 1, state_is_settled(state), error);

    if (!profile)
        return false;
    if (publisher->profile != publisher->writing)
        free(publisher->profile);
    publisher->profile = profile;
    publisher->generation++;
    if (!publisher->writing)
        begin_write(publisher);
    return true;
}

bool publisher_is_idle(const struct publisher *publisher)
{
    return !publisher->writing;
}

void publisher_close(struct publisher *publisher)
{
    lane_close(&publisher->lane);
}

void publisher_free(struct publisher *publisher)
{
    free(publisher->profile);
    publisher->profile = NULL;
}
