/* Prints what libprobed says of a key. Usage: client KEY [COMMAND-TO-RUN-MEANWHILE] */
#include <inttypes.h>
#include <probed.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The library's internal names must not clash with its user's. */
int draft_free;

/* LeakSanitizer needs ptrace, which a set-uid program may not use. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
PROBED_API int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return getuid() != geteuid();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int main(int argc, char **argv)
{
    const char *timeout = getenv("TIMEOUT_MS");
    probed_options options = {.size = sizeof options,
                              .timeout_ms = timeout ? (uint32_t)strtoul(timeout, NULL, 10) : 0};
    probed_error error;
    probed_record record;
    probed_prediction prediction;
    probed_profile *profile =
        (getenv("OR_MEASURE") ? probed_open_or_measure : probed_open)(&options, &error);

    printf("error %d\n", (int)error.code);
    if (!profile)
        printf("message %s\n", error.message);
    if (getuid() != geteuid())
        printf("set-uid %u\n", (unsigned)geteuid());
    printf("value %g\n", probed_value(profile, argv[1], -1));
    if (probed_get(profile, argv[1], &record, sizeof record))
        printf("record %s %s %s\n", record.unit, record.origin, record.stable ? "stable" : "live");
    if (probed_roofline(profile,
                        &(probed_work){.size = sizeof(probed_work), .flops = 2e9, .bytes = 4e9},
                        &prediction, sizeof prediction, NULL))
        printf("roofline %g %s\n", prediction.seconds, prediction.bound);
    printf("fingerprint %016" PRIx64 "\n", probed_fingerprint(profile));
    printf("partial %016" PRIx64 "\n",
           probed_fingerprint_of(profile, (const char *[]){argv[1]}, 1));
    printf("generation %" PRIu64 "\nkeys ", probed_generation(profile));
    for (size_t i = 0; probed_at(profile, i, &record, sizeof record); i++)
        printf("%s,", record.key);

    int status = argc > 2 ? system(argv[2]) : 0; /* NOLINT(cert-env33-c): the test's own command */
    printf("\ncurrent %d\n", probed_is_current(profile));
    probed_close(profile);
    return status != 0;
}
