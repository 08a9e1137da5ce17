/*
 * Metal, without Apple's headers. Each call has a pool of its own: command buffers, encoders and
 * errors are autoreleased, and nothing else in this process would drain them.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/probes/gpu/api.h"
#include "lib/probes/gpu/api/metal/objc.h"
#include "lib/probes/gpu/api/metal/source.h"
#include "lib/probes/gpu/library.h"

enum { STORAGE_SHARED = 0, STORAGE_PRIVATE = 2 << 4 };
enum { FAMILY_APPLE7 = 1007, STATUS_COMPLETED = 4, MATH_SAFE = 0 };
enum { LANGUAGE_DEFAULT = 0, LANGUAGE_3_1 = (3 << 16) + 1 };
enum { GROUP_SIZE_MAX = 1024 }; /* of any device; each pipeline tells its own */
enum { VENDOR_APPLE = 0x106b };

struct functions {
    objc_id (*copy_all_devices)(void);
    objc_id (*create_default_device)(void);
};

struct gpu_driver {
    struct objc objc;
    struct functions metal;
    objc_id devices[GPUS_MAX];
    objc_id device, queue, staging, buffers[BUFFER_COUNT];
    bool has_matrices, has_bfloat;
};

struct gpu_kernel {
    objc_id pipeline;
    unsigned group_size;
};

static bool load_libraries(struct gpu_driver *driver, probed_error *error)
{
    static const char *const metal[] = {"/System/Library/Frameworks/Metal.framework/Metal", NULL};
    static const char *const graphics[] = {
        "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics", NULL};
    static const struct driver_symbol symbols[] = {
        {"MTLCopyAllDevices", offsetof(struct functions, copy_all_devices), NULL},
        {"MTLCreateSystemDefaultDevice", offsetof(struct functions, create_default_device), NULL},
    };
    void *library = library_open(metal, error);

    /* Without CoreGraphics there is no default device. */
    return library && library_open(graphics, error) && objc_load(&driver->objc, error) &&
           library_bind(library, symbols, COUNT(symbols), &driver->metal, error);
}

/* The default comes last: under launchd or ssh there may be none, and asking can switch GPUs. */
static size_t list_devices(struct gpu_driver *driver)
{
    const struct objc *objc = &driver->objc;
    objc_id list = driver->metal.copy_all_devices(); /* never released, so its devices last */
    size_t count = size_min(send_number(objc, list, "count"), GPUS_MAX);

    for (size_t i = 0; i < count; i++)
        driver->devices[i] = send_object_number(objc, list, "objectAtIndex:", i);
    if (count == 0 && (driver->devices[0] = driver->metal.create_default_device()))
        count = 1;
    return count;
}

static objc_id process_info(const struct objc *objc)
{
    return send_object(objc, objc->get_class("NSProcessInfo"), "processInfo");
}

static bool system_is_at_least(const struct objc *objc, unsigned major, unsigned minor)
{
    return send_bool_triple(objc, process_info(objc), "isOperatingSystemAtLeastVersion:",
                            (struct objc_triple){major, minor, 0});
}

static struct gpu_identity identify(const struct objc *objc, objc_id device)
{
    static const struct {
        const char *prefix;
        uint32_t id;
    } vendors[] = {{"Apple", VENDOR_APPLE},
                   {"AMD", VENDOR_AMD},
                   {"Intel", VENDOR_INTEL},
                   {"NVIDIA", VENDOR_NVIDIA}};
    struct gpu_identity identity = {
        .kind = send_bool(objc, device, "hasUnifiedMemory") ? GPU_INTEGRATED : GPU_DISCRETE};
    const char *name = objc_text(objc, device, "name");

    text_clean(identity.name, sizeof identity.name, name, strlen(name));
    /* The driver is part of the system. */
    text_format(identity.driver, sizeof identity.driver, "macOS %s",
                objc_text(objc, process_info(objc), "operatingSystemVersionString"));
    for (size_t i = 0; i < COUNT(vendors); i++)
        if (text_starts(name, vendors[i].prefix))
            identity.vendor = vendors[i].id;
    return identity;
}

static bool enumerate(struct gpu_driver *driver, const struct gpu_vendors *sleeping,
                      struct gpu_identity *devices, size_t *count, probed_error *error)
{
    const struct objc *objc = &driver->objc;

    if (sleeping->amd || sleeping->intel || sleeping->nvidia)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "it would wake a sleeping GPU");

    void *pool = objc->push_pool();
    bool has_clock = system_is_at_least(objc, 10, 15);
    *count = has_clock ? list_devices(driver) : 0;
    for (size_t i = 0; i < *count; i++)
        devices[i] = identify(objc, driver->devices[i]);
    objc->pop_pool(pool);
    return has_clock ||
           FAIL(error, PROBED_ERROR_UNAVAILABLE, "GPU timestamps need macOS 10.15 or later");
}

static struct gpu_driver *load(const struct gpu_vendors *sleeping, struct gpu_identity *devices,
                               size_t *count, probed_error *error)
{
    struct gpu_driver *driver = calloc(1, sizeof *driver);

    if ((driver || FAIL_MEMORY(error)) && load_libraries(driver, error) &&
        enumerate(driver, sleeping, devices, count, error))
        return driver;
    free(driver);
    return NULL;
}

