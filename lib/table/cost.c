#include "lib/table/cost.h"

#include "lib/base/text.h"

const char *const cost_names[] = {
    "rthroughput",        "latency",        "path", "idiom_rthroughput",
    "simple_rthroughput", "simple_latency", "use"};

void cost_label(const struct cost *cost, char label[COST_LABEL_SIZE])
{
    if (cost->kind == COST_PATH)
        text_format(label, COST_LABEL_SIZE, "%s to %s", place_names[cost->from],
                    place_names[cost->to]);
    else if (cost->kind == COST_USE)
        text_format(label, COST_LABEL_SIZE, "use of %s", resource_names[cost->from]);
    else
        text_copy(label, COST_LABEL_SIZE, cost_names[cost->kind]);
}

struct cost_words cost_spell(const struct cost *cost)
{
    return (struct cost_words){cost_names[cost->kind],
                               (cost->kind == COST_USE ? resource_names : place_names)[cost->from],
                               place_names[cost->to]};
}

bool cost_parse(const char *kind, const char *from, const char *to, struct cost *cost)
{
    int kind_index = text_index(kind, cost_names, COST_KIND_COUNT);
    int from_index = kind_index == COST_USE ? text_index(from, resource_names, RESOURCE_COUNT)
                                            : text_index(from, place_names, PLACE_COUNT);
    int to_index = text_index(to, place_names, PLACE_COUNT);

    cost->kind = (uint8_t)kind_index;
    cost->from = (uint8_t)from_index;
    cost->to = (uint8_t)to_index;
    return kind_index >= 0 && from_index >= 0 && to_index >= 0;
}
