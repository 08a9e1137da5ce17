#include "tests/unit/simulator.h"

#include "lib/base/random.h"

enum { STEPS = 211, CALL_CYCLES = 40, MISSED_EXIT_CYCLES = 18 };

static const double READ_NS = 15, WAKE_NS = 30e3, MOVE_NS = 60e3, INTERRUPT_EVERY_NS = 1e6;
static const double WIDE_UNITS_STAY_NS = 600e3;
static const double BUDGET_PERIOD_NS = 1e6, BUDGET_HEADROOM = 1.5;

static struct world {
    struct core core;
    struct accounts accounts;
    struct tick tick;
    uint64_t random;
    enum { IDLE, BUSY, STALLED, THROTTLED } sibling;
    double sibling_until_ns, taken_share;
    double ghz, ghz_until_ns;
    double wide_since_ns, wide_used_ns;
    double budget, budget_until_ns, energy; /* the last is what has been used of this period */
    double held_until_ns;
    unsigned moves;
    bool astray;
    unsigned cold_runs;
} world;

static const struct simulated chain = {.cycles = 1};
static const struct simulated nops = {.throughput = true};
static const struct simulated other_nops = {.throughput = true};
static const struct simulated window = {.cycles = 3};
static const struct simulated dense = {.cycles = 0.35, .demand = 1, .throughput = true};

static double chance(void)
{
    return random_unit(&world.random);
}

static double duration_ns(double mean_ns)
{
    return -mean_ns * log(1 - chance());
}

static void spend(double ns)
{
    world.accounts.now_ns += ns;
    world.accounts.cpu_ns += ns;
}

static uint64_t read_counter(void)
{
    double step_ns = world.tick.resolution_ns;

    spend(READ_NS);
    return (uint64_t)(floor(world.accounts.now_ns / step_ns) * step_ns);
}

static void update_world(void)
{
    const struct core *core = &world.core;
    double now_ns = world.accounts.now_ns;
    double stretch_ns = core->idle_stretch_ns > 0 ? core->idle_stretch_ns : 1e6;

    if (now_ns >= world.sibling_until_ns) {
        bool busy = chance() < core->busy_share && !(core->second_core_idle && world.moves % 2);

        world.sibling = !busy ? IDLE : chance() < core->stalled_share ? STALLED : BUSY;
        if (busy && core->throttled_share > 0 && chance() < core->throttled_share)
            world.sibling = THROTTLED;
        world.sibling_until_ns = now_ns + duration_ns(stretch_ns);
        world.taken_share = 0.15 + 0.35 * chance();
        world.astray = chance() < core->stray_share;
    }
    if (core->clock_step_ns > 0 && now_ns >= world.ghz_until_ns) {
        world.ghz = 1.2 + 0.1 * floor(30 * chance());
        world.ghz_until_ns = now_ns + duration_ns(core->clock_step_ns);
    }
}

static double cycles_alone(const struct simulated *kernel)
{
    /* The loop's branch ends an issue group, so the rate is not a whole number. */
    if (kernel == &nops)
        return ceil(STEPS / world.core.width) / STEPS * (1 + world.core.nop_scatter * chance());
    if (kernel == &other_nops)
        return ceil(STEPS / world.core.other_width) / STEPS;
    if (kernel == &dense)
        return kernel->cycles * (chance() < world.core.dense_scatter ? 1.15 : 1);
    return chance() < kernel->slower_share ? kernel->slower_cycles : kernel->cycles;
}

static double slowdown(const struct simulated *kernel)
{
    bool steady = world.accounts.now_ns < world.core.steady_until_ns;

    if (world.sibling == THROTTLED)
        return kernel == &nops || kernel == &other_nops ? 2 : 4.5;
    if (kernel == &window)
        return steady || world.sibling != IDLE ? 1.3 : chance() < 0.01 ? 0.8 : 1;
    if (steady)
        return kernel->throughput ? 2 : 1;
    if (world.sibling == BUSY && kernel->throughput)
        return 1 / (1 - world.taken_share * (0.7 + 0.6 * chance()));
    if (world.sibling == BUSY)
        return 1 + (kernel == &chain ? 0.015 : 0.2) * chance();
    if (world.sibling == STALLED && kernel != &nops && kernel != &other_nops && kernel != &chain)
        return 1.2;
    return world.astray && kernel->throughput ? 0.5 : 1;
}

