#include "daemon/server/methods.h"

#include <math.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/profile/metric.h"
#include "proto/answers.h"
#include "proto/form_answers.h"
#include "proto/rpc.h"

enum { HISTORY_DEFAULT = 20, HISTORY_MAX = 1000 };

/* Each field that a method looks for is a pass over the map. */
enum { OPTIONS_MAX = 64 };

/* Enough for any experiment, while a runaway script cannot keep the cores busy for good. */
enum { MEASURE_BURST = 100, MEASURE_INTERVAL_S = 60 };

static void write_run_or_nil(struct writer *result, const char *name, const struct run *run)
{
    write_text(result, name);
    if (run->id)
        run_write(result, run, 0);
    else
        write_nil(result);
}

static void write_table_status(const struct coordinator *coordinator, size_t kind,
                               struct writer *result)
{
    const struct runner *runner = &coordinator->runner;
    const struct form_table *table = publisher_table(coordinator->publisher, kind);
    bool measuring = runner->worker && plan_is_tables(&runner->plan) && runner->kind == kind;
    const char *detail = measuring ? strchr(runner->activity, ' ') : NULL; /* after the group */
    /* Once it says so, a client must find the final file, and the database must have had its turn.
     */
    bool published =
        !coordinator->tables_asked && !coordinator->publisher->tables[kind].busy &&
        (!archive_owes_tables(coordinator->archive) || coordinator->archive->failure.code);

    if (!table) {
        write_nil(result);
        return;
    }
    write_map(result, ANSWER_TABLE_FIELDS + 3);
    answer_table_fields(table, published, result);
    write_bool_field(result, "measuring", measuring);
    write_text_field(result, "activity", detail ? detail + 1 : "");
    write_text_field(result, "failure", measuring ? "" : coordinator->table_failures[kind]);
}

static bool call_status(struct methods *methods, struct call *call, probed_error *error)
{
    const struct coordinator *coordinator = methods->coordinator;
    struct writer *result = call->result;

    if (!answer_expect_no_params("status", call->params, error))
        return false;
    write_map(result, ANSWER_SUMMARY_FIELDS + 8);
    answer_summary_fields(coordinator->publisher->profile, result);
    write_text_field(result, "version", PROBED_VERSION);
    write_bool_field(result, "measuring", coordinator_is_measuring(coordinator));
    write_text_field(result, "activity",
                     coordinator->runner.run.id ? coordinator->runner.activity : "");
    write_text(result, "thermal");
    write_map(result, 2);
    write_text_field(result, "state", thermal_names[coordinator->thermal.state]);
    write_double_field(result, "celsius", coordinator->thermal.celsius);
    write_run_or_nil(result, "last_run", &coordinator->last_run);
    write_text(result, "storage");
    write_map(result, 2);
    write_bool_field(result, "ok", !coordinator->archive->failure.code);
    write_text_field(result, "message", coordinator->archive->failure.message);
    write_text(result, "instructions");
    write_table_status(coordinator, 0, result);
    write_text(result, "kinds");
    write_map(result, coordinator->kinds.count);
    for (size_t kind = 0; kind < coordinator->kinds.count; kind++) {
        write_text(result, coordinator->publisher->tables[kind].kind);
        write_table_status(coordinator, kind, result);
    }
    return true;
}

static const struct form_table *served_table(struct methods *methods, const struct call *call,
                                             probed_error *error)
{
    struct publisher *publisher = methods->coordinator->publisher;
    const struct form_table *tables[KINDS_MAX];
    size_t count = 0;

    while (count < KINDS_MAX && (tables[count] = publisher_table(publisher, count)))
        count++;
    if (count > 0)
        return answer_choose_table(tables, count, call->params, error);
    error_set(error, PROBED_ERROR_UNAVAILABLE, "instructions is turned off by --probes");
    return NULL;
}

static bool call_instructions(struct methods *methods, struct call *call, probed_error *error)
{
    const struct form_table *table = served_table(methods, call, error);

    return table && answer_instructions(table, call->params, call->result, error);
}

static bool call_predict(struct methods *methods, struct call *call, probed_error *error)
{
    const struct form_table *table = served_table(methods, call, error);

    return table && answer_predict(table, call->params, call->result, error);
}

static void on_history(void *ticket, const struct writer *result, const probed_error *error)
{
    server_answer(ticket, result, error);
}

static bool call_history(struct methods *methods, struct call *call, probed_error *error)
{
    const msgpack_object *options = value_item(call->params, 0);
    const msgpack_object *key_value = value_field(options, "key");
    const msgpack_object *limit_value = value_field(options, "limit");
    uint64_t limit = HISTORY_DEFAULT;
    char key[KEY_SIZE] = "";
    size_t index;

    if (value_count(call->params) > 1 || (options && !value_is(options, MSGPACK_OBJECT_MAP) &&
                                          !value_is(options, MSGPACK_OBJECT_NIL)))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "history takes one map: {key, limit}");
    if (limit_value && (!value_uint(limit_value, &limit) || limit == 0))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "limit is a whole number from 1");
    if (limit > HISTORY_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT,
                    "history gives at most %d runs; the database's views have them all",
                    HISTORY_MAX);
    if (key_value && (!value_text(key_value, key, sizeof key) || !*key || key_is_glob(key)))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "history takes one exact key");

    /* A key that is absent for a reason may still have a past. */
    if (key_value && !profile_find(methods->coordinator->publisher->profile, key, &index)) {
        profile_explain(methods->coordinator->publisher->profile, key, error);
        if (error->code == PROBED_ERROR_UNKNOWN_KEY || !metric_find(key))
            return false;
    }
    struct ticket *ticket = server_defer(call, error);
    if (ticket)
        archive_history(methods->coordinator->archive, call->peer->uid, key, (unsigned)limit,
                        on_history, ticket);
    return ticket != NULL;
}

