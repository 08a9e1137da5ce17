/* A user of libprobed: prints what it sees of a key. Usage: client KEY [COMMAND-TO-RUN-MEANWHILE]
 */
#include <inttypes.h>
#include <probed.h>
#include <stdio.h>
#include <stdlib.h>

/* The library's internal names must not clash with its user's. */
int table_free;

int main(int argc, char **argv)
{
    const char *timeout = getenv("TIMEOUT_MS");
    probed_options options = {.size = sizeof options,
                              .timeout_ms = timeout ? (uint32_t)strtoul(timeout, NULL, 10) : 0};
    probed_error error;
    probed_record record;
    probed_prediction prediction;
    probed_profile *profile = probed_open(&options, &error);

    printf("error %d\n", (int)error.code);
    printf("value %g\n", probed_value(profile, argv[1], -1));
    if (probed_get(profile, argv[1], &record, sizeof record))
        printf("record %s %s %s\n", record.unit, record.origin, record.stable ? "stable" : "live");
    if (probed_roofline(profile,
                        &(probed_work){.size = sizeof(probed_work), .flops = 2e9, .bytes = 4e9},
                        &prediction, sizeof prediction, NULL))
        printf("roofline %g %s\n", prediction.seconds, prediction.bound);
    printf("fingerprint %016" PRIx64 "\n", probed_fingerprint(profile));
    printf("generation %" PRIu64 "\nkeys ", probed_generation(profile));
    for (size_t i = 0; probed_at(profile, i, &record, sizeof record); i++)
        printf("%s,", record.key);

    int status = argc > 2 ? system(argv[2]) : 0; /* NOLINT(cert-env33-c): the test's own command */
    printf("\ncurrent %d\n", probed_is_current(profile));
    probed_close(profile);
    return status != 0;
}
