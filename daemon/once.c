#include "daemon/once.h"

#include "daemon/supervisor.h"
#include "lib/base/clock.h"
#include "lib/host/machine.h"
#include "proto/codec.h"
#include "proto/json.h"

struct once {
    struct state state;
    probed_error failure;
};

static void on_report(void *context, struct report *report)
{
    struct once *once = context;
    struct findings findings = {0};
    struct state next = {0};

    if (report->progress == REPORT_EARLY)
        return;
    if (report->progress == REPORT_FAILED)
        error_set(&once->failure, PROBED_ERROR_INTERNAL, "%s: %s", group_names[report->group],
                  report->failure);
    report->measured_at = clock_wall();
    merge_report(&once->state, report, &next, &findings);
    findings_free(&findings);
    table_free(&once->state.table);
    once->state = next;
}

static struct profile *freeze(const struct state *state, probed_error *error)
{
    return profile_build(&state->table, 1, state_is_settled(state), error);
}

static bool print_profile(const struct profile *profile, probed_error *error)
{
    struct writer bytes = {0};
    struct message message = {0};

    codec_write_profile(&bytes, profile);
    bool ok = (!bytes.failed || FAIL_MEMORY(error)) &&
              message_decode(&message, bytes.data, bytes.size, error) &&
              json_print(stdout, &message.root, JSON_INDENTED, error);
    message_free(&message);
    writer_free(&bytes);
    return ok;
}

bool once_run(uv_loop_t *loop, const struct options *options, probed_error *error)
{
    struct once once = {0};
    struct machine machine;

    machine_read(options->sysfs, &machine);
    merge_start(&once.state, options->groups, GROUPS_ALL);
    machine_describe(&machine, &once.state.table);

    struct profile *profile = freeze(&once.state, error);
    GROUPS_EACH(group, options->groups) {
        if (!profile)
            break;
        worker_start(loop, &(struct assignment){.program = options->worker,
                                                .group = group,
                                                .scope = SCOPE_FULL,
                                                .deadline_s = options->deadline_s,
                                                .known = profile,
                                                .on_report = on_report,
                                                .context = &once});
        uv_run(loop, UV_RUN_DEFAULT);
        free(profile);
        profile = freeze(&once.state, error);
    }

    bool ok = profile && print_profile(profile, error) &&
              (!once.failure.code || FAIL(error, once.failure.code, "%s", once.failure.message));
    free(profile);
    table_free(&once.state.table);
    return ok;
}
