/* The matrix group: each unit that the chip has, on each kind of core. */
#include "lib/base/text.h"
#include "lib/probes/matrix/peaks.h"

/* What detection left in the report says which units there are. */
static bool measure_kind(struct measuring_context *measuring, probed_error *error)
{
    struct probe *probe = measuring->probe;

    measuring_begin_live(measuring);
    for (const struct unit *const *unit = matrix_units; *unit; unit++) {
        if (!draft_find(&probe->report, "cpu.%s.generation", (*unit)->name))
            continue;
        probe->progress(probe, (*unit)->title);
        if (!matrix_peaks_measure(measuring, *unit, error))
            return false;
        probe->publish(probe); /* so that a fault in the next unit loses only that unit */
    }
    return true;
}

static void put_absent(struct probe *probe, const char *name, const char *why)
{
    for (size_t rank = 0; rank < probe->topology->kind_count; rank++) {
        char device[DEVICE_SIZE];

        key_name_device(device, "cpu", rank);
        probe_put_gap(probe, GAP_UNSUPPORTED, why, "%s.%s", device, name);
    }
}

bool probe_matrix(struct probe *probe, probed_error *error)
{
    char reasons[MESSAGE_SIZE] = "";
    bool any = false;

    for (const struct unit *const *unit = matrix_units; *unit; unit++) {
        probed_error why;
        unsigned generation = (*unit)->detect(&why);

        any |= generation > 0;
        if (generation > 0) {
            probe_put(probe, (struct estimate){.value = generation}, "cpu.%s.generation",
                      (*unit)->name);
        } else {
            put_absent(probe, (*unit)->name, why.message);
            text_append(reasons, sizeof reasons, "%s%s", *reasons ? "; " : "", why.message);
        }
    }
    if (any)
        return measuring_visit_kinds(probe, measure_kind, error);
    put_absent(probe, "matrix",
               *reasons ? reasons : "no matrix unit is known on this architecture");
    return true;
}
