#include "client/probectl/command.h"
#include "client/probectl/grid.h"
#include "client/probectl/trend.h"
#include "lib/base/text.h"
#include "proto/json.h"

static void add_run_cells(struct grid *grid, const msgpack_object *run)
{
    grid_add(grid, format_number(value_number(value_field(run, "id"))));
    grid_add(grid, format_local_time(value_number(value_field(run, "started_at"))));
    grid_add(grid, format_field(run, "trigger"));
    grid_add(grid, format_thermal(value_field(run, "thermal_state"), value_field(run, "celsius")));
}

static struct text format_groups(const msgpack_object *groups)
{
    struct text list = {""};
    char name[16];

    for (size_t i = 0; value_text(value_item(groups, i), name, sizeof name); i++)
        text_append(list.chars, sizeof list.chars, "%s%s", i ? "," : "", name);
    return list;
}

static bool print_runs(const msgpack_object *runs, probed_error *error)
{
    struct grid grid = {.alignment = "rllllrl"};

    grid_add_heading(&grid, "run\tstarted\ttrigger\tthermal\tgroups\ttook\toutcome");
    for (size_t i = 0; i < value_count(runs); i++) {
        const msgpack_object *run = value_item(runs, i);
        struct text message = format_field(run, "message");

        add_run_cells(&grid, run);
        grid_add(&grid, format_groups(value_field(run, "groups")));
        grid_add(&grid, format("%.1f s", value_number(value_field(run, "seconds"))));
        grid_add(&grid, format("%s%s%s", format_field(run, "outcome").chars,
                               *message.chars ? ": " : "", message.chars));
    }
    return grid_print(&grid, error);
}

static bool print_readings(const msgpack_object *runs, probed_error *error)
{
    struct grid grid = {.alignment = "rlllrll"};

    grid_add_heading(&grid,
                     format("run\tstarted\ttrigger\tthermal\t%s",
                            format_field(value_field(value_item(runs, 0), "record"), "unit").chars)
                         .chars);
    for (size_t i = 0; i < value_count(runs); i++) {
        const msgpack_object *record = value_field(value_item(runs, i), "record");

        add_run_cells(&grid, value_item(runs, i));
        grid_add(&grid, format_number(value_number(value_field(record, "value"))));
        grid_add(&grid,
                 format("+/- %s", format_number(value_number(value_field(record, "error"))).chars));
        grid_add(&grid, format("%s", value_true(value_field(record, "noisy")) ? "noisy" : ""));
    }
    return grid_print(&grid, error);
}

bool command_history(struct invocation *invocation, probed_error *error)
{
    const char *key = invocation->word_count ? invocation->words[0] : NULL;
    struct writer params = {0};
    double limit = 0;

    if (!arguments_number("limit", invocation->flags[FLAG_LIMIT], 1, 1000, &limit, error))
        return false;
    write_array(&params, 1);
    write_map(&params, (key != NULL) + (limit > 0));
    if (key)
        write_text_field(&params, "key", key);
    if (limit > 0)
        write_double_field(&params, "limit", limit);

    const msgpack_object *runs =
        source_call(&invocation->source, "history", &params, SOURCE_TIMEOUT_S, error);
    if (!runs)
        return false;
    if (invocation->flags[FLAG_JSON])
        return json_print(stdout, runs, JSON_INDENTED, error);
    if (value_count(runs) == 0)
        return puts(key ? "No stored run has a plausible figure for it."
                        : "No run is stored yet.") >= 0;
    return key ? print_readings(runs, error) && trend_print(runs, error) : print_runs(runs, error);
}
