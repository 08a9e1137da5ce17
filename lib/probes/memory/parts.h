/* The parts of the memory group, and the timings that they share. */
#pragma once

#include "lib/probes/measuring_context.h"
#include "lib/probes/memory/arena.h"
#include "lib/probes/memory/curve.h"
#include "lib/probes/memory/stream.h"

/* In a shared level, a point of the curve gets a brief look, and the level's figure a long one. */
enum care { CARE_BRIEF, CARE_LONG, CARE_PRIVATE };

/* timing.c */

/* Publishes a time, unless an earlier spell has found a shorter one. Returns the shorter. */
double memory_put_time(struct probe *probe, struct estimate ns, const char *key);

/* As measuring_time(), for a kernel whose data is in a private cache. */
bool memory_time_private(struct measuring_context *measuring, struct kernel kernel, const char *key,
                         struct estimate *step_ns);

/* The next three time one spell, and publish the best so far. This returns it, or 0 after a gap. */
double memory_put_latency(struct measuring_context *measuring, const struct arena *arena,
                          size_t size, enum care care, const char *key);

/* Returns this spell's nanoseconds for a byte, or 0. With a NULL key, nothing is published. */
double memory_put_bandwidth(struct measuring_context *measuring, enum stream_kind kind, char *base,
                            size_t size, enum care care, const char *key);

/* The same on all usable cores of a set, each with `size` bytes of its own. */
void memory_put_bandwidth_all(struct measuring_context *measuring, const struct cores *cores,
                              enum stream_kind kind, char *base, size_t size, const char *key);

/* caches.c: for one kind of core. */

/* The stable figures: latencies of the private caches. */
void caches_measure_private(struct measuring_context *measuring, const struct arena *arena);

void caches_measure_curve(struct measuring_context *measuring, const struct arena *arena,
                          struct curve *curve);

/* Times each level, and the curve's points within the private caches again. */
void caches_time_spell(struct measuring_context *measuring, const struct arena *arena,
                       struct curve *curve);

/* After the last spell: what the curve says of each level. */
void caches_conclude(struct measuring_context *measuring, const struct arena *arena,
                     const struct curve *curve);

/* dram.c: for one node, from a core of it. */
void dram_time_spell(struct measuring_context *measuring, const struct arena *arena,
                     const struct cores *cores, size_t node);

void dram_measure_threshold(struct measuring_context *measuring, const struct arena *arena);

/* cold.c */
void cold_measure(struct measuring_context *measuring, const struct arena *arena);
void cold_time_warm_spell(struct measuring_context *measuring, const struct arena *arena);

/* threads.c: what it costs cores to talk. */
void threads_time_spell(struct measuring_context *measuring);
