/* The `instructions` group, for an architecture that lib/isa does not know. */
#include <stdlib.h>

#include "lib/probes/probe.h"

bool probe_instructions(struct probe *probe, probed_error *error)
{
    struct form_table_info info = *form_table_info(probe->forms);
    struct form_builder builder = {0};

    info.settled = true;
    form_builder_add(
        &builder,
        &(struct form_entry){.name = FORM_ANY,
                             .code = GAP_UNSUPPORTED,
                             .message = "this build generates no instructions for " PROBED_ARCH
                                        "; the cpu group has the common ones"});

    struct form_table *table = form_builder_freeze(&builder, &info, error);
    if (table)
        probe->publish_forms(probe, table);
    form_builder_free(&builder);
    free(table);
    return table != NULL;
}
