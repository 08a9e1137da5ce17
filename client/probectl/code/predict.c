/* `probectl predict`: each block's cost, and for people the reasons for it. */
#include <math.h>

#include "client/probectl/code/answer.h"
#include "client/probectl/form_text.h"
#include "lib/base/text.h"
#include "proto/form_answers.h"

enum { BAR_WIDTH = 20 };

static struct text format_instruction(const struct decoder *decoder,
                                      const struct prediction *prediction, const struct step *step)
{
    struct text text = format("%s", step->instruction->form);

    if (decoder->print)
        decoder->print(prediction->analysis.block.bytes + step->instruction->offset,
                       step->instruction, text.chars, sizeof text.chars);
    return text;
}

static struct text format_uses(const struct step *step)
{
    static const char *const loads[] = {[FORWARDING_WHOLE] = "reads a store",
                                        [FORWARDING_MOVED] = "reads a store",
                                        [FORWARDING_PART] = "reads a store",
                                        [FORWARDING_FAILS] = "store forwarding fails"};
    const struct form_entry *entry = &step->entry;
    struct text text = format("%s", entry->cost_count == 0 ? "unknown"
                                    : step->is_idiom       ? "idiom"
                                    : step->forwarding     ? loads[step->forwarding]
                                                           : "");

    for (const struct cost *use = entry->costs; use < entry->costs + entry->cost_count; use++)
        if (use->kind == COST_USE && use->from != RESOURCE_ISSUE && use->value > 0 &&
            !step->is_idiom)
            text_append(text.chars, sizeof text.chars, "%s%s %.2g", *text.chars ? ", " : "",
                        resource_names[use->from], cost_cycles(use->value));
    return text;
}

static bool print_steps(const struct form_table *table, const struct prediction *prediction,
                        probed_error *error)
{
    const struct form_table_info *info = form_table_info(table);
    const struct decoder *decoder = block_decoder(info->arch, error);
    double slot = cost_cycles(info->model.rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE]);
    struct grid grid = {.alignment = "rlrrrl"};

    grid_add_heading(&grid,
                     "chain\tinstruction\tslots\tlatency\trthroughput\tcycles of each resource");
    for (const struct step *step = prediction->analysis.steps;
         step < prediction->analysis.steps + prediction->analysis.step_count; step++) {
        const struct cost *latency = form_cost(&step->entry, COST_LATENCY);
        const struct cost *load = step->loads ? form_load_latency(&step->entry) : NULL;

        grid_add(&grid, step->critical ? format("+%.3g", step->chain_cycles) : format("%s", ""));
        grid_add(&grid, format_instruction(decoder, prediction, step));
        grid_add(&grid, slot > 0 ? format("%.0f", step->issue_cycles / slot) : format("-"));
        grid_add(&grid, format_cost(step->is_idiom ? NULL : load ? load : latency));
        grid_add(&grid, format_cost(form_cost(&step->entry, step->is_idiom ? COST_IDIOM_RTHROUGHPUT
                                                                           : COST_RTHROUGHPUT)));
        grid_add(&grid, format_uses(step));
    }
    return grid_print(&grid, error);
}

static void add_limit(struct grid *grid, const char *name, double cycles, double total)
{
    static const char bar[BAR_WIDTH + 1] = "####################";

    if (cycles <= 0)
        return;
    grid_add(grid, format_name(name));
    grid_add(grid, format("%.2f", cycles));
    grid_add(grid,
             paint(STYLE_CHART, format("%.*s", (int)(BAR_WIDTH * cycles / total + 0.5), bar)));
}

static bool print_limits(const struct prediction *prediction, probed_error *error)
{
    const struct load *loads = prediction->analysis.loads;
    const double *bounds = prediction->bounds;
    struct grid grid = {.alignment = "lrl"};

    grid_add_heading(&grid, "limit\tcycles");
    add_limit(&grid, "dependency chain", bounds[BOUND_DEPENDENCY], prediction->cycles);
    add_limit(&grid, "front end", bounds[BOUND_FRONT_END], prediction->cycles);
    for (size_t i = 0; i < prediction->analysis.load_count; i++)
        add_limit(&grid, loads[i].description, loads[i].cycles, prediction->cycles);
    return grid_print(&grid, error);
}

