#include <math.h>

#include "lib/base/text.h"
#include "lib/learn/columns.h"
#include "lib/learn/plan.h"

/*
 * Of the narrow ones, the first that the chip has is used: an old encoding that overwrites a source
 * would form a chain, so some need a newer one. `beside` takes turns with it, where one instruction
 * cannot fill the resource. `rival` replaces it on a chip that has more units for that form.
 */
static const struct filler_forms {
    const char *narrow[2], *wide, *beside, *rival;
} filler_forms[RESOURCE_COUNT] = {
#define RESOURCE(id, name, description, work, x86, aarch64) {.narrow = x86 aarch64},
#include "lib/table/resources.def"
};

/* A fifth unit would cut the time to 0.8, so anything below this means that there is one. */
static const double RIVAL_TIME = 0.82;

static const struct isa_form *find_usable(const struct catalogue *catalogue, const char *name)
{
    struct form_entry entry;

    if (!name || !form_table_find(catalogue->table, name, &entry) || entry.cost_count == 0)
        return NULL;
    for (size_t i = 0; i < catalogue->count; i++)
        if (text_equal(catalogue->forms[i].name, name))
            return &catalogue->forms[i];
    return NULL;
}

static double table_rthroughput(const struct catalogue *catalogue, const struct isa_form *form)
{
    struct form_entry entry;
    const struct cost *cost = form && form_table_find(catalogue->table, form->name, &entry)
                                  ? form_cost(&entry, COST_RTHROUGHPUT)
                                  : NULL;

    return cost ? cost_cycles(cost->value) : INFINITY;
}

static const struct isa_form *choose_narrow(const struct catalogue *catalogue,
                                            const struct filler_forms *names)
{
    const struct isa_form *first = find_usable(catalogue, names->narrow[0]);
    const struct isa_form *usual = first ? first : find_usable(catalogue, names->narrow[1]);
    const struct isa_form *rival = find_usable(catalogue, names->rival);

    return table_rthroughput(catalogue, rival) < RIVAL_TIME * table_rthroughput(catalogue, usual)
               ? rival
               : usual;
}

size_t plan_fillers(const struct catalogue *catalogue, struct fillers *fillers,
                    struct observation observations[FILLERS_MAX],
                    struct kernel_plan plans[FILLERS_MAX])
{
    size_t count = 0;

    for (enum width width = 0; width < WIDTH_COUNT; width++) {
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
            const struct filler_forms *names = &filler_forms[resource];
            const struct isa_form *form = width == WIDTH_WIDE ? find_usable(catalogue, names->wide)
                                                              : choose_narrow(catalogue, names);
            const struct isa_form *beside = find_usable(catalogue, names->beside);
            struct filler *filler = &fillers->each[width][resource];

            if (!form ||
                !filler_make(filler, (const struct isa_form *[]){form, beside ? beside : form}))
                continue;
            observations[count] = (struct observation){.name = form->name,
                                                       .kind = EXPERIMENT_FILLER,
                                                       .resource = resource,
                                                       .width = width};
            plans[count] = (struct kernel_plan){
                .filler = filler, .key = count + 1, .vector_bytes = form->vector_bytes};
            count++;
        }
    }
    return count;
}
