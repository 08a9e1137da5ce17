/* Every figure of a group, in tables. */
#include "client/probectl/command.h"
#include "client/probectl/curve.h"
#include "client/probectl/grid.h"
#include "lib/base/text.h"
#include "lib/profile/metric.h"
#include "proto/codec.h"

/* A key belongs to the last topic with a glob that matches it. */
/* clang-format off */
static const struct topic {
    const char *name, *title;
    const char *globs[8];
} topics[] = {
    {"cpu", "CPU", {"cpu*"}},
    {"memory", "Caches and memory", {"mem*", "cpu*.l1d*", "cpu*.l2*", "cpu*.l3*", "cpu*.curve*", "cpu*.core_to_core*", "cpu*.thread_wake*"}},
    {"matrix", "Matrix units", {"cpu*.matrix*", "cpu*_amx", "cpu*_amx.*_*", "cpu*_amx.generation", "cpu*.sme", "cpu*.sme.*_*", "cpu*.sme.generation"}},
    {"gpu", "GPUs", {"gpu*"}},
    {"advice", "Advice", {"advice*"}},
};
/* clang-format on */

static const char *const instruction_columns[] = {".latency", ".rthroughput", ".chains", ".ratio"};

static const struct topic *topic_of(const char *key)
{
    const struct topic *found = NULL;

    for (const struct topic *topic = topics; topic < topics + COUNT(topics); topic++)
        for (size_t i = 0; i < COUNT(topic->globs) && topic->globs[i]; i++)
            if (key_matches(key, topic->globs[i]))
                found = topic;
    return found;
}

/* From cpu.mul.i64.latency and its siblings, cpu.mul.i64. */
static bool instruction_of(const char *key, char stem[KEY_SIZE])
{
    for (size_t i = 0; key_matches(key, "cpu*.*.*.*") && i < COUNT(instruction_columns); i++)
        if (key_swap_ending(stem, key, instruction_columns[i], ""))
            return true;
    return false;
}

static bool print_instructions(const struct profile *profile, probed_error *error)
{
    struct grid grid = {.alignment = "lrrrr"};
    char last[KEY_SIZE] = "";
    char stem[KEY_SIZE];
    size_t index;

    for (size_t i = 0; i < profile_count(profile); i++) {
        if (!instruction_of(profile_key(profile, i), stem) || text_equal(stem, last))
            continue;
        if (!*last)
            grid_add_heading(&grid, "Instruction\tlatency\trthroughput\tchains\tadd=100");
        text_copy(last, sizeof last, stem);
        grid_add(&grid, format("  %s", stem));
        for (size_t column = 0; column < COUNT(instruction_columns); column++)
            grid_add(&grid,
                     profile_find(profile, format("%s%s", stem, instruction_columns[column]).chars,
                                  &index)
                         ? format_record(profile_record(profile, index))
                         : format("-"));
    }
    if (*last)
        grid_add_row(&grid, "");
    return grid_print(&grid, error);
}

static void add_figure(struct grid *grid, probed_record record)
{
    const struct metric *metric = metric_find(record.key);
    bool has_bound = record.error > 0 && record.value > 0;

    grid_add(grid, format("  %s", record.key));
    grid_add(grid, format_record(record));
    grid_add(grid, has_bound ? format("+/- %.1f%%", 100 * record.error / record.value)
                             : (struct text){""});
    grid_add(grid, paint(STYLE_FAINT, format("%s", metric ? metric->description : "")));
}

static bool print_figures(const struct profile *profile, const struct topic *topic,
                          probed_error *error)
{
    struct grid grid = {.alignment = "lrrl"};
    struct grid gaps = {.alignment = "lll"};
    struct profile_gap gap;
    char stem[KEY_SIZE];

    puts(paint(STYLE_HEADING, format("%s", topic->title)).chars);
    for (size_t i = 0; i < profile_count(profile); i++) {
        const char *key = profile_key(profile, i);

        if (topic_of(key) == topic && !instruction_of(key, stem) && !key_matches(key, "*.curve.*"))
            add_figure(&grid, profile_record(profile, i));
    }
    for (size_t i = 0; profile_gap(profile, i, &gap); i++) {
        if (topic_of(gap.prefix) != topic)
            continue;
        grid_add(&gaps, format("  %s", gap.prefix));
        grid_add(&gaps, paint(STYLE_DOUBT, format("%s", gap_names[gap.code])));
        grid_add(&gaps, format("%s", gap.message));
    }
    bool ok = grid_print(&grid, error);
    return grid_print(&gaps, error) && ok;
}

static bool print_topic(const struct profile *profile, const struct topic *topic,
                        probed_error *error)
{
    bool ok = (!text_equal(topic->name, "cpu") || print_instructions(profile, error)) &&
              print_figures(profile, topic, error);
    char device[DEVICE_SIZE];

    for (size_t kind = 0; ok && text_equal(topic->name, "memory") && kind < DEVICES_MAX; kind++) {
        key_name_device(device, "cpu", kind);
        ok = curve_print(profile, device, error);
    }
    return ok;
}

static bool print_json(const struct profile *profile, const struct topic *chosen,
                       probed_error *error)
{
    struct writer result = {0};
    size_t count = 0;

    for (size_t i = 0; i < profile_count(profile); i++)
        count += !chosen || topic_of(profile_key(profile, i)) == chosen;
    write_map(&result, count);
    for (size_t i = 0; i < profile_count(profile); i++) {
        probed_record record = profile_record(profile, i);

        if (chosen && topic_of(record.key) != chosen)
            continue;
        write_text(&result, record.key);
        codec_write_record(&result, &record);
    }
    return command_print_json(&result, error);
}

static const struct topic *find_topic(const char *name, probed_error *error)
{
    for (size_t i = 0; i < COUNT(topics); i++)
        if (text_equal(name, topics[i].name))
            return &topics[i];
    error_set(error, PROBED_ERROR_BAD_PARAMS,
              "no group \"%s\"; there are cpu, memory, matrix, gpu and advice", name);
    return NULL;
}

bool command_show(struct invocation *invocation, probed_error *error)
{
    const struct topic *chosen = NULL;

    if (invocation->word_count > 0 && !(chosen = find_topic(invocation->words[0], error)))
        return false;

    struct profile *profile = source_profile(&invocation->source, error);
    bool json = invocation->flags[FLAG_JSON];
    bool ok = profile && (!json || print_json(profile, chosen, error));
    for (const struct topic *topic = topics; ok && !json && topic < topics + COUNT(topics);
         topic++) {
        if (!chosen && topic != topics)
            putchar('\n');
        if (!chosen || topic == chosen)
            ok = print_topic(profile, topic, error);
    }
    free(profile);
    return ok;
}
