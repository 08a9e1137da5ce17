#include "lib/probes/station.h"

#include <stdlib.h>
#include <string.h>

#include "lib/host/os.h"
#include "lib/probes/cpu/operation.h"
#include "lib/probes/cpu/scalar.h"
#include "lib/probes/team.h"

/* Enough for a quiet one to be among them, and no more on a machine with hundreds. */
enum { CORES_VISITED = 4 };

/* After so many runs without a whole issue width, this core is taken to have none. */
enum { ATTEMPTS_AT_WHOLE_WIDTH = 8 };

/* Intel cores run wide vectors at a quarter of their rate for up to 20 us after a pause. */
static const double WIDE_WARM_NS = 25e3;
enum { WIDE_BYTES = 32 };

/* Long enough for most frequency governors to notice us. */
static const double SURVEY_NS = 24e6;

static void move(void *context)
{
    struct station *station = context;
    const struct cores *cores = &station->kind->cores;
    size_t step =
        (size_t)station->probe->attempt * CORES_VISITED + station->moves++ % CORES_VISITED;

    /* From the last core down, since the first takes most interrupts. */
    os_place_thread(cores->cpus[cores->count - 1 - step % cores->count], cores->kind_rank);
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

struct subject station_subject(const struct form *form, enum shape shape, struct form_state *state)
{
    /* Where issue slots are what is counted, the loop's own branch counts too. */
    size_t steps = form_steps_per_trip(form, shape) + (form->operation == &op_nop);

    form_seed(form, state);
    return (struct subject){
        .kernel = {form->kernels[shape], state, (double)steps},
        .warm_ns = form_bytes(form) >= WIDE_BYTES ? WIDE_WARM_NS : 0,
        .exposure = shape == SHAPE_LATENCY ? EXPOSURE_LATENCY : EXPOSURE_THROUGHPUT,
    };
}

static void prepare(struct station *station, struct probe *probe, size_t kind_rank)
{
    memset(station, 0, sizeof *station);
    station->probe = probe;
    station->kind = &probe->topology->kinds[kind_rank];
    key_name_device(station->device, "cpu", kind_rank);
    station->sampler = (struct sampler){
        .tick = probe->tick,
        .chain = station_subject(isa_find("add", LANE_i64), SHAPE_LATENCY, &station->chain_state),
        .canary = station_subject(isa_canary(), SHAPE_THROUGHPUT, &station->canary_state),
        .window.kernel = {scalar_window, NULL, 1},
        .move = move,
        .strayed = strayed,
        .move_context = station,
    };

    const struct form *widest = isa_widest_multiply_add(LANE_f32);
    if (widest && widest->operation == &op_fma)
        station->sampler.witness =
            station_subject(widest, SHAPE_THROUGHPUT, &station->witness_state);

    const struct figure *width = table_find(probe->known, "%s.issue.width", station->device);
    if (width && !width->noisy)
        station->sampler.solitude.known_floor = 1 / width->value;
    station->sampler.solitude.any_width =
        width && width->noisy && probe->attempt >= ATTEMPTS_AT_WHOLE_WIDTH;
    move(station);
    sampler_survey(&station->sampler, SURVEY_NS);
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
    }
    free(station);
    return ok;
}

bool station_result(struct station *station, const struct subject *subject, const char *key,
                    struct result *result)
{
    if (sampler_result(&station->sampler, subject, result))
        return true;
    if (key)
        probe_put_gap(station->probe, GAP_FAILED,
                      subject->stray_visits > subject->visits
                          ? "the system ran it on another kind of core"
                          : "the kernel's time did not grow with its trip count",
                      "%s", key);
    return false;
}

bool station_time_shared(struct station *station, struct kernel kernel, double sample_ns,
                         double budget_ns, const char *key, struct estimate *step_ns)
{
    struct subject subject = {
        .kernel = kernel, .exposure = EXPOSURE_SHARED, .sample_ns = sample_ns};
    struct result result;

    sampler_run(&station->sampler, &subject, 1, (struct pace){.budget_ns = budget_ns});
    if (!station_result(station, &subject, key, &result))
        return false;
    *step_ns = result.ns;
    return true;
}

bool station_wants(const struct station *station, const char *key)
{
    const struct figure *figure = table_figure(station->probe->known, key);

    return station->probe->scope != SCOPE_NOISY || !figure || figure->noisy;
}
