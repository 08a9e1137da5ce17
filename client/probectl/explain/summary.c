#include "client/probectl/explain/summary.h"

#include <math.h>
#include <stdlib.h>

#include "client/probectl/code/answer.h"
#include "client/probectl/form_text.h"

/* Less is chance, in a run of a few seconds. */
static const double SHARE_LEAST = 0.005;
enum { SAMPLES_FEWEST = 3, LOOPS_MAX = 200, TEXT_LOOPS_MAX = 20 };

struct entry {
    const struct hot_loop *loop;
    double share;
    struct location location;
    const struct prediction *prediction; /* may be NULL */
    const struct loop_facts *facts;
    struct diagnosis diagnosis;
};

/* Time in the kernel is not sampled, but it counts. */
static double share_of(const struct summary *summary, const struct hot_loops *hot, size_t samples)
{
    return (double)samples /
           fmax((double)hot->sample_count, (double)summary->cpu_ns / (double)summary->period_ns);
}

static bool print_json(const struct entry *entry, probed_error *error)
{
    const struct prediction *prediction = entry->prediction;
    const struct diagnosis *diagnosis = &entry->diagnosis;
    struct writer json = {0};

    write_map(&json, location_field_count(&entry->location) + 5 + (prediction ? 4 : 0) +
                         (diagnosis->measured > 0) + (diagnosis->working_set > 0) +
                         (diagnosis->cause == CAUSE_MEMORY) + (entry->facts->mispredictions > 0));
    write_location(&json, &entry->location);
    write_text_field(&json, "file", format_name(entry->loop->function->binary->path).chars);
    write_double_field(&json, "share", entry->share);
    write_uint_field(&json, "samples", entry->loop->sample_count);
    if (prediction) {
        write_double_field(&json, "cycles", prediction->cycles);
        write_double_field(&json, "error", prediction->error);
        write_text_field(&json, "bound", bound_names[prediction->bound]);
        write_text_field(&json, "limit", prediction->limit);
    }
    write_text_field(&json, "cause", cause_names[diagnosis->cause]);
    write_text_field(&json, "evidence", diagnosis->evidence);
    if (diagnosis->measured > 0)
        write_double_field(&json, "measured", diagnosis->measured);
    if (diagnosis->working_set > 0)
        write_uint_field(&json, "working_set", (uint64_t)diagnosis->working_set);
    if (diagnosis->cause == CAUSE_MEMORY)
        write_text_field(&json, "level", level_names[diagnosis->level]);
    if (entry->facts->mispredictions > 0)
        write_double_field(&json, "mispredictions", entry->facts->mispredictions);
    return answer_print_json(&json, error);
}

static struct text format_binary(const struct binary *binary)
{
    const char *slash = strrchr(binary->path, '/');

    return format_name(slash ? slash + 1 : binary->path);
}

static void print_text(const struct entry *entry)
{
    const struct location *location = &entry->location;

    printf("\n%5.1f%%  %s (%s%s%s): %s", 100 * entry->share, format_function(location).chars,
           *location->source ? "" : format_binary(entry->loop->function->binary).chars,
           *location->source ? "" : " at ", format_source(location).chars,
           paint(STYLE_HEADING, format("%s", cause_names[entry->diagnosis.cause])).chars);
    if (entry->prediction)
        printf(", predicted at %.1f cycles", entry->prediction->cycles);
    printf("\n        %s\n", entry->diagnosis.evidence);
}

static bool print_loop(const struct summary *summary, struct hot_loop *loop, double share,
                       probed_error *error)
{
    const struct hot_function *function = loop->function;
    const struct flow_graph *graph = &function->analysed.graph;
    struct prediction prediction;
    struct loop_facts facts;
    struct path_code code;
    struct loop_path path;
    probed_error failure;
    struct entry entry = {.loop = loop, .share = share, .facts = &facts};

    if (loop_path_choose(graph, loop->loop, PATH_USUAL, function->weights, &path, &failure) &&
        loop_path_write(graph, &path, code.bytes, &code.size, &failure) &&
        predict(summary->table, code.bytes, code.size, &prediction, &failure))
        entry.prediction = &prediction;
    loop_locate(&function->binary->program, &function->analysed, loop->loop, &entry.location);

    bool ok = facts_gather(loop, &path, entry.prediction, summary->period_ns, &facts, error);
    if (!entry.prediction)
        facts.limit = failure.message;
    if (ok)
        cause_diagnose(summary->chip, &facts, &entry.diagnosis);
    if (ok && !summary->as_json)
        print_text(&entry);
    ok = ok && (!summary->as_json || print_json(&entry, error));
    if (entry.prediction)
        predict_free(&prediction);
    return ok;
}

