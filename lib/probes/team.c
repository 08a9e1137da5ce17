#include "lib/probes/team.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/host/os.h"

enum {
    SPINS_BEFORE_YIELD = 1 << 23, /* some milliseconds: sooner would hand the core to any load */
    APART_BYTES = 128,            /* so that no two counters share a cache line */
    STACK_BYTES = 512 * 1024,
};

struct member {
    _Alignas(APART_BYTES) atomic_uint finished; /* the last round that it completed */
    struct team *team;
    pthread_t thread;
    unsigned cpu;
    int roaming_cpu; /* at the end of that round */
    bool placed;
};

struct team {
    _Alignas(APART_BYTES) atomic_uint round;
    struct kernel each; /* with no function, the members leave */
    size_t stride_bytes;
    uint64_t trips;
    size_t kind_rank;
    size_t size;
    struct member members[];
};

void team_relax(uint64_t *spins)
{
    if (++*spins > SPINS_BEFORE_YIELD)
        sched_yield();
}

static void await(const atomic_uint *counter, unsigned value)
{
    for (uint64_t spins = 0; atomic_load_explicit(counter, memory_order_acquire) != value;)
        team_relax(&spins);
}

static void *run_member(void *context)
{
    struct member *member = context;
    struct team *team = member->team;
    size_t index = (size_t)(member - team->members);

    member->placed = os_place_thread(member->cpu, team->kind_rank);
    for (unsigned round = 1;; round++) {
        member->roaming_cpu = os_roaming_cpu();
        atomic_store_explicit(&member->finished, round, memory_order_release);
        await(&team->round, round + 1);
        if (!team->each.run)
            return NULL;
        team->each.run((char *)team->each.context + index * team->stride_bytes, team->trips);
    }
}

static void run_together(void *context, uint64_t trips)
{
    struct team *team = context;

    team->trips = trips;
    unsigned round = atomic_fetch_add_explicit(&team->round, 1, memory_order_release) + 1;
    team->each.run(team->each.context, trips);
    team->members[0].roaming_cpu = os_roaming_cpu();
    for (size_t i = 1; i < team->size; i++)
        await(&team->members[i].finished, round);
}

struct kernel team_kernel(struct team *team, struct kernel each, size_t stride_bytes)
{
    team->each = each;
    team->stride_bytes = stride_bytes;
    return (struct kernel){run_together, team, each.steps_per_trip * (double)team->size};
}

const struct team *team_of(const struct kernel *kernel)
{
    return kernel->run == run_together ? kernel->context : NULL;
}

bool team_strayed(const struct team *team, const struct topology *topology)
{
    unsigned wanted = 0;
    unsigned seen = 0;

    for (size_t i = 0; i < team->size; i++)
        seen |= topology_kind_bit(topology, team->members[i].roaming_cpu);
    for (size_t i = 0; seen && i < team->size; i++)
        wanted |= topology_kind_bit(topology, (int)team->members[i].cpu);
    return seen & ~wanted;
}

static bool add_member(struct team *team, unsigned cpu, probed_error *error)
{
    struct member *member = &team->members[team->size];
    pthread_attr_t attributes;

    member->team = team;
    member->cpu = cpu;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    errno = pthread_create(&member->thread, &attributes, run_member, member);
    bool started = errno == 0 || FAIL_ERRNO(error, "cannot start a thread");
    pthread_attr_destroy(&attributes);
    if (!started)
        return false;

    /* It starts on our CPU, and has to run there before it can move. */
    team->size++;
    while (atomic_load_explicit(&member->finished, memory_order_acquire) == 0)
        sched_yield();
    return member->placed || FAIL(error, PROBED_ERROR_SYSTEM, "cannot run on CPU %u", cpu);
}

struct team *team_open(const struct cores *cores, size_t size, probed_error *error)
{
    size_t bytes = sizeof(struct team) + size * sizeof(struct member);
    struct team *team = aligned_alloc(APART_BYTES, bytes);

    if (!team) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    memset(team, 0, bytes);
    atomic_init(&team->round, 1);
    team->kind_rank = cores->kind_rank;
    team->members[0].cpu = cores->cpus[0];
    team->size = 1;

    bool ok = os_place_thread(cores->cpus[0], cores->kind_rank) ||
              FAIL(error, PROBED_ERROR_SYSTEM, "cannot run on CPU %u", cores->cpus[0]);
    while (ok && team->size < size)
        ok = add_member(team, cores->cpus[team->size], error);
    if (ok)
        return team;
    team_close(team);
    return NULL;
}

void team_close(struct team *team)
{
    if (!team)
        return;
    team->each.run = NULL;
    atomic_fetch_add_explicit(&team->round, 1, memory_order_release);
    for (size_t i = 1; i < team->size; i++)
        pthread_join(team->members[i].thread, NULL);
    free(team);
}
