#include "lib/learn/fit.h"

#include <math.h>

/*
 * Operations that can use a wider set of units need room beside the fillers. Where the resource is
 * two thirds of that set, the fillers must take three times as long as the form.
 */
static const double FILLER_TIME_FACTOR = 3, ISSUE_TIME_FACTOR = 2;
enum { FILLERS_FEWEST = 6, FILLERS_MOST = 192 };

/* For a slower form, the noise in so many fillers would exceed its use of most resources. */
static const double SLOW_CYCLES = 16;

/* Real schedulers sometimes choose a busy unit, so counts err upwards more than downwards. */
static const double ROUNDS_UP_FROM = 0.6;

static const double SAME_RATE = 0.1, NEAR_WHOLE = 0.045, UNCHANGED = 0.04;

/* A branch also costs the front end something, but only a fused pair can take under two slots. */
static const double UNFUSED_SLOTS = 1.85;

/* Two sets of n units that differ in one unit are faster in turn by 1/n. */
static const double SAME_UNITS = 0.9;

/* To the nearest half, or to 1/n, if it is that near. */
static double tidy(double cycles)
{
    double whole = cycles >= 0.75 ? round(2 * cycles) / 2 : 1 / round(1 / cycles);

    return fabs(cycles - whole) <= NEAR_WHOLE * whole ? whole : cycles;
}

unsigned fit_filler_count(double filler_cycles, double rthroughput, enum resource resource)
{
    bool always = resource == RESOURCE_ISSUE;
    double count = (always ? ISSUE_TIME_FACTOR : FILLER_TIME_FACTOR) * rthroughput / filler_cycles;

    if (filler_cycles == 0 ||
        (!always && (rthroughput < filler_cycles * (1 - 2 * SAME_RATE) ||
                     (rthroughput > SLOW_CYCLES && resource != RESOURCE_DIVIDE))))
        return 0;

    /* Even, since a filler may be two instructions in turn. */
    return 2 * (unsigned)ceil(fmin(FILLERS_MOST, fmax(FILLERS_FEWEST, count)) / 2 - 0.01);
}

double fit_use(double filler_cycles, unsigned count, double cycles, double rthroughput,
               enum resource resource)
{
    double operations = cycles / filler_cycles - count;
    double whole = fmax(0, floor(operations + 1 - ROUNDS_UP_FROM));

    /* A divider is held for as long as each operation needs. */
    if (resource == RESOURCE_DIVIDE && operations >= 1 - ROUNDS_UP_FROM)
        return rthroughput;
    return fmin(whole * tidy(filler_cycles), rthroughput);
}

double fit_issue_use(double slot_cycles, double filler_cycles, unsigned count, double cycles,
                     double rthroughput)
{
    /* A front end that holds back the fillers loses from nothing to twice as much on other code. */
    double slowest_slot = slot_cycles + 2 * fmax(0, filler_cycles - slot_cycles);
    double slots = floor(cycles / slowest_slot - count + 1 - ROUNDS_UP_FROM);
    double most = floor(rthroughput / slot_cycles * (1 + NEAR_WHOLE));

    return fmin(fmax(1, fmin(slots, most)) * slot_cycles, rthroughput);
}

bool fit_may_be_same(double first_cycles, double second_cycles)
{
    return first_cycles > 0 && fabs(first_cycles - second_cycles) <= SAME_RATE * first_cycles;
}

/* Of the narrow fillers. */
static bool are_same(const struct fit_rates *rates, double mixed[RESOURCE_COUNT][RESOURCE_COUNT],
                     enum resource first, enum resource second)
{
    const double *narrow = rates->cycles[WIDTH_NARROW];
    const double *wide = rates->cycles[WIDTH_WIDE];

    return fit_may_be_same(narrow[first], narrow[second]) &&
           (first == RESOURCE_ISSUE || mixed[first][second] >= SAME_UNITS * narrow[first]) &&
           (wide[second] == 0 || fit_may_be_same(wide[first], wide[second]));
}

void fit_resources(const struct fit_rates *rates, double mixed[RESOURCE_COUNT][RESOURCE_COUNT],
                   struct model *model)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        bool is_new = true;

        for (enum resource earlier = 0; earlier < resource; earlier++)
            is_new &= !are_same(rates, mixed, earlier, resource);
        for (enum width width = 0; width < WIDTH_COUNT; width++) {
            double cycles = rates->cycles[width][resource];

            model->rthroughputs[width][resource] =
                is_new && cycles > 0 ? cost_thousandths(tidy(cycles)) : 0;
        }
    }
}