/* A leaky bucket, kept as the time at which it will be empty. */
static bool allow_run(struct methods *methods, probed_error *error)
{
    double now_s = clock_monotonic();
    double empty_s = fmax(methods->manual_runs_forgotten_s, now_s) + MEASURE_INTERVAL_S;
    double wait_s = empty_s - now_s - MEASURE_BURST * MEASURE_INTERVAL_S;

    if (wait_s > 0)
        return FAIL(error, PROBED_ERROR_LIMIT,
                    "after %d runs on request, there is one every %d s; try again in %.0f s",
                    MEASURE_BURST, MEASURE_INTERVAL_S, ceil(wait_s));
    methods->manual_runs_forgotten_s = empty_s;
    return true;
}

static bool call_measure(struct methods *methods, struct call *call, probed_error *error)
{
    const struct options *options = methods->coordinator->options;
    unsigned enabled = options_all_groups(options);
    unsigned groups = 0;

    if (call->peer->uid != 0 && call->peer->uid != geteuid() && !call->peer->in_our_group)
        return FAIL(error, PROBED_ERROR_DENIED,
                    "only root, the daemon's user and its group may start a measurement");
    for (size_t i = 0; i < value_count(call->params); i++) {
        char name[GROUP_LIST_SIZE];

        if (!value_text(value_item(call->params, i), name, sizeof name))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "measure takes group names, one per param");
        if (!groups_add(&groups, name, error))
            return false;
        if (groups & ~enabled)
            return FAIL(error, PROBED_ERROR_UNAVAILABLE, "%s is turned off by --probes", name);
    }
    if (methods->coordinator->scheduler.critical)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "the chip is critically hot; let it cool first");

    /* The table takes longer than the rest, so it is measured only for those who name it. */
    if (!groups)
        groups = options->groups ? options->groups : enabled;

    /* Callers who wait together share a run, which counts once. */
    bool shares = methods->coordinator->callers.next && !(groups & GROUP_BIT(GROUP_INSTRUCTIONS));
    struct ticket *ticket = shares || allow_run(methods, error) ? server_defer(call, error) : NULL;
    if (ticket)
        coordinator_measure(methods->coordinator, groups, ticket);
    return ticket != NULL;
}

static void write_publication(const struct methods *methods, struct writer *writer)
{
    struct profile_summary summary = profile_summary(methods->coordinator->publisher->profile);

    write_map(writer, 2);
    write_uint_field(writer, "generation", summary.generation);
    write_hash_field(writer, "fingerprint", summary.fingerprint);
}

static bool call_subscribe(struct methods *methods, struct call *call, probed_error *error)
{
    if (!answer_expect_no_params("subscribe", call->params, error))
        return false;
    server_subscribe(call);
    write_publication(methods, call->result);
    return true;
}

void methods_announce(struct methods *methods)
{
    uint64_t generation = methods->coordinator->publisher->generation;
    struct writer notification = {0};

    if (methods->announced_generation == generation)
        return;
    methods->announced_generation = generation;
    rpc_begin_notification(&notification, "changed");
    write_array(&notification, 1);
    write_publication(methods, &notification);
    server_notify(methods->server, &notification);
}

/* Each has one of the two functions. The most frequent comes first. */
static const struct {
    const char *name;
    answer_fn *from_profile;
    bool (*from_daemon)(struct methods *methods, struct call *call, probed_error *error);
} method_table[] = {
    {"get", answer_get, NULL},           {"status", NULL, call_status},
    {"profile", answer_profile, NULL},   {"roofline", answer_roofline, NULL},
    {"history", NULL, call_history},     {"measure", NULL, call_measure},
    {"subscribe", NULL, call_subscribe}, {"instructions", NULL, call_instructions},
    {"predict", NULL, call_predict},
};

bool methods_call(void *context, struct call *call, probed_error *error)
{
    struct methods *methods = context;
    char names[128] = "";
    char name[64];
    const msgpack_object *first = value_item(call->params, 0);

    if (value_is(first, MSGPACK_OBJECT_MAP) && value_count(first) > OPTIONS_MAX)
        return FAIL(error, PROBED_ERROR_LIMIT, "a map of options has at most %d fields",
                    OPTIONS_MAX);
    for (size_t i = 0; i < COUNT(method_table); i++)
        if (value_equals(call->method, method_table[i].name))
            return method_table[i].from_profile
                       ? method_table[i].from_profile(methods->coordinator->publisher->profile,
                                                      call->params, call->result, error)
                       : method_table[i].from_daemon(methods, call, error);

    for (size_t i = 0; i < COUNT(method_table); i++)
        text_append(names, sizeof names, "%s%s", i ? ", " : "", method_table[i].name);
    value_text(call->method, name, sizeof name);
    return FAIL(error, PROBED_ERROR_UNKNOWN_METHOD, "no method \"%s\"; there are %s", name, names);
}
