#include "daemon/callers.h"

static void answer(struct ticket **list, const struct writer *result, const probed_error *error)
{
    while (*list) {
        struct ticket *ticket = *list;

        *list = ticket->next;
        server_answer(ticket, result, error);
    }
}

static void answer_with_run(struct ticket **list, const struct run *run, bool stored)
{
    struct writer result = {0};

    run_write(&result, run, 1);
    write_bool_field(&result, "stored", stored);
    answer(list, &result, NULL);
    writer_free(&result);
}

static void move(struct ticket **from, struct ticket **to)
{
    while (*to)
        to = &(*to)->next;
    *to = *from;
    *from = NULL;
}

unsigned callers_add(struct callers *callers, unsigned groups, struct ticket *ticket)
{
    if (!(groups & GROUP_BIT(GROUP_INSTRUCTIONS))) {
        move(&ticket, &callers->next);
        return groups;
    }
    callers->mixed_groups |= groups & GROUPS_PROFILE;
    move(&ticket, groups & GROUPS_PROFILE ? &callers->mixed : &callers->tables);
    return GROUP_BIT(GROUP_INSTRUCTIONS);
}

void callers_begin_run(struct callers *callers)
{
    move(&callers->next, &callers->current);
}

void callers_end_run(struct callers *callers, const struct run *run, bool stored)
{
    if (run->outcome == OUTCOME_DISCARDED)
        move(&callers->current, &callers->next);
    answer_with_run(&callers->current, run, stored);
}

unsigned callers_end_tables_run(struct callers *callers, const struct run *run, bool stored)
{
    unsigned groups = run->outcome == OUTCOME_OK && callers->mixed ? callers->mixed_groups : 0;

    move(&callers->mixed, groups ? &callers->next : &callers->tables);
    callers->mixed_groups = 0;
    answer_with_run(&callers->tables, run, stored);
    return groups;
}

void callers_refuse(struct callers *callers, const char *why)
{
    probed_error error;

    error_set(&error, PROBED_ERROR_UNAVAILABLE, "%s", why);
    answer(&callers->current, NULL, &error);
    answer(&callers->next, NULL, &error);
    answer(&callers->tables, NULL, &error);
    answer(&callers->mixed, NULL, &error);
}
