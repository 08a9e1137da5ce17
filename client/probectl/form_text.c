#include "client/probectl/form_text.h"

#include "lib/base/text.h"

struct text format_name(const char *name)
{
    struct text text;

    text_clean(text.chars, sizeof text.chars, name, strlen(name));
    return text;
}

struct text format_cost(const struct cost *cost)
{
    return cost ? format("%s%.7g", cost->noisy ? "~" : "", cost_cycles(cost->value)) : format("-");
}

const struct cost *form_load_latency(const struct form_entry *entry)
{
    const struct cost *slowest = NULL;

    for (const struct cost *cost = entry->costs; cost < entry->costs + entry->cost_count; cost++)
        if (cost->kind == COST_PATH && cost->from == PLACE_ADDRESS && cost->to != PLACE_MEMORY &&
            (!slowest || cost->value > slowest->value))
            slowest = cost;
    return slowest;
}

struct text form_notes(const struct form_entry *entry)
{
    const struct cost *simple = form_cost(entry, COST_SIMPLE_LATENCY);
    struct text notes = format("%s", form_is_eliminated(entry) ? "; eliminated" : "");

    if (form_cost(entry, COST_IDIOM_RTHROUGHPUT))
        text_append(notes.chars, sizeof notes.chars, "; same sources break the dependency");
    if (form_depends_on_data(entry))
        text_append(notes.chars, sizeof notes.chars, "; with simple data: %s, %s",
                    format_cost(simple).chars,
                    format_cost(form_cost(entry, COST_SIMPLE_RTHROUGHPUT)).chars);
    return format("%s", *notes.chars ? notes.chars + 2 : "");
}
