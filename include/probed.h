/*
 * libprobed: the measured costs of this machine, for compilers and runtimes.
 *
 *     probed_profile *profile = probed_open(NULL, NULL);
 *     double cycles = probed_value(profile, "cpu.mul.i64.latency", 3);
 *     probed_close(profile);
 *
 * A profile is an immutable snapshot that any number of threads may read. Every function accepts
 * a NULL profile, so a caller needs no second code path for a machine without the daemon. The
 * library starts no thread, sets no signal handler, prints nothing and is safe across fork().
 */
#ifndef PROBED_H
#define PROBED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROBED_API __attribute__((visibility("default")))

typedef struct probed_profile probed_profile;
typedef struct probed_watch probed_watch;

/* Later releases may add codes. The first eight are the protocol's error words. */
enum probed_error_code {
    PROBED_OK = 0,
    PROBED_ERROR_UNKNOWN_METHOD = 1,
    PROBED_ERROR_BAD_PARAMS = 2,
    PROBED_ERROR_UNKNOWN_KEY = 3,
    PROBED_ERROR_UNAVAILABLE = 4, /* this machine has no such figure; the message says why */
    PROBED_ERROR_NOT_READY = 5,   /* not measured yet */
    PROBED_ERROR_DENIED = 6,
    PROBED_ERROR_LIMIT = 7,
    PROBED_ERROR_INTERNAL = 8,
    PROBED_ERROR_NO_DAEMON = 9,
    PROBED_ERROR_TIMEOUT = 10,
    PROBED_ERROR_DAMAGED = 11, /* a file or a reply is not what it should be */
    PROBED_ERROR_TOO_NEW = 12, /* a file is in a later release's format */
    PROBED_ERROR_SYSTEM = 13,  /* a system call failed */
    PROBED_ERROR_NO_MEMORY = 14,
};

typedef struct {
    int32_t code; /* enum probed_error_code */
    char message[252];
} probed_error;

/* Zero fields take their defaults. */
typedef struct {
    uint32_t size;       /* sizeof(probed_options), so that the struct can grow */
    uint32_t timeout_ms; /* for the socket, which is asked only if no file is published; 100 */
    const char *path;    /* a saved profile, then the only source; $PROBED_PROFILE */
    const char *run_dir; /* the daemon's; $PROBED_RUN_DIR, else the system's, then the user's */
    const char *program; /* the probed that probed_open_or_measure() runs; else the one in PATH */
} probed_options;

/* One figure. Its strings live as long as the profile. */
typedef struct {
    const char *key;
    double value;
    double error;       /* the estimated 95% half-width, rounding included */
    double measured_at; /* Unix time of the last run that gave or confirmed it */
    const char *unit;
    const char *origin;        /* "measured", "reported" or "derived" */
    const char *thermal_state; /* "unknown", "nominal", "warm", "hot" or "critical" */
    bool stable;               /* covered by the fingerprint: does not move with noise or heat */
    bool noisy;                /* the machine was too busy for a clean sample */
} probed_record;

/* A piece of work, for the roofline. Zero fields take their defaults. */
typedef struct {
    uint32_t size;      /* sizeof(probed_work) */
    uint32_t threads;   /* 1 */
    double flops;       /* a multiply-add is two */
    double bytes;       /* loaded and stored */
    double working_set; /* the distinct bytes among them, over all threads; `bytes` */
    const char *type;   /* "f32" */
    const char *device; /* "cpu"; or "gpu", "cpu:1" and so on */
    double host_to_device, device_to_host; /* for a GPU: bytes to copy there first, and back */
} probed_work;

typedef struct {
    double seconds;
    double gflops;
    const char *bound;  /* "compute", "l1d", "l2", "l3", "mem", "transfer" or "launch" */
    double cpu_seconds; /* for a GPU: the same work on all the CPU's cores; 0 if unknown */
    double break_even;  /* offloading pays from so many times this work; 0 if it never does */
    bool offload_pays;
} probed_prediction;

/* The release of the library that is loaded, such as "0.2.0". */
PROBED_API const char *probed_version(void);

