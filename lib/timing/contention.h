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
 */
#pragma once

#include "lib/timing/reading.h"

enum { CONTENTION_NOP_BINS = 1400, CONTENTION_WINDOW_BINS = 1000 };

/* Starts zeroed, but for what is known beforehand. */
struct contention {
    bool no_sibling;
    double known_nop_rate; /* no-ops a cycle that an earlier run proved possible, or 0 */

    double idle_nop_cycles, idle_window_cycles; /* the baselines; 0 while there are none */
    double low_nop_cycles;                      /* the first percentile */
    double first_ms, last_ms;
    double fastest_ns;           /* the shortest cycle so far */
    double recent_ns, recent_ms; /* the last one that was believed, and its time */
    uint32_t count, window_count;
    uint32_t nop_bins[CONTENTION_NOP_BINS];
    uint32_t window_bins[CONTENTION_WINDOW_BINS]; /* of readings at the no-ops' baseline */
};

void contention_add(struct contention *contention, const struct reading *reading);

/* Whether the clock held steady: no interrupt, change of frequency or interference moved it. */
bool contention_is_steady(const struct reading *reading);

/* Whether the clock was steady and the sibling idle, by the present baselines. */
bool contention_is_clean(const struct contention *contention, const struct reading *reading);

/* The same test for one calibration, which says whether a reading is worth starting. */
bool contention_is_idle(const struct contention *contention, struct calibration calibration);

/* Whether a rough timing of the no-ops is good enough to be worth a proper calibration. */
bool contention_is_promising(const struct contention *contention, double nop_cycles);

/* Whether more readings like this one could give a first baseline, or a better one. */
bool contention_is_informative(const struct contention *contention, const struct reading *reading);

/* Whether the baseline has stood for long enough to rule out a sibling that was steadily busy. */
bool contention_is_certain(const struct contention *contention);
