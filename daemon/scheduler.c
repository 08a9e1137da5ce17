#include "daemon/scheduler.h"

void scheduler_request(struct scheduler *scheduler, enum trigger trigger, unsigned groups)
{
    scheduler->wanted[trigger] |= groups;
}

bool scheduler_next(struct scheduler *scheduler, struct plan *plan)
{
    for (enum trigger trigger = 0; trigger < TRIGGER_COUNT; trigger++) {
        if (scheduler->wanted[trigger]) {
            *plan = (struct plan){.trigger = trigger, .groups = scheduler->wanted[trigger]};
            scheduler->wanted[trigger] = 0;
            return true;
        }
    }
    return false;
}
