/* Prints ns for one thing, in this new process. Usage: open probed|cpuinfo|lookup */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "probed.h"

/* Loading its library is left out, as loading libprobed is. */
static double time_cpuinfo(void)
{
    void *library = dlopen("libcpuinfo.so.0", RTLD_LAZY);
    bool (*initialize)(void) =
        library ? (bool (*)(void))dlsym(library, "cpuinfo_initialize") : NULL;
    double started_s = clock_monotonic();

    return initialize && initialize() ? clock_monotonic() - started_s : -1;
}

/* Every key in turn, from copies, as a caller has them. */
static double time_lookup(const probed_profile *profile)
{
    enum { ROUNDS = 200, KEYS_MAX = 2048 };
    static char keys[KEYS_MAX][64];
    probed_record record;
    size_t count = 0;
    size_t found = 0;

    for (; count < KEYS_MAX && probed_at(profile, count, &record, sizeof record); count++)
        snprintf(keys[count], sizeof keys[count], "%s", record.key);

    double started_s = clock_monotonic();
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < count; i++)
            found += probed_value(profile, keys[i], -1) >= 0;
    return found == ROUNDS * count ? (clock_monotonic() - started_s) / (double)found : -1;
}

int main(int argc, char **argv)
{
    const char *what = argc == 2 ? argv[1] : "";
    double seconds = -1;

    clock_monotonic(); /* its first call is slow */
    if (strcmp(what, "cpuinfo") == 0) {
        seconds = time_cpuinfo();
    } else {
        double started_s = clock_monotonic();
        probed_profile *profile = probed_open(NULL, NULL);

        if (profile)
            seconds =
                strcmp(what, "lookup") == 0 ? time_lookup(profile) : clock_monotonic() - started_s;
        probed_close(profile);
    }
    printf("%.1f\n", seconds * 1e9);
    return seconds > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
