/* Decides what to measure next. Pure: it reads no clock and does no I/O. */
#pragma once

#include "daemon/run.h"

struct scheduler {
    unsigned wanted[TRIGGER_COUNT]; /* groups, by the reason that they are wanted for */
};

void scheduler_request(struct scheduler *scheduler, enum trigger trigger, unsigned groups);

/* Takes the next plan, if one is due. */
bool scheduler_next(struct scheduler *scheduler, struct plan *plan);
