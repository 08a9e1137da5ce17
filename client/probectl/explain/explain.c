/* `probectl explain`: samples a command, and says what limits each of its hot loops. */
#include <stdlib.h>

#include "client/probectl/command.h"
#include "client/probectl/explain/inspect.h"
#include "client/probectl/explain/launch.h"
#include "client/probectl/explain/summary.h"

/* A sample costs up to 20 µs in a virtual machine. The period is in step with no round one. */
enum { PERIOD_NS = 997000, DRAIN_MS = 5 };

static bool sample(struct launch *launch, struct perf *timer, struct hot_loops *hot,
                   probed_error *error)
{
    struct inspector inspector = {0};
    bool ok = true;

    for (bool ended = false; !ended;) {
        ended = launch_wait(launch, DRAIN_MS);
        ok = ok && perf_drain(timer, hot_loops_take, hot, error);
        if (ok && !ended)
            inspect_step(&inspector, hot, PERIOD_NS);
    }
    inspect_stop(&inspector);
    return ok && (!hot->out_of_memory || FAIL_MEMORY(error));
}

/* A table alone gives predictions, but few causes. */
static bool read_chip(struct source *source, struct chip_costs *chip, probed_error *error)
{
    if (source->saved && !source->profile)
        return true;

    struct profile *profile = source_profile(source, error);
    if (!profile)
        return false;
    chip_costs_read(chip, profile, source->kind ? source->kind : "cpu");
    free(profile);
    return true;
}

bool command_explain(struct invocation *invocation, probed_error *error)
{
    struct chip_costs chip = {0};
    struct summary summary = {.table = source_forms(&invocation->source, error),
                              .chip = &chip,
                              .period_ns = PERIOD_NS,
                              .as_json = invocation->flags[FLAG_JSON]};
    const struct decoder *decoder = summary.table ? predict_decoder(summary.table, error) : NULL;
    struct hot_loops hot = {0};
    struct launch launch = {0};

    if (decoder && strcmp(decoder->arch, PROBED_ARCH) != 0)
        return FAIL(error, PROBED_ERROR_DAMAGED,
                    "the table is for %s, and this machine is " PROBED_ARCH, decoder->arch);
    if (!decoder || !read_chip(&invocation->source, &chip, error) ||
        !launch_prepare(&launch, invocation->words, invocation->word_count, summary.as_json, error))
        return false;

    struct perf *timer = perf_open_timer(launch.pid, PERIOD_NS, error);
    if (!timer) {
        launch_cancel(&launch);
        return false;
    }

    bool ok =
        launch_release(&launch, *invocation->words, error) && sample(&launch, timer, &hot, error);
    summary.cpu_ns = perf_cpu_ns(timer);
    perf_close(timer);
    ok = ok && summary_print(&summary, &hot, error);
    invocation->exit_status = launch.exit_status;
    hot_loops_free(&hot);
    return ok;
}
