#include "lib/table/model.h"

#include "lib/base/hash.h"
#include "lib/base/text.h"

const char *const resource_names[] = {
    "issue",          "alu",          "shift",   "complex_add", "multiply",     "vector",
    "float_multiply", "float_add",    "shuffle", "horizontal",  "vector_shift", "vector_multiply",
    "to_general",     "from_general", "mask",    "divide",      "load",         "vector_load",
    "store",          "vector_store"};

const char *const parameter_names[] = {"fetch",
                                       "loop_rounds_up",
                                       "fused_compare",
                                       "fused_arithmetic",
                                       "stack_sync_slots",
                                       "stack_sync_latency",
                                       "index_slots",
                                       "load_latency",
                                       "vector_load_latency",
                                       "pointer_load_latency",
                                       "indexed_load_latency",
                                       "self_move_latency",
                                       "forward_whole_latency",
                                       "forward_push_latency",
                                       "forward_part_latency",
                                       "forward_crossing_latency",
                                       "forward_failure_latency",
                                       "forward_failure_rthroughput",
                                       "store_new_line_rthroughput",
                                       "same_load_rthroughput"};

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

uint64_t model_hash(uint64_t hash, const struct model *model)
{
    char name[MODEL_NAME_SIZE];

    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        model_figure_name(i, name);
        if (model_figure(model, i))
            hash = fnv_u64(fnv_text(hash, name), model_figure(model, i));
    }
    return hash;
}
