/* Gathers what the samples and the breakpoints have shown of a loop. */
#pragma once

#include "client/probectl/explain/cause.h"
#include "client/probectl/explain/hot_loops.h"
#include "lib/predict/predict.h"

/* The prediction, which may be NULL, is of that path. It must outlast the facts. */
bool facts_gather(struct hot_loop *loop, const struct loop_path *path,
                  const struct prediction *prediction, uint64_t period_ns, struct loop_facts *facts,
                  probed_error *error);
