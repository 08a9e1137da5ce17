/*
 * From observations to a model, in four steps. Pure, and the same on every architecture, so that a
 * recording can be replayed anywhere.
 *
 * A form is timed among so many of a resource's fillers that they set the pace. Whatever it adds to
 * their time is its use of the resource, since any of its operations that could go elsewhere have
 * done so. Whole loops then show how the uses add up.
 */
#pragma once

#include "lib/learn/observation.h"
#include "lib/table/form_table.h"

/* The fillers' own times, for one instruction. 0 where there is no filler. */
struct rates {
    double cycles[WIDTH_COUNT][RESOURCE_COUNT];
};

/* From the fillers. False unless all are clean. */
bool learn_rates(const struct observation *fillers, size_t count, const struct form_table *table,
                 struct rates *rates, struct model *model);

/* From the trials and baselines. False unless all are clean. */
bool learn_parameters(const struct observation *trials, size_t count, struct model *model);

/* Hysteresis: takes the fresh rates and parameters, but for those that have hardly moved. */
void learn_update(struct model *model, const struct model *fresh);

/*
 * Gives `fresh` the known value of each rate and parameter that `reading` comes near. Returns
 * whether any still differs.
 */
bool learn_recheck(const struct model *known, const struct model *reading, struct model *fresh);

/* How many fillers go with each copy of a form; 0 if it is too quick to be using the resource. */
unsigned learn_filler_count(double filler_cycles, double rthroughput, enum resource resource);

/*
 * From one form's mixes. Gives the entry its uses in place of any old ones, unless a mix is noisy.
 * `costs` then takes the place of the entry's own.
 */
bool learn_uses(const struct observation *mixes, size_t count, const struct rates *rates,
                const struct model *model, struct form_entry *entry, struct cost costs[COSTS_MAX]);

enum verdict {
    VERDICT_PASSED,
    VERDICT_TOO_FEW, /* loops were clean; the model is as it was */
    VERDICT_FAILED,  /* its check. It has its mean error, and no weights. */
    VERDICT_NO_MEMORY,
};

/*
 * From the loops. Fits the correction to most of them, and checks the result on the rest. `model`
 * starts as the table's, whose weights stay if they still do about as well as new ones.
 */
enum verdict learn_correction(const struct observation *loops, size_t count,
                              const struct form_table *table, struct model *model);