/* Hottest first. */
static size_t choose_loops(const struct summary *summary, struct hot_loops *hot,
                           struct hot_loop *chosen[LOOPS_MAX])
{
    size_t count = 0;

    for (struct hot_loop *loop = hot->loops; loop && count < LOOPS_MAX; loop = loop->next) {
        if (loop->sample_count < SAMPLES_FEWEST ||
            share_of(summary, hot, loop->sample_count) < SHARE_LEAST)
            continue;

        size_t at = count++;
        for (; at > 0 && chosen[at - 1]->sample_count < loop->sample_count; at--)
            chosen[at] = chosen[at - 1];
        chosen[at] = loop;
    }
    return summary->as_json ? count : size_min(count, TEXT_LOOPS_MAX);
}

static void demangle(struct hot_loop *const *loops, size_t count)
{
    struct symbol *symbols[LOOPS_MAX] = {0};
    size_t symbol_count = 0;

    for (size_t i = 0; i < count; i++) {
        struct program *program = &loops[i]->function->binary->program;
        const struct symbol *symbol = loops[i]->function->analysed.function.symbol;
        bool is_new = symbol;

        for (size_t k = 0; k < symbol_count; k++)
            is_new &= symbols[k] != symbol;
        if (is_new)
            symbols[symbol_count++] = &program->symbols[symbol - program->symbols];
    }
    symbols_demangle(symbols, symbol_count);
}

static struct text format_cpu_time(const struct summary *summary)
{
    double seconds = (double)summary->cpu_ns / 1e9;

    return seconds < 10 ? format("%.2g s", seconds) : format_duration(seconds);
}

static void print_rest(const struct summary *summary, const struct hot_loops *hot, size_t listed)
{
    size_t straight = 0;
    size_t looping = 0;

    for (const struct hot_function *function = hot->functions; function; function = function->next)
        straight += function->straight_count;
    for (const struct hot_loop *loop = hot->loops; loop; loop = loop->next)
        looping += loop->sample_count;
    printf("\nOf %s of CPU time, %.0f%% was in these loops, %.0f%% in others, %.0f%% in no loop "
           "and %.0f%% in the kernel.\n",
           format_cpu_time(summary).chars, 100 * share_of(summary, hot, listed),
           100 * share_of(summary, hot, looping - listed), 100 * share_of(summary, hot, straight),
           100 - 100 * share_of(summary, hot, hot->sample_count));
}

static void warn_of_unread(const struct summary *summary, const struct hot_loops *hot)
{
    fflush(stdout);
    for (const struct binary *binary = hot->mappings.binaries; binary; binary = binary->next)
        if (binary->failure.code && binary->sample_count >= SAMPLES_FEWEST &&
            share_of(summary, hot, binary->sample_count) >= SHARE_LEAST)
            fprintf(
                stderr,
                "probectl: note: %.0f%% of the time was in %s, whose loops cannot be found: %s\n",
                100 * share_of(summary, hot, binary->sample_count), format_name(binary->path).chars,
                binary->failure.message);
}

bool summary_print(const struct summary *summary, struct hot_loops *hot, probed_error *error)
{
    struct hot_loop *loops[LOOPS_MAX];
    size_t count = choose_loops(summary, hot, loops);
    size_t listed = 0;

    demangle(loops, count);
    for (size_t i = 0; i < count; i++) {
        if (!print_loop(summary, loops[i], share_of(summary, hot, loops[i]->sample_count), error))
            return false;
        listed += loops[i]->sample_count;
    }
    if (count == 0)
        fprintf(stderr, "probectl: no loop was hot in the command's %s of CPU time\n",
                format_cpu_time(summary).chars);
    else if (!summary->as_json)
        print_rest(summary, hot, listed);
    warn_of_unread(summary, hot);
    return true;
}
