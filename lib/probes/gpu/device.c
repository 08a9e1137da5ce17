#include "lib/probes/gpu/device.h"

#include <math.h>
#include <string.h>

/* With less than this free, even our small buffers could make another program's next one fail. */
#define FREE_MIN_BYTES (256 * MIB)
enum { SHARE_OF_FREE = 4 }; /* we take at most one part in so many */

#define BULK_PERIOD_BYTES (BULK_PERIOD_WORDS * sizeof(uint32_t))
#define BULK_MAX_BYTES (1024 * MIB)
#define STAGING_MAX_BYTES (64 * MIB)

/* For a device that does not tell. The cards with the largest caches have much memory too. */
static uint64_t assumed_cache_bytes(const struct device *device)
{
    enum { MEMORY_PER_CACHE = 128 };
    uint64_t bytes =
        device->kind == GPU_DISCRETE ? device->limits.memory_bytes / MEMORY_PER_CACHE : 0;

    return size_min(size_max(bytes, 32 * MIB), 128 * MIB);
}

static size_t cache_multiple(const struct device *device, size_t times, size_t low, size_t high)
{
    uint64_t cache =
        device->limits.cache_bytes ? device->limits.cache_bytes : assumed_cache_bytes(device);

    return size_min(size_max(times * cache, low), high);
}

/* A power of two. Some drivers leave a last-level cache out, so it is never small by choice. */
static size_t choose_bulk_size(const struct device *device, uint64_t free_bytes)
{
    size_t wanted = cache_multiple(device, 16, 512 * MIB, BULK_MAX_BYTES);
    size_t allowed = free_bytes / SHARE_OF_FREE;
    size_t size = BULK_PERIOD_BYTES;

    if (device->limits.buffer_bytes)
        allowed = size_min(allowed, device->limits.buffer_bytes);
    while (size < wanted && 2 * size <= allowed)
        size *= 2;
    return size;
}

static bool allocate(struct device *device, uint64_t free_bytes, uint64_t host_free_bytes,
                     probed_error *error)
{
    const struct gpu_api *api = device->api;

    if (!api->allocate(device->driver, BUFFER_OUTPUT, THREADS_MAX * sizeof(uint32_t), error) ||
        !api->allocate(device->driver, BUFFER_TABLE, TABLE_WORDS * sizeof(uint32_t), error))
        return false;

    /* A refusal means that the device is fuller than it said, so the next try asks for little. */
    device->bulk_bytes = choose_bulk_size(device, free_bytes);
    if (!api->allocate(device->driver, BUFFER_BULK, device->bulk_bytes, error) &&
        !api->allocate(device->driver, BUFFER_BULK, device->bulk_bytes = BULK_PERIOD_BYTES, error))
        return false;

    device->staging_bytes = size_min(device->bulk_bytes, STAGING_MAX_BYTES);
    while (device->staging_bytes > size_max(host_free_bytes / SHARE_OF_FREE, BULK_PERIOD_BYTES))
        device->staging_bytes /= 2;
    device->staging = api->allocate_staging(device->driver, device->staging_bytes, error);
    return device->staging != NULL;
}

bool device_open(struct device *device, size_t index, uint64_t host_free_bytes, probed_error *error)
{
    const struct gpu_limits *limits = &device->limits;
    double seconds;

    if (!device->api->open(device->driver, index, &device->limits, error))
        return false;
    if (limits->free_bytes && limits->free_bytes < FREE_MIN_BYTES)
        return FAIL(error, PROBED_ERROR_NO_MEMORY, "the GPU is nearly full: %zu MiB are free",
                    (size_t)(limits->free_bytes / MIB));

    /* Where the driver does not tell what is free, most of it is taken to be in use. */
    uint64_t free_bytes = limits->free_bytes ? limits->free_bytes : limits->memory_bytes / 4;
    if (!host_free_bytes)
        host_free_bytes = BULK_MAX_BYTES;
    if (device->kind == GPU_SOFTWARE)
        free_bytes = host_free_bytes;
    else if (device->kind == GPU_INTEGRATED)
        free_bytes = size_min(free_bytes, host_free_bytes);
    if (!allocate(device, free_bytes, host_free_bytes, error))
        return false;

    for (size_t i = 0; i < TABLE_WORDS; i++)
        device->staging[i] = memory_word(SPACE_TABLE, i);
    return device->api->copy(device->driver, HOST_TO_DEVICE, BUFFER_TABLE, 0,
                             TABLE_WORDS * sizeof(uint32_t), &seconds, error);
}

bool device_has_room(const struct device *device, probed_error *error)
{
    /* A server's CPU may report the caches of all its cores, of which we get few. */
    size_t needed = cache_multiple(device, 4, 64 * MIB,
                                   device->kind == GPU_SOFTWARE ? 256 * MIB : BULK_MAX_BYTES);

    return device->bulk_bytes >= needed ||
           FAIL(error, PROBED_ERROR_NO_MEMORY,
                "too little free memory: it takes %zu MiB, and %zu MiB could be spared",
                needed / MIB, device->bulk_bytes / MIB);
}

void device_fill_staging(struct device *device)
{
    for (size_t i = 0; i < BULK_PERIOD_WORDS; i++)
        device->staging[i] = memory_word(SPACE_BULK, i);
    for (size_t done = BULK_PERIOD_BYTES; done < device->staging_bytes; done += BULK_PERIOD_BYTES)
        memcpy((char *)device->staging + done, device->staging, BULK_PERIOD_BYTES);
}

/* For a copy whose time is of no interest, and may be too short for the device's clock. */
static bool move(struct device *device, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, probed_error *error)
{
    double seconds;

    return device_copy(device, direction, buffer, offset, bytes, &seconds, error);
}

bool device_fill_bulk(struct device *device, probed_error *error)
{
    if (device->bulk_filled)
        return true;
    device_fill_staging(device);
    for (size_t done = 0; done < device->bulk_bytes; done += device->staging_bytes)
        if (!move(device, HOST_TO_DEVICE, BUFFER_BULK, done, device->staging_bytes, error))
            return false;
    device->bulk_filled = true;
    return true;
}

static bool review(struct device *device, bool ok, const double *seconds, probed_error *error)
{
    device->lost |= !ok;
    return ok && ((*seconds >= 0 && isfinite(*seconds)) ||
                  FAIL(error, PROBED_ERROR_DAMAGED, "the device's clock gave no valid time"));
}

bool device_copy(struct device *device, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error)
{
    return review(
        device, device->api->copy(device->driver, direction, buffer, offset, bytes, seconds, error),
        seconds, error);
}

bool device_run(struct device *device, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error)
{
    return review(device,
                  device->api->run(device->driver, kernel, groups, arguments, seconds, error),
                  seconds, error);
}

bool device_check(struct device *device, const struct answer *answer, probed_error *error)
{
    return move(device, DEVICE_TO_HOST, answer->space == SPACE_BULK ? BUFFER_BULK : BUFFER_OUTPUT,
                answer->offset_bytes, answer->size_bytes, error) &&
           (memcmp(device->staging, answer->words, answer->size_bytes) == 0 ||
            FAIL(error, PROBED_ERROR_DAMAGED, "the kernel computed a wrong result"));
}
