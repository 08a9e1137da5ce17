/*
 * What is known of the core as a whole. It is part of the table's format.
 *
 * A form's use of a resource is the time for which its operations can go nowhere else. A block has
 * demands: those uses, and counts of what else may slow it. They are the inputs of a correction
 * that is fitted to whole loops (lib/predict/correction.h).
 */
#pragma once

#include "lib/isa/instruction.h"

enum resource {
#define RESOURCE(id, ...) RESOURCE_##id,
#include "lib/table/resources.def"
    RESOURCE_COUNT
};

enum parameter {
#define PARAMETER(id, ...) PARAMETER_##id,
#include "lib/table/parameters.def"
    PARAMETER_COUNT
};

enum { MODEL_RESOURCES_MAX = 32, MODEL_PARAMETERS_MAX = 64, MODEL_DEMANDS_MAX = 96 };

/* The first are the uses of the resources. */
enum demand {
    DEMAND_LAST_USE = MODEL_RESOURCES_MAX - 1,
#define DEMAND(id, ...) DEMAND_##id,
#include "lib/table/demands.def"
    DEMAND_COUNT
};

/* Vectors of 512 bits and more may run on other units than narrower ones. */
enum width { WIDTH_NARROW, WIDTH_WIDE, WIDTH_COUNT };

enum { MODEL_UNITS = 32, MODEL_REVISION = RESOURCE_COUNT + PARAMETER_COUNT + DEMAND_COUNT };

/* All in thousandths. A zeroed one has not been learned. */
struct model {
    double measured_at;
    uint32_t rthroughputs[WIDTH_COUNT][MODEL_RESOURCES_MAX]; /* 0 if the core lacks the resource */
    uint32_t parameters[MODEL_PARAMETERS_MAX];
    int16_t weights[MODEL_DEMANDS_MAX][MODEL_UNITS];
};

_Static_assert((int)RESOURCE_COUNT <= MODEL_RESOURCES_MAX &&
                   (int)PARAMETER_COUNT <= MODEL_PARAMETERS_MAX &&
                   (int)DEMAND_COUNT <= MODEL_DEMANDS_MAX &&
                   (int)MODEL_RESOURCES_MAX <= MODEL_UNITS,
               "more rows need a new format");

extern const char *const resource_names[RESOURCE_COUNT];
extern const char *const parameter_names[PARAMETER_COUNT];
extern const char *const demand_names[DEMAND_COUNT]; /* NULL where there is room for a resource */
extern const enum work resource_works[RESOURCE_COUNT];
extern const char *const resource_descriptions[RESOURCE_COUNT];

/* Whole thousandths of a cycle pass through JSON and SQL unchanged. */
enum { COST_SCALE = 1000 };

static inline double model_parameter(const struct model *model, enum parameter parameter)
{
    return (double)model->parameters[parameter] / COST_SCALE;
}

/* Whether it was fitted to loops and passed its check, in any release. */
static inline bool model_is_fitted(const struct model *model)
{
    return model->parameters[PARAMETER_ERROR_BOUND] > 0;
}

/* Whether it also has every row that this release knows. */
static inline bool model_is_current(const struct model *model)
{
    return model_is_fitted(model) && model_parameter(model, PARAMETER_REVISION) >= MODEL_REVISION;
}

/* Every number of a model but its weights, for those who store or compare them. */
enum { MODEL_FIGURES = WIDTH_COUNT * RESOURCE_COUNT + PARAMETER_COUNT, MODEL_NAME_SIZE = 48 };

/* As "alu.rthroughput", "alu.wide_rthroughput" or "fetch". */
void model_figure_name(size_t index, char name[MODEL_NAME_SIZE]);
uint32_t model_figure(const struct model *model, size_t index);

/* Ignores a name that a later release has added. */
void model_set_figure(struct model *model, const char *name, uint32_t thousandths);

/* DEMAND_COUNT for a name that a later release has added. */
enum demand model_find_demand(const char *name);

bool model_has_weights(const struct model *model, enum demand demand);

/* Adds its figures and weights to a hash. One that has not been learned adds nothing. */
uint64_t model_hash(uint64_t hash, const struct model *model);