/* The issue slots by which one trial exceeds another. */
static double extra_slots(const double *cycles, enum trial more, enum trial fewer)
{
    double slot = cycles[TRIAL_FILLERS] / TRIAL_FILLER_COUNT;

    return cycles[more] > 0 && cycles[fewer] > 0 && slot > 0
               ? fmax(0, (cycles[more] - cycles[fewer]) / slot)
               : 0;
}

static bool fuses(const double *cycles, enum trial with_branch)
{
    return cycles[with_branch] > 0 &&
           extra_slots(cycles, with_branch, TRIAL_FILLERS) < UNFUSED_SLOTS;
}

static double linked_cycles(const double *cycles, enum trial trial)
{
    return cycles[trial] > 0 ? round(cycles[trial] - cycles[TRIAL_LINK]) : 0;
}

static bool loop_rounds_up(const double *cycles)
{
    double exact = cycles[TRIAL_FILLERS] / TRIAL_FILLER_COUNT * (TRIAL_FILLER_COUNT + 1);

    return cycles[TRIAL_LOOP] > (exact + ceil(exact)) / 2;
}

void fit_parameters(const double cycles[TRIAL_COUNT], struct model *model)
{
    const double values[PARAMETER_COUNT] = {
        [PARAMETER_FETCH] = cycles[TRIAL_FETCH],
        [PARAMETER_LOOP_ROUNDS_UP] = loop_rounds_up(cycles),
        [PARAMETER_FUSED_COMPARE] = fuses(cycles, TRIAL_COMPARE) || fuses(cycles, TRIAL_ARITHMETIC),
        [PARAMETER_FUSED_ARITHMETIC] = fuses(cycles, TRIAL_ARITHMETIC),
        [PARAMETER_STACK_SYNC] = round(extra_slots(cycles, TRIAL_PUSH_SYNC, TRIAL_PUSH)),
        [PARAMETER_INDEX_SLOTS] = extra_slots(cycles, TRIAL_INDEX, TRIAL_NO_INDEX) >= 0.5,
        [PARAMETER_POINTER_LOAD] = cycles[TRIAL_POINTER_LOAD],
        [PARAMETER_INDEXED_LOAD] = cycles[TRIAL_INDEXED_LOAD],
        [PARAMETER_SELF_MOVE] = cycles[TRIAL_SELF_MOVE] < 0.75 ? 0 : cycles[TRIAL_SELF_MOVE],
        [PARAMETER_STACK_SYNC_LATENCY] = linked_cycles(cycles, TRIAL_STACK_SYNC),
        [PARAMETER_FORWARD_WHOLE] = linked_cycles(cycles, TRIAL_FORWARD_WHOLE),
        [PARAMETER_FORWARD_PUSH] = linked_cycles(cycles, TRIAL_FORWARD_PUSH),
        [PARAMETER_FORWARD_PART] = cycles[TRIAL_FORWARD_PART],
        [PARAMETER_FORWARD_CROSSING] = cycles[TRIAL_FORWARD_ROUND_TRIP] / 2,
        [PARAMETER_FORWARD_FAILURE] = cycles[TRIAL_FORWARD_FAILURE],
        [PARAMETER_FORWARD_FAILURE_RTHROUGHPUT] = cycles[TRIAL_FORWARD_FAILURES],
        [PARAMETER_STORE_NEW_LINE] = cycles[TRIAL_STORE_LINES] / 2,
        [PARAMETER_SAME_LOAD] = cycles[TRIAL_SAME_LOAD],
    };

    if (cycles[TRIAL_FILLERS] > 0)
        model->rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE] =
            cost_thousandths(tidy(cycles[TRIAL_FILLERS] / TRIAL_FILLER_COUNT));
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++)
        if (values[parameter] > 0)
            model->parameters[parameter] = cost_thousandths(tidy(values[parameter]));
}

void fit_keep_close(const struct model *old, struct model *model)
{
    char name[MODEL_NAME_SIZE];

    for (size_t i = 0; i < MODEL_FIGURES; i++) {
        double before = model_figure(old, i);

        model_figure_name(i, name);
        if (fabs(model_figure(model, i) - before) <= UNCHANGED * before)
            model_set_figure(model, name, model_figure(old, i));
    }
}
