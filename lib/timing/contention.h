/*
 * Tells whether the core's other hardware thread, its sibling, was idle during a reading. In a VM
 * the sibling belongs to a stranger, and only timing shows it. Pure: it sees nothing but readings.
 *
 * A busy sibling takes issue slots. With an idle one, no-ops cost the same every time, so their
 * histogram has a sharp peak with nothing cheaper. That peak is the baseline. A sibling that never
 * rests leaves a smear, and no baseline.
 *
 * A sibling that only waits for memory takes no slots, but holds half of the instruction window.
 * The window kernel then takes longer than it does at its best.
 *
 * While a sibling's wide vector units wake, a core may hold back adds and let no-ops through. The
 * clock then seems to have collapsed, and no-ops look cheaper than they can be.
 *
 * A core may also ration its work, to stay inside a power budget that follows its recent demand.
 * After a sleep or light work, dense code then runs at as little as half its speed, while no-ops
 * and a chain of adds do not slow at all. Some milliseconds of dense work lift that limit, which is
 * called priming. The dense kernel's usual cost on a primed core is the third baseline.
 */
#pragma once

#include "lib/timing/reading.h"

enum { CONTENTION_NOP_BINS = 1400, CONTENTION_WINDOW_BINS = 1000 };

/* Calibrations of a primed core: those kept, and enough that one bad priming sets no baseline. */
enum { CONTENTION_PRIMED = 32, CONTENTION_PRIMED_ENOUGH = 9 };

/* Starts zeroed, but for what is known beforehand. */
struct contention {
    bool no_sibling;
    double known_nop_rate; /* no-ops a cycle that every kind of core in use can reach, or 0 */

    double idle_nop_cycles, idle_window_cycles; /* the baselines; 0 while there are none */
    double low_nop_cycles;                      /* the first percentile */
    double first_ms, last_ms;
    double fastest_ns;           /* the shortest cycle so far */
    double recent_ns, recent_ms; /* the last one that was believed, and its time */
    uint32_t count, window_count;
    uint32_t nop_bins[CONTENTION_NOP_BINS];
    uint32_t window_bins[CONTENTION_WINDOW_BINS]; /* of readings at the no-ops' baseline */

    double primed_dense_cycles;               /* that baseline; 0 while there is none */
    double primed_history[CONTENTION_PRIMED]; /* the latest costs on a primed core, in a ring */
    uint32_t primed_count;
    double limited_since_ms; /* from when the baseline has been out of reach; or 0 */
};

/* Forgets all but what was known beforehand. */
void contention_restart(struct contention *contention);

void contention_add(struct contention *contention, const struct reading *reading);

/* Takes a calibration of a core that has just been primed. False unless the sibling was idle. */
bool contention_add_primed(struct contention *contention, struct calibration calibration,
                           double at_ms);

/* Whether the dense kernel was held back, as far as is known. A busy sibling does that too. */
bool contention_is_limited(const struct contention *contention, const struct reading *reading);

/* Whether the clock held steady: no interrupt, change of frequency or interference moved it. */
bool contention_is_steady(const struct reading *reading);

/* Whether the clock was steady and the sibling idle, by the present baselines. */
bool contention_is_clean(const struct contention *contention, const struct reading *reading);

/* The same test for one calibration, which says whether a reading is worth starting. */
bool contention_is_idle(const struct contention *contention, struct calibration calibration);

/* Whether a rough timing of the no-ops is good enough to be worth a proper calibration. */
bool contention_is_promising(const struct contention *contention, double nop_cycles);

/* Whether such a timing misses the baseline, and yet fits a narrower kind of core that is known. */
bool contention_may_be_narrower(const struct contention *contention, double nop_cycles);

/* Whether two such timings are as near as two of one idle core. */
bool contention_polls_agree(double nop_cycles, double other_nop_cycles);

/* Whether more readings like this one could give a first baseline, or a better one. */
bool contention_is_informative(const struct contention *contention, const struct reading *reading);

/* Whether the baseline has stood for long enough to rule out a sibling that was steadily busy. */
bool contention_is_certain(const struct contention *contention);