static bool print_analysis(const struct form_table *table, const struct answer *answer,
                           const struct prediction *prediction, probed_error *error)
{
    const char *unknown;

    answer_print_cost(answer);
    printf(" for each %s, bound by %s\n",
           prediction->analysis.block.is_loop ? "iteration" : "repetition",
           format_name(prediction->limit).chars);
    answer_print_notes(answer);
    for (size_t i = 0; (unknown = predict_next_unknown(prediction, &i));)
        printf("The table has no cost for %s, so the true cost may be higher.\n",
               format_name(unknown).chars);
    putchar('\n');
    if (!print_steps(table, prediction, error))
        return false;
    putchar('\n');
    if (!print_limits(prediction, error))
        return false;
    puts("\nThis assumes:");
    for (size_t i = 0; i < prediction->assumption_count; i++)
        printf("  %s\n", prediction->assumes[i]);
    return true;
}

struct session {
    const struct form_table *table;
    struct source *source;
    struct input input;
    struct input_block block;
    struct grid grid;
    double mispredict; /* below 0 until a loop has needed it */
    bool as_json;
};

static struct answer summarize(struct session *session, const struct prediction *usual)
{
    const struct input_block *block = &session->block;
    struct answer answer = {block,         usual->cycles, usual->error,   usual->noisy,
                            usual->cycles, usual->cycles, usual->advance, 0};
    struct prediction other;
    probed_error ignored;

    for (const struct path_code *path = block->paths + 1; path < block->paths + block->path_count;
         path++) {
        if (!predict(session->table, path->bytes, path->size, &other, NULL))
            continue;
        answer.least = fmin(answer.least, other.cycles);
        answer.most = fmax(answer.most, other.cycles);
        predict_free(&other);
    }
    if (block->branch_count && session->mispredict < 0)
        session->mispredict = answer_take_mispredict(source_profile(session->source, &ignored),
                                                     session->source->kind);
    answer.mispredict = session->mispredict;
    return answer;
}

static struct text format_limit(const struct prediction *prediction)
{
    const char *unknown = predict_next_unknown(prediction, &(size_t){0});

    return unknown ? format("%s; %s is not counted", prediction->limit, unknown)
                   : format("%s", prediction->limit);
}

static bool predict_block(struct session *session, probed_error *error)
{
    struct input_block *block = &session->block;
    struct input *input = &session->input;
    struct prediction prediction;
    struct writer json = {0};
    bool ok = true;

    if (block->failure.code || !predict(session->table, block->paths->bytes, block->paths->size,
                                        &prediction, &block->failure))
        return answer_print_failure(input, block, &block->failure, session->as_json, &session->grid,
                                    error);

    struct answer answer = summarize(session, &prediction);
    if (session->as_json) {
        answer_write_prediction(&prediction, answer_field_count(&answer), &json);
        answer_write_fields(&json, &answer);
        ok = answer_print_json(&json, error);
    } else if (input->has_many_loops) {
        answer_add_row(&session->grid, &answer, format_limit(&prediction).chars);
    } else {
        fputs(input->count - input->failed_count > 1 ? "\n" : "", stdout);
        ok = print_analysis(session->table, &answer, &prediction, error);
    }
    predict_free(&prediction);
    return ok;
}

bool command_predict(struct invocation *invocation, probed_error *error)
{
    struct session session = {.table = source_forms(&invocation->source, error),
                              .source = &invocation->source,
                              .mispredict = -1,
                              .as_json = invocation->flags[FLAG_JSON]};
    const struct decoder *decoder = session.table ? predict_decoder(session.table, error) : NULL;
    bool ok = true;

    if (!decoder || !input_open(&session.input, invocation, decoder->arch, error))
        return false;
    if (!form_table_info(session.table)->settled)
        fputs("probectl: warning: the table is not settled, so predictions may yet change; "
              "--settled waits for that\n",
              stderr);
    session.grid = answer_start_table("bound by");
    while (ok && input_next(&session.input, &session.block))
        ok = predict_block(&session, error);
    if (ok && session.input.has_many_loops && !session.as_json)
        ok = answer_print_table(&session.grid, session.mispredict, error);
    grid_clear(&session.grid);
    return input_close(&session.input, ok, error);
}
