#include "lib/probes/matrix/peaks.h"

#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/probes/matrix/search.h"
#include "lib/probes/team.h"

/* Each kernel sets its unit up and stores it, which takes about a microsecond. */
static const double SAMPLE_NS = 100e3;
static const double FULL_BUDGET_NS = 6e6, SHORT_BUDGET_NS = 2e6;

enum {
    THREAD_COUNTS_MAX = 32,
    CONTENDER_RATIO = 4, /* a mode whose instruction does under 1/4 of the work cannot win */
};

/* The search for one pair of input and sum types. */
struct search {
    struct measuring_context *measuring;
    const struct unit *unit;
    struct workspace *workspaces; /* one for each thread */
    size_t most_threads;
    char prefix[KEY_SIZE];
};

static bool is_full(const struct search *search)
{
    return scope_is_whole(search->measuring->probe->scope);
}

static bool is_right(const struct search *search, const struct mode *mode, unsigned accumulators)
{
    return mode_check(search->unit, mode, accumulators, SPACING_NEAR, search->workspaces);
}

/* Operations a nanosecond; 0 if the result is wrong, or could not be timed. */
static struct estimate measure(const struct search *search, const struct mode *mode,
                               unsigned accumulators, struct team *team, size_t threads)
{
    struct kernel kernel = {0};

    if (!is_right(search, mode, accumulators))
        return (struct estimate){0};
    for (size_t i = threads; i-- > 0;)
        kernel =
            mode_kernel(search->unit, mode, accumulators, SPACING_NEAR, &search->workspaces[i]);
    if (team)
        kernel = team_kernel(team, kernel, sizeof *search->workspaces);
    return measuring_time_peak(search->measuring, kernel, mode->ops, SAMPLE_NS,
                               is_full(search) ? FULL_BUDGET_NS : SHORT_BUDGET_NS, NULL);
}

/* For timing a peak again after a sleep. */
struct retry {
    const struct search *search;
    const struct mode *mode;
    size_t threads;
};

static struct estimate time_again(void *context)
{
    const struct retry *retry = context;
    struct team *team = team_open(&retry->search->measuring->kind->cores, retry->threads, NULL);
    struct estimate rate = {0};

    if (team)
        rate = measure(retry->search, retry->mode, mode_most_accumulators(retry->mode), team,
                       retry->threads);
    team_close(team);
    return rate;
}

/* Reports a peak, and returns it, once it is near what is promised or patience has run out. */
static struct estimate put_peak(struct retry retry, const char *name, struct estimate best,
                                double promised)
{
    struct measuring_context *measuring = retry.search->measuring;
    char key[KEY_SIZE];

    text_format(key, sizeof key, "%s.%s", retry.search->prefix, name);
    best = measuring_await_peak(measuring, key, time_again, &retry, best, promised);
    probe_put(measuring->probe, best, "%s", key);
    return best;
}

static void put_untimed(const struct search *search, const char *name)
{
    probe_put_gap(search->measuring->probe, GAP_FAILED, "the kernel could not be timed", "%s.%s",
                  search->prefix, name);
}

/* With a point missing, the knee could be anywhere. */
static void put_knee(const struct search *search, const struct estimate *rates,
                     const size_t *counts, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (rates[i].value == 0) {
            put_untimed(search, name);
            return;
        }
    }
    probe_put(search->measuring->probe,
              (struct estimate){.value = (double)counts[search_knee(rates, count)]}, "%s.%s",
              search->prefix, name);
}

static void search_accumulators(const struct search *search, const struct mode *mode)
{
    struct estimate rates[ACCUMULATORS_MAX] = {0};
    size_t counts[ACCUMULATORS_MAX] = {0};

    for (unsigned i = 0; i < mode_most_accumulators(mode); i++) {
        counts[i] = i + 1;
        rates[i] = measure(search, mode, i + 1, NULL, 1);
    }
    put_knee(search, rates, counts, mode_most_accumulators(mode), "accumulators");
}

/*
 * Cores may share a unit, so nothing is multiplied. A short run tries only the last best count.
 * Returns the highest rate of one thread that these timings prove.
 */
