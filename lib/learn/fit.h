/*
 * From the times of experiments to a model. Pure, and the same on every architecture.
 *
 * Each resource has a filler: an instruction that needs just that resource. A form is timed among
 * so many fillers that they set the pace. Whatever it adds to their time is its use of the
 * resource, since any of its operations that could go elsewhere have done so.
 */
#pragma once

#include "lib/table/cost.h"

/* The fillers' own times, for one instruction. 0 where there is no filler. */
struct fit_rates {
    double cycles[WIDTH_COUNT][RESOURCE_COUNT];
};

/* How many fillers go with each copy of a form; 0 if it is too quick to be using the resource. */
unsigned fit_filler_count(double filler_cycles, double rthroughput, enum resource resource);

/* A use in cycles, from the time for one copy and its fillers. */
double fit_use(double filler_cycles, unsigned count, double cycles, double rthroughput,
               enum resource resource);

/* The same for issue slots. `slot_cycles` is the model's, which fillers in a loop may not reach. */
double fit_issue_use(double slot_cycles, double filler_cycles, unsigned count, double cycles,
                     double rthroughput);

/* Whether two fillers run at one rate, and so may turn out to be of one resource. */
bool fit_may_be_same(double first_cycles, double second_cycles);

/*
 * Sets the model's resources. `mixed[a][b]` is the time for one instruction when two narrow fillers
 * take turns, for each a < b that may be the same.
 */
void fit_resources(const struct fit_rates *rates, double mixed[RESOURCE_COUNT][RESOURCE_COUNT],
                   struct model *model);

/* Small blocks that each show one trait of a core. Each architecture writes its own. */
enum trial {
    TRIAL_FILLERS,    /* TRIAL_FILLER_COUNT instructions that need only an issue slot */
    TRIAL_COMPARE,    /* those, a compare, and a branch that is not taken */
    TRIAL_ARITHMETIC, /* the same with an instruction that also has a result */
    TRIAL_LOOP,       /* the fillers, and a branch back to them */
    TRIAL_PUSH,       /* the fillers, a push, a load, and a pop */
    TRIAL_PUSH_SYNC,  /* the same, where the load names the stack pointer */
    TRIAL_NO_INDEX,   /* the fillers, and an operation on a register and memory */
    TRIAL_INDEX,
    TRIAL_FETCH, /* 64 bytes in few instructions */

    /* Chains of one step. */
    TRIAL_POINTER_LOAD,
    TRIAL_INDEXED_LOAD,
    TRIAL_SELF_MOVE,
    TRIAL_FORWARD_PART,
    TRIAL_FORWARD_ROUND_TRIP, /* two steps: to a vector register, and back */
    TRIAL_FORWARD_FAILURE,

    /* Chains of a step that may take no time, and of TRIAL_LINK. */
    TRIAL_LINK,
    TRIAL_STACK_SYNC,
    TRIAL_FORWARD_WHOLE,
    TRIAL_FORWARD_PUSH,

    TRIAL_FORWARD_FAILURES, /* one store and one load, with no chain */
    TRIAL_STORE_LINES,      /* two stores, to different lines */
    TRIAL_SAME_LOAD,
    TRIAL_COUNT,
};

/* With a branch they make a prime number, which no core issues in whole cycles. */
enum { TRIAL_FILLER_COUNT = 12 };

/* Sets the issue width and the parameters. A trial that the architecture lacks has 0 cycles. */
void fit_parameters(const double cycles[TRIAL_COUNT], struct model *model);

/* Hysteresis: figures that have hardly moved keep their old values. */
void fit_keep_close(const struct model *old, struct model *model);
