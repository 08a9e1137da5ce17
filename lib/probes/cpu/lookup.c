#include "lib/probes/cpu/lookup.h"

#include <stdio.h>
#include <string.h>

#include "lib/probes/cpu/operation.h"

const struct form *isa_find(const char *operation, enum lane lane)
{
    for (const struct form *form = isa.forms; form < isa.forms + isa.form_count; form++)
        if (form->lane == lane && form->width_bytes == WIDTH_SCALAR && isa_has(form->feature) &&
            strcmp(form->operation->name, operation) == 0)
            return form;
    return NULL;
}

const struct form *isa_nop(void)
{
    const struct form *nop = isa_find("nop", LANE_none);

    return nop ? nop : isa_find("add", LANE_i64);
}

const struct form *isa_other_nop(void)
{
    for (const struct form *form = isa_nop() + 1; form < isa.forms + isa.form_count; form++)
        if (form->operation == &op_nop && isa_has(form->feature))
            return form;
    return NULL;
}

const struct form *isa_widest_multiply_add(enum lane lane)
{
    const struct form *widest = NULL;

    for (const struct form *form = isa.forms; form < isa.forms + isa.form_count; form++)
        if (form->lane == lane && form->operation->multiply_add && isa_has(form->feature) &&
            (!widest || form_bytes(form) > form_bytes(widest)))
            widest = form;
    return widest;
}

void form_name(const struct form *form, char name[FORM_NAME_SIZE])
{
    int length = snprintf(name, FORM_NAME_SIZE, "%s%s%s", form->operation->name,
                          form->lane == LANE_none ? "" : ".", lane_types[form->lane].name);

    if (form->width_bytes != WIDTH_SCALAR)
        snprintf(name + length, FORM_NAME_SIZE - (size_t)length, "x%zu", form_lanes(form));
}

bool form_has_shape(const struct form *form, enum shape shape)
{
    return isa_has(form->feature) &&
           form->operation->only != (shape == SHAPE_LATENCY ? ONLY_THROUGHPUT : ONLY_LATENCY);
}
