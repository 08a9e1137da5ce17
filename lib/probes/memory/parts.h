/* The parts of the memory group, and the timings that they share. */
#pragma once

#include "lib/probes/measuring_context.h"
#include "lib/probes/memory/arena.h"
#include "lib/probes/memory/stream.h"

/* A point of a curve gets a few milliseconds, and a figure for a whole level a long look. */
enum care { CARE_BRIEF, CARE_LONG };

/* timing.c. Each publishes under the key, and returns the nanoseconds of a step; 0 after a gap. */

double memory_put_latency(struct measuring_context *measuring, const struct arena *arena,
                          size_t size, enum care care, const char *key);

/* With a NULL key, nothing is published. */
double memory_put_bandwidth(struct measuring_context *measuring, enum stream_kind kind, char *base,
                            size_t size, enum care care, const char *key);

/* The same on all usable cores of a set, each with `size` bytes of its own. */
void memory_put_bandwidth_all(struct measuring_context *measuring, const struct cores *cores,
                              enum stream_kind kind, char *base, size_t size, const char *key);

/* caches.c: for one kind of core. */

/* The stable figures: latencies of the private caches. */
void caches_measure_private(struct measuring_context *measuring, const struct arena *arena);

/* The curve, and what it says of each level. Returns whether it reached main memory. */
bool caches_measure(struct measuring_context *measuring, const struct arena *arena);

/* dram.c: for one node, from a core of it. */
void dram_measure(struct measuring_context *measuring, const struct arena *arena,
                  const struct cores *cores, size_t node);

/* cold.c */
void cold_measure(struct measuring_context *measuring, const struct arena *arena);

/* threads.c: what it costs cores to talk. */
void threads_measure(struct measuring_context *measuring);
