/* Two threads pass a turn back and forth: by spinning on a cache line, or by sleeping. */
#include <pthread.h>
#include <stdatomic.h>

#include "lib/probes/memory/parts.h"
#include "lib/probes/team.h"

#define HANDOVER_KEY "cpu.core_to_core"
#define WAKE_KEY "cpu.thread_wake"

/* Partners for the first core, spread from the next to the last: all pairs would be n squared. */
enum { PARTNERS_MAX = 5 };

static const double HANDOVER_SAMPLE_NS = 100e3, WAKE_SAMPLE_NS = 1e6;
enum { BUDGET_SAMPLES = 25 };

struct court {
    _Alignas(128) atomic_uint turn;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

struct player {
    struct court *court;
    unsigned side;
};

static void spin(void *context, uint64_t trips)
{
    const struct player *player = context;

    while (trips--) {
        for (uint64_t spins = 0;
             atomic_load_explicit(&player->court->turn, memory_order_acquire) != player->side;)
            team_relax(&spins);
        atomic_store_explicit(&player->court->turn, !player->side, memory_order_release);
    }
}

static void doze(void *context, uint64_t trips)
{
    const struct player *player = context;
    struct court *court = player->court;

    while (trips--) {
        pthread_mutex_lock(&court->mutex);
        while (court->turn != player->side)
            pthread_cond_wait(&court->changed, &court->mutex);
        court->turn = !player->side;
        pthread_mutex_unlock(&court->mutex);
        pthread_cond_signal(&court->changed);
    }
}

/* The time for one pass of the turn, between the first core and another. */
static bool time_pair(struct measuring_context *measuring, size_t partner, kernel_fn *play,
                      double sample_ns, const char *key, struct estimate *pass_ns)
{
    const struct cores *all = &measuring->probe->topology->all;
    unsigned cpus[] = {all->cpus[0], all->cpus[partner]};
    struct court court = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    struct player players[] = {{&court, 0}, {&court, 1}};
    probed_error failure;
    struct team *team = team_open(&(struct cores){cpus, 2, 0}, 2, &failure);

    if (!team) {
        probe_put_gap(measuring->probe, GAP_FAILED, failure.message, "%s", key);
        return false;
    }
    struct kernel kernel = team_kernel(team, (struct kernel){play, players, 1}, sizeof *players);
    bool timed = measuring_time_shared(measuring, kernel, sample_ns, BUDGET_SAMPLES * sample_ns,
                                       key, pass_ns);
    team_close(team);
    return timed;
}

static void measure_handover(struct measuring_context *measuring, size_t others)
{
    struct estimate sorted[PARTNERS_MAX] = {0};
    size_t count = size_min(others, PARTNERS_MAX);

    for (size_t i = 0; i < count; i++) {
        size_t partner = 1 + i * (others - 1) / size_max(count - 1, 1);
        struct estimate pass_ns;
        size_t at = i;

        if (!time_pair(measuring, partner, spin, HANDOVER_SAMPLE_NS, HANDOVER_KEY, &pass_ns))
            return;
        for (; at > 0 && sorted[at - 1].value > pass_ns.value; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = pass_ns;
    }
    memory_put_time(measuring->probe, sorted[0], HANDOVER_KEY ".nearest_ns");
    memory_put_time(measuring->probe, sorted[count / 2], HANDOVER_KEY ".latency_ns");
    memory_put_time(measuring->probe, sorted[count - 1], HANDOVER_KEY ".farthest_ns");
}

void threads_time_spell(struct measuring_context *measuring)
{
    struct probe *probe = measuring->probe;
    struct estimate pass_ns;

    if (probe_team_size(probe, &probe->topology->all) < 2) {
        probe_put_gap(probe, GAP_UNSUPPORTED, "only one core may be used", HANDOVER_KEY);
        probe_put_gap(probe, GAP_UNSUPPORTED, "only one core may be used", WAKE_KEY);
        return;
    }
    measure_handover(measuring, probe->topology->all.count - 1);
    if (time_pair(measuring, 1, doze, WAKE_SAMPLE_NS, WAKE_KEY, &pass_ns))
        memory_put_time(probe, pass_ns, WAKE_KEY ".latency_ns");
}