static bool open_device(struct gpu_driver *driver, size_t index, struct gpu_limits *limits,
                        probed_error *error)
{
    const struct objc *objc = &driver->objc;
    void *pool = objc->push_pool();
    objc_id device = driver->device = driver->devices[index];
    uint64_t budget_bytes = send_number(objc, device, "recommendedMaxWorkingSetSize");
    uint64_t used_bytes = send_number(objc, device, "currentAllocatedSize");

    *limits = (struct gpu_limits){.has_f16 = true,
                                  .lanes = 4,
                                  .group_size = GROUP_SIZE_MAX,
                                  .memory_bytes = budget_bytes,
                                  .buffer_bytes = send_number(objc, device, "maxBufferLength")};
    /* A full device has 1 byte, since 0 would mean that the amount is unknown. */
    if (budget_bytes)
        limits->free_bytes = budget_bytes > used_bytes ? budget_bytes - used_bytes : 1;
    driver->has_matrices = send_bool_number(objc, device, "supportsFamily:", FAMILY_APPLE7);
    driver->has_bfloat = system_is_at_least(objc, 14, 0); /* which brought language 3.1 */
    driver->queue = send_object(objc, device, "newCommandQueue");
    objc->pop_pool(pool);
    return driver->queue || FAIL(error, PROBED_ERROR_SYSTEM, "cannot create a command queue");
}

static objc_id new_buffer(struct gpu_driver *driver, size_t bytes, unsigned storage,
                          probed_error *error)
{
    const struct objc *objc = &driver->objc;
    void *pool = objc->push_pool();
    objc_id buffer =
        send_object_numbers(objc, driver->device, "newBufferWithLength:options:", bytes, storage);

    objc->pop_pool(pool);
    if (!buffer)
        error_set(error, PROBED_ERROR_NO_MEMORY, "cannot allocate a buffer of %zu bytes", bytes);
    return buffer;
}

static bool allocate(struct gpu_driver *driver, enum gpu_buffer buffer, size_t bytes,
                     probed_error *error)
{
    driver->buffers[buffer] = new_buffer(driver, bytes, STORAGE_PRIVATE, error);
    return driver->buffers[buffer];
}

static void *allocate_staging(struct gpu_driver *driver, size_t bytes, probed_error *error)
{
    const struct objc *objc = &driver->objc;
    void *pool = objc->push_pool();

    driver->staging = new_buffer(driver, bytes, STORAGE_SHARED, error);
    void *contents = send_pointer(objc, driver->staging, "contents");
    objc->pop_pool(pool);
    return contents;
}

/* Of a compiler's log, this keeps the first error: warnings and blank lines may come before it. */
static bool fail(const struct objc *objc, const char *action, objc_id failure, probed_error *error)
{
    const char *text = objc_text(objc, failure, "localizedDescription");
    const char *first_error = strstr(text, "error: ");
    char line[160];

    text = first_error ? first_error : text + strspn(text, "\n");
    text_clean(line, sizeof line, text, strcspn(text, "\n"));
    return FAIL(error, PROBED_ERROR_SYSTEM, "cannot %s: %s", action,
                *line ? line : "Metal gives no reason");
}

/* A time that the device did not record comes back as 0 seconds. */
static bool submit(const struct objc *objc, objc_id commands, objc_id encoder, double *seconds,
                   probed_error *error)
{
    if (!encoder)
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot create a command encoder");
    send_void(objc, encoder, "endEncoding");
    send_void(objc, commands, "commit");
    send_void(objc, commands, "waitUntilCompleted");
    if (send_number(objc, commands, "status") != STATUS_COMPLETED)
        return fail(objc, "finish the work", send_object(objc, commands, "error"), error);

    double start_s = send_double(objc, commands, "GPUStartTime");
    double end_s = send_double(objc, commands, "GPUEndTime");
    *seconds = start_s > 0 && end_s > start_s ? end_s - start_s : 0;
    return true;
}

static bool copy(struct gpu_driver *driver, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error)
{
    static const char blit[] = "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:";
    const struct objc *objc = &driver->objc;
    void *pool = objc->push_pool();
    objc_id commands = send_object(objc, driver->queue, "commandBuffer");
    objc_id encoder = send_object(objc, commands, "blitCommandEncoder");
    objc_id memory = driver->buffers[buffer];

    if (direction == HOST_TO_DEVICE)
        send_void_ranges(objc, encoder, blit, driver->staging, 0, memory, offset, bytes);
    else
        send_void_ranges(objc, encoder, blit, memory, offset, driver->staging, 0, bytes);
    bool ok = submit(objc, commands, encoder, seconds, error);
    objc->pop_pool(pool);
    return ok;
}

/* Fast math is the default. The way to turn it off changed with macOS 15. */
static objc_id new_options(const struct objc *objc, unsigned language)
{
    objc_id options = send_object(objc, objc->get_class("MTLCompileOptions"), "new");

    if (objc_responds(objc, options, "setMathMode:"))
        send_void_number(objc, options, "setMathMode:", MATH_SAFE);
    else
        send_void_bool(objc, options, "setFastMathEnabled:", false);
    if (language != LANGUAGE_DEFAULT)
        send_void_number(objc, options, "setLanguageVersion:", language);
    return options;
}

