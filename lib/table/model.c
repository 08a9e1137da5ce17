#include "lib/table/model.h"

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

const char *const demand_names[DEMAND_COUNT] = {
#define RESOURCE(id, name, ...) [RESOURCE_##id] = name,
#include "lib/table/resources.def"
#define DEMAND(id, name) [DEMAND_##id] = name,
#include "lib/table/demands.def"
};

enum { RATES = WIDTH_COUNT * RESOURCE_COUNT };

void model_figure_name(size_t index, char name[MODEL_NAME_SIZE])
{
    if (index < RATES)
        text_format(name, MODEL_NAME_SIZE, "%s.%srthroughput", resource_names[index / WIDTH_COUNT],
                    index % WIDTH_COUNT == WIDTH_WIDE ? "wide_" : "");
    else
        text_copy(name, MODEL_NAME_SIZE, parameter_names[index - RATES]);
}

static uint32_t *find_figure(struct model *model, size_t index)
{
    return index < RATES ? &model->rthroughputs[index % WIDTH_COUNT][index / WIDTH_COUNT]
                         : &model->parameters[index - RATES];
}

uint32_t model_figure(const struct model *model, size_t index)
{
    return *find_figure((struct model *)model, index);
}

void model_set_figure(struct model *model, const char *name, uint32_t thousandths)
{
    char known[MODEL_NAME_SIZE];

    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        model_figure_name(i, known);
        if (text_equal(name, known))
            *find_figure(model, i) = thousandths;
    }
}

enum demand model_find_demand(const char *name)
{
    enum demand demand = 0;

    while (demand < DEMAND_COUNT &&
           !(demand_names[demand] && text_equal(name, demand_names[demand])))
        demand++;
    return demand;
}

bool model_has_weights(const struct model *model, enum demand demand)
{
    for (size_t i = 0; demand_names[demand] && i < MODEL_UNITS; i++)
        if (model->weights[demand][i])
            return true;
    return false;
}

uint64_t model_hash(uint64_t hash, const struct model *model)
{
    char name[MODEL_NAME_SIZE];

    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        model_figure_name(i, name);
        if (model_figure(model, i))
            hash = fnv_u64(fnv_text(hash, name), model_figure(model, i));
    }
    for (enum demand demand = 0; demand < DEMAND_COUNT; demand++) {
        if (!model_has_weights(model, demand))
            continue;
        hash = fnv_text(hash, demand_names[demand]);
        for (size_t i = 0; i < MODEL_UNITS; i++)
            hash = fnv_u64(hash, (uint16_t)model->weights[demand][i]);
    }
    return hash;
}
