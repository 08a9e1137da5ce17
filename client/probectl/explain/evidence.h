/* What sequences of addresses and of branch outcomes show. These functions are pure. */
#pragma once

#include "lib/base/base.h"

enum { EVIDENCE_VALUES_MAX = 1024 };

/* The share of a branch's outcomes that a predictor with a long history would still get wrong. */
double evidence_miss_rate(const uint64_t *outcomes, size_t count);

struct extent {
    uint64_t low, high;
    double bytes; /* of the arrays that the addresses were drawn from, without the gaps between */
};

struct extent evidence_extent(const uint64_t *addresses, size_t count);

struct walk {
    double new_lines; /* for each access, of cache lines that the walk had not touched */
    int64_t stride;   /* that most steps have, or 0 */
};

/* Each access touches `span` bytes. */
struct walk evidence_walk(const uint64_t *addresses, size_t count, uint64_t span);

/*
 * The share of its extent that such a walk takes up in a cache. It is under 1 if the addresses,
 * which are from all over the run, keep to one column.
 */
double evidence_column_share(const uint64_t *addresses, size_t count, int64_t stride,
                             uint64_t span);
