/*
 * What libprobed promises to programs built against other releases, and to those that fork.
 * Usage, beside a daemon: contract sizes | fork PUBLISH-COMMAND | errno PUBLISHED-FILE
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <probed.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/tools/expect.h"

#define MUL "cpu.mul.i64.latency"

enum { MAX_WAIT_MS = 120000, JUNK = 0x5a, LATER_BYTES = 64 };

/* The layout of release 1 on 64-bit machines. Fields may only be added after these. */
#define AT(type, field, offset) \
    _Static_assert(sizeof(void *) != 8 || offsetof(type, field) == (offset), #field " has moved")
AT(probed_error, message, 4);
AT(probed_options, timeout_ms, 4);
AT(probed_options, path, 8);
AT(probed_options, run_dir, 16);
AT(probed_record, value, 8);
AT(probed_record, error, 16);
AT(probed_record, measured_at, 24);
AT(probed_record, unit, 32);
AT(probed_record, origin, 40);
AT(probed_record, thermal_state, 48);
AT(probed_record, stable, 56);
AT(probed_record, noisy, 57);
AT(probed_work, threads, 4);
AT(probed_work, flops, 8);
AT(probed_work, bytes, 16);
AT(probed_work, working_set, 24);
AT(probed_work, type, 32);
AT(probed_work, device, 40);
AT(probed_work, host_to_device, 48);
AT(probed_work, device_to_host, 56);
AT(probed_prediction, gflops, 8);
AT(probed_prediction, bound, 16);
AT(probed_prediction, cpu_seconds, 24);
AT(probed_prediction, break_even, 32);
AT(probed_prediction, offload_pays, 40);
_Static_assert(sizeof(probed_error) == 256, "it is passed without its size, so it cannot grow");

/* Room for any release's struct. What lies beyond the size that is claimed is junk. */
union room {
    probed_options options;
    probed_record record;
    probed_work work;
    probed_prediction prediction;
    unsigned char bytes[256];
};

static union room room_for(size_t size, size_t known_size)
{
    union room room;

    memset(room.bytes, JUNK, sizeof room.bytes);
    memset(room.bytes, 0, size < known_size ? size : known_size);
    return room;
}

/* Fields that the library does not know are zero, and nothing beyond the struct is touched. */
static void expect_filled(const union room *room, size_t size, size_t known_size)
{
    for (size_t i = size < known_size ? size : known_size; i < sizeof room->bytes; i++)
        EXPECT(room->bytes[i] == (i < size ? 0 : JUNK));
}

static void use_release(bool later)
{
    size_t size = later ? sizeof(probed_options) + LATER_BYTES : offsetof(probed_options, path);
    union room in = room_for(size, sizeof(probed_options));
    union room out = room_for(0, 0);

    in.options.size = (uint32_t)size;
    probed_profile *profile = probed_open(&in.options, NULL);
    EXPECT(profile);

    size = later ? sizeof(probed_record) + LATER_BYTES : offsetof(probed_record, error);
    EXPECT(probed_get(profile, MUL, &out.record, size) && out.record.value == 3);
    expect_filled(&out, size, sizeof(probed_record));

    size = later ? sizeof(probed_work) + LATER_BYTES : offsetof(probed_work, bytes);
    in = room_for(size, sizeof(probed_work));
    in.work.size = (uint32_t)size;
    in.work.flops = 160e9;
    out = room_for(0, 0);
    size = later ? sizeof(probed_prediction) + LATER_BYTES : offsetof(probed_prediction, gflops);
    EXPECT(probed_roofline(profile, &in.work, &out.prediction, size, NULL));
    EXPECT(out.prediction.seconds == 2);
    expect_filled(&out, size, sizeof(probed_prediction));
    probed_close(profile);
}

/* A child that uses and closes what it inherited takes nothing from its parent. */
static void use_across_fork(const char *publish)
{
    probed_watch *watch = probed_watch_open(&(probed_options){.timeout_ms = MAX_WAIT_MS}, NULL);
    probed_profile *profile = probed_open(NULL, NULL);
    int status, changed = 0;

    EXPECT(watch && fcntl(probed_watch_fd(watch), F_GETFD) & FD_CLOEXEC);
    pid_t child = fork();
    if (child == 0) {
        EXPECT(probed_value(profile, MUL, -1) == 3 && probed_is_current(profile));
        probed_watch_close(watch);
        probed_close(profile);
        profile = probed_open(NULL, NULL);
        _exit(probed_value(profile, MUL, -1) != 3);
    }
    EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    EXPECT(system(publish) == 0); /* NOLINT(cert-env33-c): the test's own command */
    while (changed == 0) {
        poll(&(struct pollfd){.fd = probed_watch_fd(watch), .events = POLLIN}, 1, -1);
        changed = probed_watch_read(watch, NULL);
    }
    EXPECT(changed == 1 && probed_value(profile, MUL, -1) == 3 && !probed_is_current(profile));
    probed_watch_close(watch);
    probed_close(profile);
}

/* A damaged file is nothing newer, whatever the caller's last error was. */
static void use_with_errno(const char *published)
{
    probed_profile *profile = probed_open(NULL, NULL);

    EXPECT(truncate(published, 0) == 0);
    errno = ENOENT;
    EXPECT(probed_is_current(profile));
    EXPECT(unlink(published) == 0);
    errno = EDOM;
    EXPECT(!probed_is_current(profile) && errno == EDOM);
    probed_close(profile);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "fork") == 0) {
        use_across_fork(argv[2]);
    } else if (argc == 3 && strcmp(argv[1], "errno") == 0) {
        use_with_errno(argv[2]);
    } else {
        EXPECT(argc == 2 && strcmp(argv[1], "sizes") == 0);
        use_release(false);
        use_release(true);
    }
    return 0;
}