static objc_id new_pipeline(struct gpu_driver *driver, const char *source, unsigned language,
                            probed_error *error)
{
    const struct objc *objc = &driver->objc;
    objc_id failure = NULL;
    objc_id pipeline = NULL;
    objc_id options = new_options(objc, language);
    objc_id library = send_object_objects_error(
        objc, driver->device, "newLibraryWithSource:options:error:", objc_string(objc, source),
        options, &failure);
    objc_id function = send_object_object(
        objc, library, "newFunctionWithName:", objc_string(objc, METAL_KERNEL_NAME));

    if (function) {
        failure = NULL; /* it may hold warnings */
        pipeline = send_object_object_error(
            objc, driver->device, "newComputePipelineStateWithFunction:error:", function, &failure);
    }
    if (!pipeline)
        (void)fail(objc, "compile", failure, error);
    send_void(objc, function, "release");
    send_void(objc, library, "release");
    send_void(objc, options, "release");
    return pipeline;
}

/* Takes the source, which is NULL if printing it failed. */
static struct gpu_kernel *build(struct gpu_driver *driver, char *source, unsigned language,
                                unsigned *group_size, probed_error *error)
{
    const struct objc *objc = &driver->objc;
    void *pool = objc->push_pool();
    objc_id pipeline = source ? new_pipeline(driver, source, language, error) : NULL;
    size_t allowed = send_number(objc, pipeline, "maxTotalThreadsPerThreadgroup");
    struct gpu_kernel *kernel = pipeline ? malloc(sizeof *kernel) : NULL;

    objc->pop_pool(pool);
    free(source);
    if (!pipeline || (!kernel && !FAIL_MEMORY(error)))
        return NULL;
    while (*group_size > size_max(allowed, 1))
        *group_size /= 2;
    *kernel = (struct gpu_kernel){pipeline, *group_size};
    return kernel;
}

static struct gpu_kernel *compile(struct gpu_driver *driver, const struct program *program,
                                  unsigned *group_size, probed_error *error)
{
    return build(driver, metal_print_program(program, error), LANGUAGE_DEFAULT, group_size, error);
}

static bool run(struct gpu_driver *driver, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error)
{
    const struct objc *objc = &driver->objc;
    void *pool = objc->push_pool();
    objc_id commands = send_object(objc, driver->queue, "commandBuffer");
    objc_id encoder = send_object(objc, commands, "computeCommandEncoder");

    send_void_object(objc, encoder, "setComputePipelineState:", kernel->pipeline);
    for (unsigned slot = 0; slot <= METAL_SLOT_CONSTANT_TABLE; slot++) {
        objc_id buffer = driver->buffers[slot == METAL_SLOT_CONSTANT_TABLE ? BUFFER_TABLE : slot];

        if (buffer)
            send_void_binding(objc, encoder, "setBuffer:offset:atIndex:", buffer, 0, slot);
    }
    send_void_binding(objc, encoder, "setBytes:length:atIndex:", arguments,
                      ARGUMENT_COUNT * sizeof *arguments, METAL_SLOT_ARGUMENTS);
    send_void_triples(objc, encoder, "dispatchThreadgroups:threadsPerThreadgroup:",
                      (struct objc_triple){groups, 1, 1},
                      (struct objc_triple){kernel->group_size, 1, 1});
    bool ok = submit(objc, commands, encoder, seconds, error);
    objc->pop_pool(pool);
    return ok;
}

static const struct matrix_form *matrix_form(struct gpu_driver *driver, size_t index)
{
    if (!driver->has_matrices || index >= metal_form_count ||
        (metal_forms[index].needs_bfloat && !driver->has_bfloat))
        return NULL;
    return &metal_forms[index].form;
}

static struct gpu_kernel *compile_matrix(struct gpu_driver *driver, const struct matrix_form *form,
                                         probed_error *error)
{
    const struct metal_form *own = CONTAINER_OF(form, const struct metal_form, form);
    unsigned group_size = form->group_size;
    /* The default language follows the SDK that the program was linked with, which may be old. */
    struct gpu_kernel *kernel =
        build(driver, metal_print_matrix(own, error),
              own->needs_bfloat ? LANGUAGE_3_1 : LANGUAGE_DEFAULT, &group_size, error);

    if (!kernel || group_size == form->group_size)
        return kernel;
    free(kernel);
    error_set(error, PROBED_ERROR_UNAVAILABLE, "it needs groups of %u threads, and may have %u",
              form->group_size, group_size);
    return NULL;
}

const struct gpu_api gpu_metal = {.name = "metal",
                                  .load = load,
                                  .open = open_device,
                                  .allocate = allocate,
                                  .allocate_staging = allocate_staging,
                                  .copy = copy,
                                  .compile = compile,
                                  .run = run,
                                  .matrix_form = matrix_form,
                                  .compile_matrix = compile_matrix};