static double search_threads(const struct search *search, const struct mode *mode, double alone)
{
    struct probe *probe = search->measuring->probe;
    const struct figure *known = draft_find(probe->known, "%s.threads", search->prefix);
    size_t last = !is_full(search) && known ? size_min((size_t)known->value, search->most_threads)
                                            : search->most_threads;
    struct estimate rates[THREAD_COUNTS_MAX] = {0};
    size_t counts[THREAD_COUNTS_MAX] = {0};
    size_t count = 0;
    probed_error failure = {.message = "no thread count gave a rate"};

    for (size_t threads = is_full(search) ? 1 : last; threads && count < THREAD_COUNTS_MAX;
         threads = search_next_threads(threads, last)) {
        struct team *team = team_open(&search->measuring->kind->cores, threads, &failure);

        if (!team) {
            count = 0;
            break;
        }
        counts[count] = threads;
        rates[count++] = measure(search, mode, mode_most_accumulators(mode), team, threads);
        team_close(team);
    }

    struct estimate best = rates[search_best(rates, count)];
    if (count == 0 || best.value == 0) {
        probe_put_gap(probe, GAP_FAILED, failure.message, "%s.peak_all", search->prefix);
        return 0;
    }

    struct estimate *most = &rates[count - 1];
    double each = 0;
    struct estimate peak =
        put_peak((struct retry){search, mode, last}, "peak_all", best, alone * (double)last);
    if (peak.value > best.value)
        *most = peak;
    if (is_full(search))
        put_knee(search, rates, counts, count, "threads");
    for (size_t i = 0; i < count; i++)
        each = fmax(each, rates[i].value / (double)counts[i]);
    return each;
}

static bool same_type(const struct mode *a, const struct mode *b)
{
    return a->multiply_add && b->multiply_add && a->input == b->input && a->sum == b->sum;
}

/* Times the modes of one type that could win. False if none of them computes correctly. */
static bool time_contenders(const struct search *search, const struct mode *modes, size_t count,
                            const struct mode *first, struct estimate *rates)
{
    unsigned most_ops = 0;
    bool any_right = false;

    for (size_t i = 0; i < count; i++)
        if (same_type(&modes[i], first) && modes[i].ops > most_ops)
            most_ops = modes[i].ops;
    for (size_t i = 0; i < count; i++) {
        if (same_type(&modes[i], first) && modes[i].ops * CONTENDER_RATIO >= most_ops &&
            is_right(search, &modes[i], 1)) {
            rates[i] = measure(search, &modes[i], mode_most_accumulators(&modes[i]), NULL, 1);
            any_right = true;
        }
    }
    return any_right;
}

static void search_type(struct search *search, const struct mode *modes, size_t count,
                        const struct mode *first)
{
    struct probe *probe = search->measuring->probe;
    struct estimate rates[MODES_MAX] = {0};

    text_format(search->prefix, sizeof search->prefix, "%s.%s.%s_%s", search->measuring->device,
                search->unit->name, lane_types[first->input].name, lane_types[first->sum].name);
    if (!time_contenders(search, modes, count, first, rates)) {
        probe_put_gap(probe, GAP_UNSUPPORTED, "the unit does not compute the type correctly", "%s",
                      search->prefix);
        return;
    }

    /* Of near ties the first in the table, or the winner would change from run to run. */
    size_t best = search_knee(rates, count);
    if (rates[best].value == 0) {
        put_untimed(search, "peak");
        return;
    }
    probe_put_note(probe, modes[best].name, "%s.mode", search->prefix);
    if (is_full(search))
        search_accumulators(search, &modes[best]);
    put_peak((struct retry){search, &modes[best], 1}, "peak", rates[best],
             search_threads(search, &modes[best], rates[best].value));
}

bool matrix_peaks_measure(struct measuring_context *measuring, const struct unit *unit,
                          probed_error *error)
{
    size_t threads = probe_team_size(measuring->probe, &measuring->kind->cores);
    struct search search = {measuring, unit, workspaces_new(threads, error), threads, ""};
    struct mode modes[MODES_MAX];
    size_t count = unit->list_modes(modes);

    if (!search.workspaces)
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;

        while (first < i && !same_type(&modes[first], &modes[i]))
            first++;
        if (first == i && modes[i].multiply_add)
            search_type(&search, modes, count, &modes[i]);
    }
    free(search.workspaces);
    return true;
}
