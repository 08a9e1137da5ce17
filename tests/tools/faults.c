/*
 * Opens a profile or a watch while something goes wrong, and prints each attempt's error code.
 * No attempt may leave a block of memory or a descriptor behind.
 * Usage: faults open|watch TIMEOUT-MS SCENARIO [ARGUMENT]
 */
#include <fcntl.h>
#include <probed.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/base.h"
#include "tests/tools/expect.h"
#include "tests/tools/saboteur.h"

struct trial {
    bool watch;
    probed_options options;
    const char *argument;
};

static int lowest_free_fd(void)
{
    int fd = dup(STDOUT_FILENO);

    close(fd);
    return fd;
}

static void attempt(const struct trial *trial)
{
    long blocks = saboteur.live_blocks;
    int fd = lowest_free_fd();
    probed_error error = {.code = -1};
    probed_watch *watch = trial->watch ? probed_watch_open(&trial->options, &error) : NULL;
    probed_profile *profile = trial->watch ? NULL : probed_open(&trial->options, &error);

    EXPECT(watch || profile ? error.code == PROBED_OK : error.code > 0 && *error.message);
    EXPECT(probed_value(profile, "cpu.mul.i64.latency", -1) == (profile ? 3 : -1));
    probed_close(profile);
    probed_watch_close(watch);
    EXPECT(saboteur.live_blocks == blocks && lowest_free_fd() == fd);
    printf("%d\n", (int)error.code);
}

static void repeat(const struct trial *trial)
{
    for (long left = strtol(trial->argument, NULL, 10); left > 0; left--)
        attempt(trial);
}

/* Fails the first allocation, then the second, and so on until an attempt needs no more. */
static void fail_each(const struct trial *trial)
{
    for (long nth = 1; nth == 1 || saboteur.failures > 0; nth++) {
        saboteur.failing_in = nth;
        saboteur.failures = 0;
        attempt(trial);
    }
    saboteur.failing_in = 0;
}

static void fail_from_each(const struct trial *trial)
{
    saboteur.keep_failing = true;
    fail_each(trial);
}

static void send_late(const struct trial *trial)
{
    saboteur.send_after_hangup = true;
    attempt(trial);
}

static void receive_slowly(const struct trial *trial)
{
    saboteur.receive_bytewise = true;
    attempt(trial);
}

/* Changes each byte of the named file in turn, and then cuts it to each length. */
static void damage(const struct trial *trial)
{
    int fd = open(trial->argument, O_RDWR);
    off_t size = lseek(fd, 0, SEEK_END);
    unsigned char byte;

    for (off_t at = 0; at < size; at++) {
        EXPECT(pread(fd, &byte, 1, at) == 1);
        EXPECT(pwrite(fd, &(unsigned char){byte ^ 1U << at % 8}, 1, at) == 1);
        attempt(trial);
        EXPECT(pwrite(fd, &byte, 1, at) == 1);
    }
    while (size-- > 0) {
        EXPECT(ftruncate(fd, size) == 0);
        attempt(trial);
    }
    close(fd);
}

static const struct {
    const char *name;
    void (*run)(const struct trial *trial);
} scenarios[] = {
    {"repeat", repeat},
    {"fail-each", fail_each},
    {"fail-from-each", fail_from_each},
    {"send-late", send_late},
    {"receive-slowly", receive_slowly},
    {"damage", damage},
};

int main(int argc, char **argv)
{
    static char buffer[BUFSIZ];

    EXPECT(argc > 3);
    struct trial trial = {.watch = strcmp(argv[1], "watch") == 0,
                          .options = {.timeout_ms = (uint32_t)strtoul(argv[2], NULL, 10)},
                          .argument = argc > 4 ? argv[4] : "1"};

    signal(SIGPIPE, SIG_DFL);
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer); /* or printing would allocate */
    for (size_t i = 0; i < COUNT(scenarios); i++)
        if (strcmp(argv[3], scenarios[i].name) == 0)
            scenarios[i].run(&trial);
    return 0;
}
