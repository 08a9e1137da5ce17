#include "lib/host/gpus.h"

/* macOS does not tell. Metal lists its devices without waking them. */
size_t os_sleeping_gpus(const char *sysfs, struct sleeping_gpu *gpus, size_t capacity)
{
    (void)sysfs;
    (void)gpus;
    (void)capacity;
    return 0;
}
