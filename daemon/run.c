#include "daemon/run.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"

const char *const trigger_names[] = {"hardware", "boot",  "manual",   "resume",
                                     "thermal",  "power", "periodic", "retry"};
const char *const outcome_names[] = {"running", "ok",        "partial",
                                     "failed",  "discarded", "interrupted"};

bool plan_only_waits(const struct plan *plan)
{
    GROUPS_EACH(group, plan->groups)
        if (plan->scopes[group] != SCOPE_NOISY)
            return false;
    return plan->groups & GROUPS_PROFILE;
}

double plan_wait_s(const struct plan *plan, double settle_s)
{
    return plan_only_waits(plan) || plan_is_tables(plan)
               ? fmax(BRIEF_WAIT_S, settle_s / __builtin_popcount(plan->groups))
               : BRIEF_WAIT_S;
}

void run_write(struct writer *writer, const struct run *run, size_t extra_fields)
{
    write_map(writer, 9 + extra_fields);
    write_uint_field(writer, "id", run->id);
    write_text_field(writer, "trigger", trigger_names[run->trigger]);
    write_double_field(writer, "started_at", run->started_at);
    write_double_field(writer, "seconds", run->seconds);
    write_text(writer, "groups");
    write_array(writer, (size_t)__builtin_popcount(run->groups));
    GROUPS_EACH(group, run->groups)
        write_text(writer, group_names[group]);
    write_text_field(writer, "thermal_state", thermal_names[run->thermal_state]);
    write_double_field(writer, "celsius", run->celsius);
    write_text_field(writer, "outcome", outcome_names[run->outcome]);
    write_text_field(writer, "message", run->message);
}

void groups_format(unsigned groups, char out[GROUP_LIST_SIZE])
{
    out[0] = '\0';
    GROUPS_EACH(group, groups)
        text_append(out, GROUP_LIST_SIZE, "%s%s", *out ? "," : "", group_names[group]);
}

bool groups_parse(const char *list, unsigned *groups, probed_error *error)
{
    *groups = 0;
    for (;;) {
        size_t length = strcspn(list, ",");
        char name[GROUP_LIST_SIZE];

        text_copy(name, size_min(sizeof name, length + 1), list);
        if (!groups_add(groups, text_trim(name), error))
            return false;
        if (list[length] == '\0')
            return true;
        list += length + 1;
    }
}
