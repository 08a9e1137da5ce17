#include "lib/probes/station.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/cpu/calibration.h"
#include "lib/probes/cpu/operation.h"
#include "lib/probes/team.h"
#include "lib/profile/metric.h"

/* Enough for a quiet one to be among them, and no more on a machine with hundreds. */
enum { CORES_VISITED = 4 };

enum { WIDE_BYTES = 32 };

/* Long enough for most frequency governors to notice us. */
static const double RAMP_NS = 24e6;

/* What one busy program on each core takes from a live figure. A heavier load can take more. */
static const double DISTURBED_ERROR = 0.5;

static int move(void *context)
{
    struct station *station = context;
    const struct cores *cores = &station->kind->cores;
    size_t step =
        (size_t)station->probe->attempt * CORES_VISITED + station->moves++ % CORES_VISITED;

    /* From the last core down, since the first takes most interrupts. */
    unsigned cpu = cores->cpus[cores->count - 1 - step % cores->count];
    os_place_thread(cpu, cores->kind_rank);
    return (int)cpu;
}

static bool strayed(void *context, const struct kernel *kernel)
{
    const struct station *station = context;
    const struct topology *topology = station->probe->topology;
    const struct team *team = team_of(kernel);

    if (team)
        return team_strayed(team, topology);
    return topology_kind_bit(topology, os_roaming_cpu()) & ~(1U << station->kind->cores.kind_rank);
}

static bool sleep_ns(void *context, double ns)
{
    struct probe *probe = ((struct station *)context)->probe;

    return probe->sleep(probe, ns / 1e9);
}

static double cpu_ns(void *context)
{
    (void)context;
    return clock_seconds(CLOCK_THREAD_CPUTIME_ID) * 1e9;
}

/* How well a scheduler packs several instructions onto its units differs from run to run. */
static enum precision precision_of(const struct form *form, enum shape shape)
{
    bool sequence = form->text && strchr(form->text, '\n') && !form->operation->issue_slots;

    return form->operation->irregular || (sequence && shape == SHAPE_THROUGHPUT) ? PRECISION_COARSE
                                                                                 : PRECISION_FINE;
}

struct subject station_subject(const struct form *form, enum shape shape, struct form_state *state)
{
    return (struct subject){
        .kernel = form_kernel(form, shape, state),
        .wide_bytes = form_bytes(form) >= WIDE_BYTES ? form_bytes(form) : 0,
        .readings.exposure = shape == SHAPE_LATENCY ? EXPOSURE_LATENCY : EXPOSURE_THROUGHPUT,
        .readings.precision = precision_of(form, shape),
    };
}

static void prepare(struct station *station, struct probe *probe, size_t kind_rank)
{
    memset(station, 0, sizeof *station);
    station->probe = probe;
    station->kind = &probe->topology->kinds[kind_rank];
    key_name_device(station->device, "cpu", kind_rank);

    const struct figure *width = table_find(probe->known, "%s.issue.width", station->device);
    station->sampler = (struct sampler){
        .stopwatch = {probe->tick, probe->attempt},
        .host = {move, strayed, sleep_ns, cpu_ns, station},
        .contention.no_sibling =
            station->kind->lacks_siblings && !(isa.hides_siblings && isa.hides_siblings()),
        .contention.known_nop_rate = width && !width->noisy ? width->value - width->error : 0,
        .recording = probe->recording,
    };
    calibration_install(&station->sampler, &station->nop_state);
    sampler_start(&station->sampler, clock_monotonic() * 1e3);
}

static void check_load(struct probe *probe)
{
    probe->disturbed |= load_disturbs(&probe->load, load_take(&probe->load));
}

/* The counter and a unit's generation are the same under any load. */
static void mark_disturbed(struct probe *probe)
{
    FIGURES_EACH(figure, &probe->report) {
        const struct metric *metric = metric_find(figure->key);

        if (probe->disturbed && metric && !metric->stable && figure->origin == ORIGIN_MEASURED &&
            !key_has_prefix(figure->key, "cpu.tick") && !text_ends(figure->key, ".generation")) {
            figure->noisy = true;
            figure->error = fmax(figure->error, DISTURBED_ERROR * figure->value);
        }
    }
}

bool station_visit_kinds(struct probe *probe,
                         bool (*visit)(struct station *station, probed_error *error),
                         probed_error *error)
{
    struct station *station = aligned_alloc(_Alignof(struct station), sizeof *station);
    bool ok = station || FAIL_MEMORY(error);

    for (size_t rank = 0; ok && rank < probe->topology->kind_count; rank++) {
        prepare(station, probe, rank);
        ok = visit(station, error);
        if (station->live)
            check_load(probe);
    }
    mark_disturbed(probe);
    free(station);
    return ok;
}

static bool explain_timing(struct station *station, enum timing timing, enum gap_code code,
                           const char *key)
{
    if (timing != TIMING_DONE && key)
        probe_put_gap(station->probe, code,
                      timing == TIMING_STRAYED
                          ? "the system ran it on another kind of core"
                          : "the kernel's time did not grow with its trip count",
                      "%s", key);
    return timing == TIMING_DONE;
}

bool station_wants(const struct station *station, const char *key)
{
    const struct figure *figure = table_figure(station->probe->known, key);

    return station->probe->scope == SCOPE_FULL || !figure || figure->noisy;
}

bool station_siblings_were_busy(struct station *station)
{
    const struct core_kind *kind = station->kind;

    return load_take(&station->probe->load) > (double)station->probe->topology->all.count - 0.5 &&
           kind->threads > kind->cores.count && station->sampler.contention.known_nop_rate == 0;
}

void station_settle(struct station *station, struct subject *subjects, size_t count)
{
    struct probe *probe = station->probe;
    struct sampler *sampler = &station->sampler;

    if (probe->resumed)
        sampler_resume(sampler, subjects, count, probe->resumed);
    load_restart(&probe->load);
    sampler_run(sampler, subjects, count,
                probe->wait_s * 1e9 / (double)probe->topology->kind_count);
    if (station_siblings_were_busy(station))
        sampler->contention = (struct contention){0};
    if (probe->saved)
        sampler_save(sampler, subjects, count, probe->saved);
}

bool station_take_cost(struct station *station, struct subject *subject, struct estimate *cycles)
{
    enum timing timing = sampler_cost(&station->sampler, subject, cycles);

    readings_free(&subject->readings);

    /* A rejected figure is tried again, and another time the thread may stay in place. */
    return explain_timing(station, timing, timing == TIMING_STRAYED ? GAP_REJECTED : GAP_FAILED,
                          subject->key);
}

void station_begin_live(struct station *station)
{
    station->live = true;
    load_restart(&station->probe->load);
    sampler_spin(&station->sampler, RAMP_NS);
}

bool station_time(struct station *station, const struct shared_subject *subject,
                  struct estimate *step_ns)
{
    if (load_is_ready(&station->probe->load))
        check_load(station->probe);
    return explain_timing(station, shared_time(&station->sampler, subject, step_ns), GAP_FAILED,
                          subject->key);
}

bool station_time_shared(struct station *station, struct kernel kernel, double sample_ns,
                         double budget_ns, const char *key, struct estimate *step_ns)
{
    return station_time(
        station, &(struct shared_subject){key, kernel, sample_ns, budget_ns, NULL, NULL}, step_ns);
}
