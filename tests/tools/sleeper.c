/* For LD_PRELOAD: once the file $SLEPT exists, the machine seems to have slept for an hour. */
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    int status = real(clock, time);
    const char *marker = clock == CLOCK_BOOTTIME ? getenv("SLEPT") : NULL;

    if (marker && access(marker, F_OK) == 0)
        time->tv_sec += 3600;
    return status;
}
