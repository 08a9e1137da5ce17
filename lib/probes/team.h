/*
 * Threads, one pinned to each of some cores, that run a kernel together. The caller is member 0.
 * The others spin between runs, so a team is for a moment's use.
 */
#pragma once

#include "lib/host/topology.h"
#include "lib/timing/stopwatch.h"

struct team;

/* On the first `size` of the cores. */
struct team *team_open(const struct cores *cores, size_t size, probed_error *error);
void team_close(struct team *team);

/*
 * A kernel that runs `each` on all members at once, and returns when the slowest has finished.
 * Member i gets the context `stride_bytes * i` further on. Valid until the next call.
 */
struct kernel team_kernel(struct team *team, struct kernel each, size_t stride_bytes);

/* The team whose kernel this is, or NULL. */
const struct team *team_of(const struct kernel *kernel);

/* Whether a member ended the last run on a kind of core that none of the team's cores is. */
bool team_strayed(const struct team *team, const struct topology *topology);

/* For a wait loop: after long enough, lets a partner that shares our CPU run. */
void team_relax(uint64_t *spins);
