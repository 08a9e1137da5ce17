/* The stages of an analysis, in their order. Each is false only if memory runs out. */
#pragma once

#include "lib/predict/analysis.h"

bool stage_steps(struct analysis *analysis);
bool stage_modes(struct analysis *analysis);
bool stage_memory(struct analysis *analysis);
bool stage_units(struct analysis *analysis);
bool stage_counts(struct analysis *analysis);
bool stage_dependencies(struct analysis *analysis);
bool stage_waits(struct analysis *analysis);
