/* How fast a loop really ran, from how far its counter moved between two samples of one call. */
#pragma once

#include "client/probectl/explain/hot_loops.h"

/* A bit for each general register that the loop changes other than by steps. */
uint32_t pace_unsteady_registers(const struct hot_loop *loop);

/* 0 if the loop has no counter, or if no call of it lasts long enough. */
double pace_iteration_ns(const struct hot_loop *loop, const struct block *path, uint64_t period_ns);
