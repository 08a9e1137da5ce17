/* A user of probed_watch: prints the generation after each change, until the daemon goes. */
#include <inttypes.h>
#include <poll.h>
#include <probed.h>
#include <stdio.h>

int main(void)
{
    probed_options options = {.size = sizeof options, .timeout_ms = 60000};
    probed_error error;
    probed_watch *watch = probed_watch_open(&options, &error);

    for (int changed = watch ? 1 : -1; changed >= 0; changed = probed_watch_read(watch, &error)) {
        if (changed) {
            probed_profile *profile = probed_open(&options, NULL);

            printf("%" PRIu64 "\n", probed_generation(profile));
            fflush(stdout);
            probed_close(profile);
        }
        poll(&(struct pollfd){.fd = probed_watch_fd(watch), .events = POLLIN}, 1, -1);
    }
    printf("error %d\n", (int)error.code);
    probed_watch_close(watch);
    return 0;
}
