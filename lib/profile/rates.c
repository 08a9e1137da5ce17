#include "lib/profile/rates.h"

#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/metric.h"

enum { RUNS_TO_LAST = 3 };

/* Wide vectors and a full load take some of the clock, and a shared core takes a third or more. */
static const double LEAST_SHARE = 0.8;

/* These have an undisturbed rate. */
static const char *const peaks[] = {"*.peak", "*.peak_all"};

/* These vary by nature, so only what lies beyond their errors counts. L3 varies too much. */
static const char *const others[] = {"cpu*.l1d.*.bandwidth*", "cpu*.l2.*.bandwidth*",
                                     "mem*.bandwidth*", "gpu*.bandwidth", "gpu*.rate"};

bool rates_is_lasting(const struct figure *known)
{
    return known && known->disagreeing_runs > RUNS_TO_LAST;
}

/* A doubted figure's error reaches what was expected of it. */
double rates_stored(const struct figure *known)
{
    if (!known)
        return 0;
    if (known->noisy)
        return known->disagreeing_runs > 0 ? known->value + known->error : 0;
    return known->value - known->error;
}

static double clean_value(const struct figure *figure)
{
    return figure && !figure->noisy ? figure->value : 0;
}

static double of_device(const struct draft *draft, const char *key, const char *name)
{
    char device[KEY_SIZE];

    key_device(key, device);
    return clean_value(draft_find(draft, "%s.%s", device, name));
}

static double of_sibling(const struct draft *draft, const char *key, const char *ending,
                         const char *other_ending)
{
    char other[KEY_SIZE];

    return key_swap_ending(other, key, ending, other_ending)
               ? clean_value(draft_figure(draft, other))
               : 0;
}

/* What the other figures say that a peak should reach, or 0. */
static double promised(const struct draft *draft, const char *key)
{
    double cores = of_device(draft, key, "cores.usable");
    double ghz = of_device(draft, key, "clock.current");

    if (text_ends(key, ".peak_all"))
        return cores * fmax(of_sibling(draft, key, "_all", ""),
                            ghz * of_sibling(draft, key, ".peak_all", ".per_cycle"));
    return fmax(ghz * of_sibling(draft, key, ".peak", ".per_cycle"),
                cores > 0 ? of_sibling(draft, key, ".peak", ".peak_all") / cores : 0);
}

/* To what share of its last value a figure of the rate's CPU has fallen; 1 if it has not. */
static double fall_of(const struct draft *last, const struct draft *next, const char *key,
                      const char *name)
{
    const char *cpu = key_in_class(key, "mem") ? "cpu" : key;
    double before = of_device(last, cpu, name);
    double now = of_device(next, cpu, name);

    return now > 0 && now < before ? now / before : 1;
}

/* Heat, a lower clock and a smaller quota each explain a lower rate. */
static double stored_for_now(const struct figure *fresh, const struct figure *known,
                             const struct draft *last, const struct draft *next)
{
    if (!known || known->thermal_state != fresh->thermal_state)
        return 0;
    return rates_stored(known) * fall_of(last, next, fresh->key, "clock.current") *
           (text_ends(fresh->key, "_all") ? fall_of(last, next, fresh->key, "cores.usable") : 1);
}

bool rates_judge(struct figure *fresh, bool run_complete, const struct draft *last,
                 const struct draft *next)
{
    bool peak = key_matches_any(fresh->key, peaks, COUNT(peaks));

    if (fresh->noisy || fresh->origin != ORIGIN_MEASURED ||
        !(peak || key_matches_any(fresh->key, others, COUNT(others))))
        return false;

    const struct figure *known = draft_figure(last, fresh->key);
    double stored = stored_for_now(fresh, known, last, next);
    double expected = fmax(stored, peak ? promised(next, fresh->key) : 0);
    double reach = fresh->value + (peak ? 0 : fresh->error);
    if (reach >= LEAST_SHARE * expected)
        return false;

    bool fell_again = rates_is_lasting(known) && reach < LEAST_SHARE * stored;
    unsigned runs =
        known && known->disagreeing_runs > 0 && !fell_again ? known->disagreeing_runs : 1;

    fresh->disagreeing_runs = runs + (run_complete && runs <= RUNS_TO_LAST);
    if (!rates_is_lasting(fresh)) {
        fresh->noisy = true;
        fresh->error = fmax(fresh->error, expected - fresh->value);
        metric_apply(metric_find(fresh->key), fresh);
    }
    return true;
}
