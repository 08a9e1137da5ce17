/*
 * A simulated core for the sampler, with a clock and a neighbour that come from a seed. It knows
 * nothing of the sampler's thresholds: it only says how long a kernel takes.
 */
#pragma once

#include "lib/timing/sampler.h"

struct core {
    double width;           /* issue slots */
    double other_width;     /* for no-ops of another length; 0 if there are none */
    double counter_step_ns; /* 0 for a fine one */
    double busy_share;      /* of the time, for which the sibling runs */
    double idle_stretch_ns; /* on average; 0 for a millisecond */
    double steady_until_ns; /* before this the sibling takes exactly half, without a pause */
    double stalled_share;   /* of its busy time, in which it holds the window and takes no slots */
    double throttled_share; /* of its busy time, in which it stalls all but no-ops */
    double clock_step_ns;   /* the clock changes this often on average, or never */
    double waking_ns;       /* for which wide units run at a quarter of their rate after a pause */
    double stray_share;     /* of the time, on a kind of core that is twice as wide */
    double nop_scatter;     /* even with no sibling */
    double least_budget;    /* the demand that a power limit allows after a rest; 0 for no limit */
    double dense_scatter; /* the share of its runs in which the dense kernel has a slower rhythm */
    bool no_sibling;      /* and the system says so */
    bool second_core_idle;
};

struct simulated {
    double cycles;
    double slower_cycles, slower_share; /* a second true speed */
    double demand;                      /* for power at full speed, where the dense kernel's is 1 */
    bool throughput, wide, flat;
    bool cold; /* its first runs after a reset miss the caches, and are far slower */
};

/* What the simulated thread has used, and when the sampler is to be told to stop waiting. */
struct accounts {
    double now_ns, cpu_ns, hurry_at_ns;
};

/* Starts the simulation again. */
struct accounts *simulator_reset(const struct core *core, int seed);

/* A new sampler on the simulated core, as a new process would have. */
void simulator_start(struct sampler *sampler);

struct subject simulator_subject(const char *key, const struct simulated *kernel);

/* Keeps the power budget at its least for so long, whatever the demand. */
void simulator_hold_budget(double ns);

/* Moves the thread to another kind of core, and tells nobody. */
void simulator_migrate(double width);
