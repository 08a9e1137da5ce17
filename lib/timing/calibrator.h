/* The half of the sampler that runs the calibration kernels, to test the core. Private to timing/.
 */
#pragma once

#include "lib/timing/sampler.h"

enum { MISSES_MAX = 3 }; /* readings in a row that show a disturbance; fewer may be interrupts */

/* Firmware revises a core's power budget about once a millisecond, and needs two to lift it. */
#define PRIME_MS 2.5

/* For when the thread has slept or moved. */
void calibrator_forget_core(struct sampler *sampler);

bool calibrator_has_strayed(const struct sampler *sampler, const struct kernel *kernel);

/* Times each calibration kernel once, and keeps the result as the sampler's `last`. */
struct calibration calibrator_take(struct sampler *sampler);

/* Gives the reading its time and core, and adds it to the baselines. */
void calibrator_observe(struct sampler *sampler, struct reading *reading);

void calibrator_record(const struct sampler *sampler, const char *key,
                       const struct reading *reading);

/* Tests the core, and stays for as long as that teaches something about the baseline. */
bool calibrator_find_idle(struct sampler *sampler);

/* Whether the dense kernel's baseline still needs primings. */
bool calibrator_is_learning(const struct sampler *sampler);

/* Primes an idle core if so, and returns whether it did. */
bool calibrator_learn(struct sampler *sampler);

/* Whether the sibling was idle, and dense work held back all the same. */
bool calibrator_shows_limit(const struct sampler *sampler, struct calibration calibration);

/* Primes the core if the last calibration, and the next few, show a limit. */
void calibrator_lift_limit(struct sampler *sampler);
