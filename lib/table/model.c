#include "lib/table/model.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/hash.h"
#include "lib/base/text.h"

const char *const resource_names[] = {
#define RESOURCE(id, name, ...) name,
#include "lib/table/resources.def"
};

const enum work resource_works[] = {
#define RESOURCE(id, name, description, work, ...) work,
#include "lib/table/resources.def"
};

const char *const parameter_names[] = {
#define PARAMETER(id, name, ...) name,
#include "lib/table/parameters.def"
};

const char *const resource_descriptions[] = {
#define RESOURCE(id, name, description, ...) description,
#include "lib/table/resources.def"
};

/* NULL for the resources that there is still room for. */
static const char *const demand_names[DEMAND_COUNT] = {
#define RESOURCE(id, name, ...) [RESOURCE_##id] = name,
#include "lib/table/resources.def"
#define DEMAND(id, name) [DEMAND_##id] = name,
#include "lib/table/demands.def"
};

enum { RATES = WIDTH_COUNT * RESOURCE_COUNT };

static const char LIMIT_PREFIX[] = "limit";
static const char *const rate_suffixes[WIDTH_COUNT] = {".rthroughput", ".wide_rthroughput"};

void model_figure_name(size_t index, char name[MODEL_NAME_SIZE])
{
    size_t weight = index - MODEL_MEASURED_FIGURES;

    if (index < RATES)
        stpcpy(stpcpy(name, resource_names[index / WIDTH_COUNT]), rate_suffixes[index % WIDTH_COUNT]);
    else if (index < MODEL_MEASURED_FIGURES)
        text_copy(name, MODEL_NAME_SIZE, parameter_names[index - RATES]);
    else
        text_format(name, MODEL_NAME_SIZE, "%s%zu.%s", LIMIT_PREFIX, weight % MODEL_LIMITS,
                    demand_names[weight / MODEL_LIMITS] ?: "");
}

static uint32_t *find_measured(struct model *model, size_t index)
{
    return index < RATES ? &model->rthroughputs[index % WIDTH_COUNT][index / WIDTH_COUNT]
                         : &model->parameters[index - RATES];
}

uint32_t model_figure(const struct model *model, size_t index)
{
    size_t weight = index - MODEL_MEASURED_FIGURES;

    if (index < MODEL_MEASURED_FIGURES)
        return *find_measured((struct model *)model, index);
    return demand_names[weight / MODEL_LIMITS]
               ? model->weights[weight / MODEL_LIMITS][weight % MODEL_LIMITS]
               : 0;
}

static void set_weight(struct model *model, const char *name, uint32_t thousandths)
{
    char *dot;
    unsigned long limit = strtoul(name, &dot, 10);

    for (size_t i = 0; limit < MODEL_LIMITS && *dot == '.' && i < DEMAND_COUNT; i++)
        if (demand_names[i] && text_equal(dot + 1, demand_names[i]))
            model->weights[i][limit] = (uint16_t)size_min(thousandths, UINT16_MAX);
}

void model_set_figure(struct model *model, const char *name, uint32_t thousandths)
{
    char known[MODEL_NAME_SIZE];

    if (text_starts(name, LIMIT_PREFIX)) {
        set_weight(model, name + strlen(LIMIT_PREFIX), thousandths);
        return;
    }
    for (size_t i = 0; i < MODEL_MEASURED_FIGURES; i++) {
        model_figure_name(i, known);
        if (text_equal(name, known))
            *find_measured(model, i) = thousandths;
    }
}

uint64_t model_hash(uint64_t hash, const struct model *model)
{
    char name[MODEL_NAME_SIZE];

    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        if (!model_figure(model, i))
            continue;
        model_figure_name(i, name);
        hash = fnv_u64(fnv_text(hash, name), model_figure(model, i));
    }
    return hash;
}
