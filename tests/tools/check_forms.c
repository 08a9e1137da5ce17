/*
 * Runs every kernel that this CPU can, and checks its result. Needs only libc, so that it can be
 * cross-built and emulated. Prints a line for each kernel:
 *
 *     symbol name shape steps-per-trip instructions-per-step ok|wrong|unusable
 */
#include <stdio.h>
#include <stdlib.h>

#include "lib/probes/cpu/check.h"
#include "lib/probes/cpu/lookup.h"
#include "lib/probes/cpu/operation.h"

static size_t count_lines(const char *text)
{
    size_t count = 1;

    for (; text && *text; text++)
        count += *text == '\n';
    return count;
}

/* The check itself must be able to fail: an add may not pass for a multiply. */
static bool check_tells_operations_apart(struct form_state *state)
{
    struct form impostor = *isa_find("add", LANE_i64);

    impostor.operation = &op_mul;
    return !form_check(&impostor, SHAPE_LATENCY, state) &&
           !form_check(&impostor, SHAPE_THROUGHPUT, state);
}

int main(void)
{
    static const char *const shapes[] = {"latency", "throughput"};
    struct form_state *state = form_states_new(1);
    bool all_right = state && check_tells_operations_apart(state);

    for (const struct form *form = isa.forms; state && form < isa.forms + isa.form_count; form++) {
        char name[FORM_NAME_SIZE] = "-";
        bool usable = isa_has(form->feature);

        if (usable)
            form_name(form, name);
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
            if (usable ? !form_has_shape(form, shape)
                       : shape == SHAPE_LATENCY && form->kernels[0] == form->kernels[1])
                continue;
            bool right = !usable || form_check(form, shape, state);
            printf("%s_%s %s %s %zu %zu %s\n", form->symbol, shapes[shape], name, shapes[shape],
                   form_steps_per_trip(form, shape), count_lines(form->text),
                   !usable ? "unusable"
                   : right ? "ok"
                           : "wrong");
            all_right &= right;
        }
    }
    free(state);
    return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