/* Returns NULL if there is no profile to be had. Both arguments may be NULL. */
PROBED_API probed_profile *probed_open(const probed_options *options, probed_error *error);
PROBED_API void probed_close(probed_profile *profile);

/*
 * The same, but with no daemon it runs probed in a child process, waits 10 to 20 s (70 s at most on
 * a busy machine), and keeps the result for this user and machine. From then on, probed_open() and
 * probed_table_open() find that result too, in any process, whenever there is no daemon. One that
 * is incomplete, unsettled or 30 days old is measured again, with growing delays between tries.
 */
PROBED_API probed_profile *probed_open_or_measure(const probed_options *options,
                                                  probed_error *error);

/* Lookups take no lock, allocation or system call. Pass sizeof(probed_record) as record_size. */
PROBED_API double probed_value(const probed_profile *profile, const char *key, double fallback);
PROBED_API bool probed_get(const probed_profile *profile, const char *key, probed_record *record,
                           size_t record_size);

/* Iteration, in key order: probed_at() is false from index probed_count() on. */
PROBED_API size_t probed_count(const probed_profile *profile);
PROBED_API bool probed_at(const probed_profile *profile, size_t index, probed_record *record,
                          size_t record_size);

/*
 * The first index, from `from` on, whose key matches a glob; probed_count() if there is none. `*`
 * matches any run of characters, dots too, and `?` any one.
 */
PROBED_API size_t probed_find(const probed_profile *profile, const char *glob, size_t from);

/*
 * True if no figure matches the key or glob. `reason`, unless it is NULL, then says why: NOT_READY,
 * UNAVAILABLE on this machine, or UNKNOWN_KEY with the nearest real one.
 */
PROBED_API bool probed_is_absent(const probed_profile *profile, const char *key,
                                 probed_error *reason);

/*
 * A text about the machine or a device, such as "machine.cpu_name" or "gpu.name"; "" if there is
 * none. Their keys are listed from index 0 until NULL. Both live as long as the profile.
 */
PROBED_API const char *probed_describe(const probed_profile *profile, const char *key);
PROBED_API const char *probed_description_key(const probed_profile *profile, size_t index);

/* How long the work takes at best. Pass sizeof(probed_prediction). `error` may be NULL. */
PROBED_API bool probed_roofline(const probed_profile *profile, const probed_work *work,
                                probed_prediction *prediction, size_t prediction_size,
                                probed_error *error);

/* A cache key for generated code: equal fingerprints mean identical stable values. 0 for NULL. */
PROBED_API uint64_t probed_fingerprint(const probed_profile *profile);

/*
 * The same over just the stable figures that match one of these keys or globs, in any order, so
 * that a change elsewhere keeps the cache. 0 for NULL, or if no stable figure matches.
 */
PROBED_API uint64_t probed_fingerprint_of(const probed_profile *profile, const char *const *keys,
                                          size_t count);

/* Rises with each publication. 0 for NULL. */
PROBED_API uint64_t probed_generation(const probed_profile *profile);

/* False while a stable value is pending or noisy, so that the fingerprint may still change. */
PROBED_API bool probed_is_settled(const probed_profile *profile);

/* True if the profile is pinned or nothing newer is published. May read files. False for NULL. */
PROBED_API bool probed_is_current(const probed_profile *profile);

/*
 * A watch tells of publications through a descriptor, for a program with an event loop. Open the
 * watch first and the profile second, and no change is missed. One thread at a time may use a
 * watch, and after fork() only one of the two processes; the other may close it.
 */
PROBED_API probed_watch *probed_watch_open(const probed_options *options, probed_error *error);
PROBED_API void probed_watch_close(probed_watch *watch);

/* To poll for reading. It stays the watch's own. -1 for NULL. */
PROBED_API int probed_watch_fd(const probed_watch *watch);

/*
 * Never blocks. Returns 1 if a profile was published since the last call, 0 if none was, and -1 if
 * the daemon has gone: close the watch then, and open another later.
 */
PROBED_API int probed_watch_read(probed_watch *watch, probed_error *error);

#ifdef __cplusplus
}
#endif

#endif
