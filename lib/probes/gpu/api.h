/*
 * What a GPU API must provide. Each has a file or folder under api/, and a word in apis.h.
 *
 * A back end runs in a process of its own, which lists the devices, opens at most one and ends
 * without returning. So it has nothing to release, and a driver that crashes or hangs takes little
 * with it. Every call waits for its work. PROBED_ERROR_UNAVAILABLE means that a driver or feature
 * is absent; any other error, that it failed.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/host/gpus.h"
#include "lib/probes/gpu/apis.h"
#include "lib/probes/gpu/program.h"

enum { GPUS_MAX = 16 };

/* In the order in which devices are numbered. */
enum gpu_kind { GPU_DISCRETE, GPU_INTEGRATED, GPU_SOFTWARE, GPU_KIND_COUNT };

/* What can be told of a device without opening it. What the API does not tell is empty or 0. */
struct gpu_identity {
    char name[128];
    char driver[96]; /* its name and version */
    char bus[BUS_ADDRESS_SIZE];
    uint32_t vendor; /* the PCI id */
    enum gpu_kind kind;
};

/* A field that the API does not tell is 0. */
struct gpu_limits {
    bool has_f16, has_f64;
    unsigned lanes;      /* the widest vector that its language has */
    unsigned group_size; /* the most threads in a group */
    unsigned groups;     /* the most groups in a dispatch */
    unsigned units;      /* cores, multiprocessors or compute units */
    uint64_t memory_bytes, free_bytes;
    uint64_t buffer_bytes; /* the largest buffer that a kernel can address */
    uint64_t cache_bytes;  /* the last level */
};

/* The first three are the spaces of that name. */
enum gpu_buffer { BUFFER_OUTPUT, BUFFER_TABLE, BUFFER_BULK, BUFFER_COUNT };

enum gpu_direction { HOST_TO_DEVICE, DEVICE_TO_HOST };

/*
 * A matrix kernel, which each API must write in its own words. It has `chains` accumulator tiles,
 * and every element of tile j starts as j. Each trip adds A * B to each tile `steps` times, where A
 * is all arguments[ARGUMENT_CONSTANTS], which is 1 or 2, and B is all ones. Each thread then stores
 * the sum of one element from every tile, as an integer.
 */
struct matrix_form {
    const char *type;        /* input and sum, as "bf16_f32". Of several forms, the best counts. */
    const char *instruction; /* for people */
    unsigned m, n, k;        /* an instruction multiplies m x k by k x n */
    unsigned team;           /* threads that do so together */
    unsigned chains, steps;
    unsigned group_size;
};

/* Each back end defines its own. */
struct gpu_driver;
struct gpu_kernel;

struct gpu_api {
    const char *name;

    /*
     * Loads the driver and fills in up to GPUS_MAX devices. Even that wakes a GPU, so it must load
     * no driver of the `sleeping` vendors, or else fail.
     */
    struct gpu_driver *(*load)(const struct gpu_vendors *sleeping, struct gpu_identity *devices,
                               size_t *count, probed_error *error);
    bool (*open)(struct gpu_driver *driver, size_t index, struct gpu_limits *limits,
                 probed_error *error);

    /* Each succeeds once, before anything is compiled. A failure may be tried again with less. */
    bool (*allocate)(struct gpu_driver *driver, enum gpu_buffer buffer, size_t bytes,
                     probed_error *error);
    void *(*allocate_staging)(struct gpu_driver *driver, size_t bytes, probed_error *error);

    /*
     * Between the start of the staging memory, which is the host's and pinned, and a buffer. The
     * table is filled before anything is compiled. Times are by the device's own clock.
     */
    bool (*copy)(struct gpu_driver *driver, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error);

    /* Without fast math. It may lower *group_size to a power of two that the kernel allows. */
    struct gpu_kernel *(*compile)(struct gpu_driver *driver, const struct program *program,
                                  unsigned *group_size, probed_error *error);
    bool (*run)(struct gpu_driver *driver, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error);

    /* The open device's forms, then NULL. Both are NULL for an API without any. */
    const struct matrix_form *(*matrix_form)(struct gpu_driver *driver, size_t index);
    struct gpu_kernel *(*compile_matrix)(struct gpu_driver *driver, const struct matrix_form *form,
                                         probed_error *error);
};

#define GPU_API_DECLARATION(name) extern const struct gpu_api gpu_##name;
GPU_APIS(GPU_API_DECLARATION)

/* In the order of apis.h; then NULL. */
extern const struct gpu_api *const gpu_apis[];
