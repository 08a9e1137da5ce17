#include "lib/probes/measuring_context.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/cpu/calibration.h"
#include "lib/probes/cpu/operation.h"
#include "lib/probes/team.h"
#include "lib/profile/rates.h"

/* Enough for a quiet one to be among them, and no more on a machine with hundreds. */
enum { CORES_VISITED = 4 };

enum { WIDE_BYTES = 32 };

/* Long enough for most frequency governors to notice us. */
static const double RAMP_NS = 24e6;

/* For all of a run's peaks. One that stays low for longer is left to later runs (rates.h). */
static const double PATIENCE_MS = 1000;

static int move(void *context)
{
    struct measuring_context *measuring = context;
    const struct cores *cores = &measuring->kind->cores;
    size_t step =
        (size_t)measuring->probe->attempt * CORES_VISITED + measuring->moves++ % CORES_VISITED;

    /* From the last core down, since the first takes most interrupts. */
    unsigned cpu = cores->cpus[cores->count - 1 - step % cores->count];
    os_place_thread(cpu, cores->kind_rank);
    return (int)cpu;
}

static bool strayed(void *context, const struct kernel *kernel)
{
    const struct measuring_context *measuring = context;
    const struct topology *topology = measuring->probe->topology;
    const struct team *team = team_of(kernel);

    if (team)
        return team_strayed(team, topology);
    return topology_kind_bit(topology, os_roaming_cpu()) &
           ~(1U << measuring->kind->cores.kind_rank);
}

static bool sleep_ns(void *context, double ns)
{
    struct probe *probe = ((struct measuring_context *)context)->probe;

    return probe->sleep(probe, ns / 1e9);
}

static double cpu_ns(void *context)
{
    (void)context;
    return clock_seconds(CLOCK_THREAD_CPUTIME_ID) * 1e9;
}

static bool is_sequence(const struct cpu_op *op)
{
    return op->text && strchr(op->text, '\n') && !op->operation->issue_slots;
}

/* How well a scheduler packs several instructions onto its units differs from run to run. */
static enum precision precision_of(const struct cpu_op *op, enum shape shape)
{
    return op->operation->irregular || (is_sequence(op) && shape == SHAPE_THROUGHPUT)
               ? PRECISION_COARSE
               : PRECISION_FINE;
}

struct subject measuring_subject(const struct cpu_op *op, enum shape shape, struct op_state *state)
{
    return (struct subject){
        .kernel = op_kernel(op, shape, state),
        .readings.is_sequence = is_sequence(op),
        .wide_bytes = op_bytes(op) >= WIDE_BYTES ? op_bytes(op) : 0,
        .readings.exposure = shape == SHAPE_LATENCY ? EXPOSURE_LATENCY : EXPOSURE_THROUGHPUT,
        .readings.precision = precision_of(op, shape),
    };
}

static void prepare(struct measuring_context *measuring, struct probe *probe, size_t kind_rank)
{
    memset(measuring, 0, sizeof *measuring);
    measuring->probe = probe;
    measuring->patience_ms = PATIENCE_MS / (double)probe->topology->kind_count;
    measuring->kind = &probe->topology->kinds[kind_rank];
    key_name_device(measuring->device, "cpu", kind_rank);

    const struct figure *width = draft_find(probe->known, "%s.issue.width", measuring->device);
    measuring->sampler = (struct sampler){
        .stopwatch = {probe->tick, probe->attempt},
        .host = {move, strayed, sleep_ns, cpu_ns, measuring},
        .contention.no_sibling =
            measuring->kind->lacks_siblings && !(op_set.hides_siblings && op_set.hides_siblings()),
        .contention.known_nop_rate = width && !width->noisy ? width->value - width->error : 0,
        .recording = probe->recording,
    };
    calibration_install(&measuring->sampler, &measuring->nop_state);
    sampler_start(&measuring->sampler, clock_monotonic() * 1e3);
}