/* The time that a wide kernel loses while its units wake. */
static double waking_loss_ns(double ns)
{
    double now_ns = world.accounts.now_ns;

    if (now_ns > world.wide_used_ns + WIDE_UNITS_STAY_NS)
        world.wide_since_ns = now_ns;

    double loss_ns =
        0.75 * fmin(4 * ns, fmax(0, world.wide_since_ns + world.core.waking_ns - now_ns));
    world.wide_used_ns = now_ns + ns + loss_ns;
    return loss_ns;
}

/* Stretches a run to fit a power budget, which follows what the last period used. */
static double ration_ns(const struct simulated *kernel, double ns)
{
    double late_ns = world.accounts.now_ns - world.budget_until_ns;

    if (world.core.least_budget == 0)
        return ns;
    if (late_ns >= 0) {
        double used = late_ns < BUDGET_PERIOD_NS ? world.energy / BUDGET_PERIOD_NS : 0;

        if (world.accounts.now_ns < world.held_until_ns)
            used = 0;
        world.budget = fmax(world.core.least_budget, BUDGET_HEADROOM * used);
        world.budget_until_ns = world.accounts.now_ns + BUDGET_PERIOD_NS;
        world.energy = 0;
    }
    world.energy += kernel->demand * ns;
    return ns * fmax(1, kernel->demand / world.budget);
}

static void run(void *context, uint64_t trips)
{
    const struct simulated *kernel = context;
    static uintptr_t last;
    static double cycles;
    static unsigned runs;
    bool flat = kernel->flat;

    /* A core keeps to one of its speeds for a few runs. */
    update_world();
    runs = (uintptr_t)kernel == last ? runs + 1 : 0;
    if (runs % 4 == 0)
        cycles = cycles_alone(kernel);
    last = (uintptr_t)kernel;

    double work = flat ? 20000 : cycles * slowdown(kernel) * STEPS * (double)trips;
    if (kernel->cold && world.cold_runs++ < 3)
        work *= 1000;
    double ns = (work + CALL_CYCLES + (chance() < 0.5 ? MISSED_EXIT_CYCLES : 0)) / world.ghz;
    ns = ration_ns(kernel, ns);
    spend(ns + (kernel->wide ? waking_loss_ns(ns) : 0));
    if (chance() < ns / INTERRUPT_EVERY_NS)
        spend(duration_ns(10e3));
}

static int move(void *context)
{
    (void)context;
    spend(MOVE_NS);
    world.sibling_until_ns = 0;
    world.wide_used_ns = -INFINITY;
    return (int)(++world.moves % 2);
}

static bool strayed(void *context, const struct kernel *kernel)
{
    (void)context;
    (void)kernel;
    return world.astray;
}

static bool sleep_ns(void *context, double ns)
{
    (void)context;
    world.accounts.now_ns += ns;
    spend(WAKE_NS);
    return world.accounts.now_ns < world.accounts.hurry_at_ns;
}

static double cpu_ns(void *context)
{
    (void)context;
    return world.accounts.cpu_ns;
}

struct accounts *simulator_reset(const struct core *core, int seed)
{
    world = (struct world){
        .core = *core,
        .accounts.hurry_at_ns = INFINITY,
        .tick = {{"simulated", read_counter}, 1000000000, fmax(1, core->counter_step_ns), READ_NS},
        .random = (uint64_t)seed,
        .ghz = 2.9};
    return &world.accounts;
}

struct subject simulator_subject(const char *key, const struct simulated *kernel)
{
    return (struct subject){.key = key,
                            .kernel = {run, (void *)kernel, STEPS},
                            .wide_bytes = kernel->wide ? 64 : 0,
                            .readings.exposure =
                                kernel->throughput ? EXPOSURE_THROUGHPUT : EXPOSURE_LATENCY};
}

void simulator_hold_budget(double ns)
{
    world.held_until_ns = world.accounts.now_ns + ns;
}

void simulator_migrate(double width)
{
    world.core.width = width;
}

void simulator_start(struct sampler *sampler)
{
    *sampler = (struct sampler){.stopwatch = {&world.tick, random_next(&world.random)},
                                .host = {move, strayed, sleep_ns, cpu_ns, NULL},
                                .chain = simulator_subject("", &chain).kernel,
                                .nops = simulator_subject("", &nops).kernel,
                                .window = simulator_subject("", &window).kernel,
                                .dense = simulator_subject("", &dense).kernel,
                                .contention.no_sibling = world.core.no_sibling};
    if (world.core.other_width > 0)
        sampler->other_nops = simulator_subject("", &other_nops).kernel;
    sampler_start(sampler, world.accounts.now_ns / 1e6);
}