bool measuring_visit_kinds(struct probe *probe,
                           bool (*visit)(struct measuring_context *measuring, probed_error *error),
                           probed_error *error)
{
    struct measuring_context *measuring =
        aligned_alloc(_Alignof(struct measuring_context), sizeof *measuring);
    bool ok = measuring || FAIL_MEMORY(error);

    for (size_t rank = 0; ok && rank < probe->topology->kind_count; rank++) {
        prepare(measuring, probe, rank);
        ok = visit(measuring, error);
        if (measuring->live)
            probe_check_load(probe);
    }
    probe_mark_disturbed(probe);
    free(measuring);
    return ok;
}

static bool explain_timing(struct measuring_context *measuring, enum timing timing,
                           enum gap_code code, const char *key)
{
    if (timing != TIMING_DONE && key)
        probe_put_gap(measuring->probe, code,
                      timing == TIMING_STRAYED
                          ? "the system ran it on another kind of core"
                          : "the kernel's time did not grow with its trip count",
                      "%s", key);
    return timing == TIMING_DONE;
}

bool measuring_wants(const struct measuring_context *measuring, const char *key)
{
    const struct figure *figure = draft_figure(measuring->probe->known, key);

    return measuring->probe->scope == SCOPE_FULL || !figure || figure->noisy;
}

bool measuring_siblings_were_busy(struct measuring_context *measuring)
{
    const struct core_kind *kind = measuring->kind;

    return load_take(&measuring->probe->load) >
               (double)measuring->probe->topology->all.count - 0.5 &&
           kind->threads > kind->cores.count && measuring->sampler.contention.known_nop_rate == 0;
}

void measuring_settle(struct measuring_context *measuring, struct subject *subjects, size_t count)
{
    struct probe *probe = measuring->probe;
    struct sampler *sampler = &measuring->sampler;

    if (probe->resumed)
        sampler_resume(sampler, subjects, count, probe->resumed);
    load_restart(&probe->load);
    sampler_run(sampler, subjects, count,
                probe->wait_s * 1e9 / (double)probe->topology->kind_count);
    if (measuring_siblings_were_busy(measuring))
        sampler->contention = (struct contention){0};
    if (probe->saved)
        sampler_save(sampler, subjects, count, probe->saved);
}

bool measuring_take_cost(struct measuring_context *measuring, struct subject *subject,
                         struct estimate *cycles)
{
    enum timing timing = sampler_cost(&measuring->sampler, subject, cycles);

    readings_free(&subject->readings);

    /* A rejected figure is tried again, and another time the thread may stay in place. */
    return explain_timing(measuring, timing, timing == TIMING_STRAYED ? GAP_REJECTED : GAP_FAILED,
                          subject->key);
}

void measuring_begin_live(struct measuring_context *measuring)
{
    measuring->live = true;
    load_restart(&measuring->probe->load);
    sampler_spin(&measuring->sampler, RAMP_NS);
}

bool measuring_time(struct measuring_context *measuring, const struct shared_subject *subject,
                    struct estimate *step_ns)
{
    if (load_is_ready(&measuring->probe->load))
        probe_check_load(measuring->probe);
    return explain_timing(measuring, shared_time(&measuring->sampler, subject, step_ns), GAP_FAILED,
                          subject->key);
}

bool measuring_time_shared(struct measuring_context *measuring, struct kernel kernel,
                           double sample_ns, double budget_ns, const char *key,
                           struct estimate *step_ns)
{
    struct shared_subject subject = {key, kernel, sample_ns, budget_ns, .dense = false};

    return measuring_time(measuring, &subject, step_ns);
}

struct estimate measuring_time_peak(struct measuring_context *measuring, struct kernel kernel,
                                    double work, double sample_ns, double budget_ns,
                                    const char *key)
{
    struct shared_subject subject = {key, kernel, sample_ns, budget_ns, .dense = true};
    struct estimate step_ns;

    return measuring_time(measuring, &subject, &step_ns) ? estimate_rate(work, step_ns)
                                                         : (struct estimate){0};
}

struct estimate measuring_await_peak(struct measuring_context *measuring, const char *key,
                                     spell_fn *spell, void *context, struct estimate best,
                                     double promised)
{
    const struct figure *known = draft_figure(measuring->probe->known, key);
    double expected = rates_is_lasting(known) ? known->value : fmax(promised, rates_stored(known));

    return shared_await_rate(&measuring->sampler, spell, context, best, expected,
                             &measuring->patience_ms);
}
