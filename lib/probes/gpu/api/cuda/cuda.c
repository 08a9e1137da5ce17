/* The CUDA driver API. All work goes to the default stream of the device's primary context. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/probes/gpu/api/cuda/driver.h"
#include "lib/probes/gpu/api/cuda/ptx.h"
#include "lib/probes/gpu/api/cuda/tensor.h"
#include "lib/probes/gpu/library.h"

/* clang-format off */
#define FIELD(name, suffix, parameters) int (*name) parameters;
#define CUDA_SYMBOL(name, suffix, parameters) {"cu" #name #suffix, offsetof(struct cuda, name), NULL},
#define NVML_SYMBOL(name, suffix, parameters) {"nvml" #name #suffix, offsetof(struct nvml, name), NULL},
struct cuda { CUDA_FUNCTIONS(FIELD) };
struct nvml { NVML_FUNCTIONS(FIELD) };
static const struct driver_symbol cuda_symbols[] = {CUDA_FUNCTIONS(CUDA_SYMBOL)};
static const struct driver_symbol nvml_symbols[] = {NVML_FUNCTIONS(NVML_SYMBOL)};

static const struct {
    cu_result result;
    int code;
    const char *text;
} explanations[] = {
    {CU_ERROR_STUB_LIBRARY,             PROBED_ERROR_UNAVAILABLE, "libcuda.so.1 is the toolkit's stub, not a driver"},
    {CU_ERROR_NO_DEVICE,                PROBED_ERROR_UNAVAILABLE, "no device"},
    {CU_ERROR_DEVICE_UNAVAILABLE,       PROBED_ERROR_UNAVAILABLE, "the GPU is reserved for another process"},
    {CU_ERROR_UNSUPPORTED_PTX_VERSION,  PROBED_ERROR_UNAVAILABLE, "the driver is too old for this kernel's PTX; update it"},
    {CU_ERROR_JIT_COMPILER_NOT_FOUND,   PROBED_ERROR_UNAVAILABLE, "the driver's PTX compiler is missing; install libnvidia-ptxjitcompiler"},
    {CU_ERROR_JIT_COMPILATION_DISABLED, PROBED_ERROR_UNAVAILABLE, "the driver's PTX compiler is switched off; unset CUDA_DISABLE_PTX_JIT"},
    {CU_ERROR_SYSTEM_DRIVER_MISMATCH,   PROBED_ERROR_SYSTEM,      "libcuda.so.1 and the kernel's driver differ in version; reboot after an update"},
    {CU_ERROR_LAUNCH_TIMEOUT,           PROBED_ERROR_TIMEOUT,     "the display's watchdog stopped it"},
    {CU_ERROR_OUT_OF_MEMORY,            PROBED_ERROR_NO_MEMORY,   "out of memory"},
};
/* clang-format on */

/* A context takes several hundred MiB, more on a large GPU, before it can say what is free. */
enum { CONTEXT_MIB = 256, CONTEXT_MIB_PER_UNIT = 4 };

struct gpu_driver {
    struct cuda cu;
    cu_device devices[GPUS_MAX];
    unsigned capability;
    cu_event *start, *end;
    cu_address buffers[BUFFER_COUNT];
    void *staging;
    uint32_t table[TABLE_WORDS]; /* each module has constant memory of its own to fill */
};

struct gpu_kernel {
    cu_function *function;
    unsigned group_size;
};

static bool check(const struct gpu_driver *driver, cu_result result, const char *doing,
                  probed_error *error)
{
    const char *text = NULL;

    if (result == CU_SUCCESS)
        return true;
    for (size_t i = 0; i < COUNT(explanations); i++)
        if (explanations[i].result == result)
            return FAIL(error, explanations[i].code, "cannot %s: %s", doing, explanations[i].text);
    driver->cu.GetErrorString(result, &text);
    return FAIL(error, PROBED_ERROR_SYSTEM, "cannot %s: %s (CUDA error %d)", doing,
                text ? text : "unknown cause", result);
}

/* 0 if the driver does not tell. */
static unsigned attribute(const struct gpu_driver *driver, cu_device device, int which)
{
    int value = 0;

    return driver->cu.DeviceGetAttribute(&value, which, device) == CU_SUCCESS ? (unsigned)value : 0;
}

static struct gpu_identity identify(const struct gpu_driver *driver, cu_device device)
{
    bool integrated = attribute(driver, device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    struct gpu_identity identity = {.vendor = VENDOR_NVIDIA,
                                    .kind = integrated ? GPU_INTEGRATED : GPU_DISCRETE};
    int version = 0;

    driver->cu.DeviceGetName(identity.name, sizeof identity.name - 1, device);
    if (driver->cu.DriverGetVersion(&version) == CU_SUCCESS)
        text_format(identity.driver, sizeof identity.driver, "CUDA %d.%d", version / 1000,
                    version % 1000 / 10);
    if (!integrated)
        text_format(identity.bus, sizeof identity.bus, BUS_ADDRESS_FORMAT,
                    attribute(driver, device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                    attribute(driver, device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                    attribute(driver, device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID), 0U);
    return identity;
}

/* The driver would load that module through a set-uid helper, which a service may not run. */
static bool start_driver(struct gpu_driver *driver, probed_error *error)
{
    return check(driver, driver->cu.Init(0), "start the driver", error) ||
           (access("/dev/nvidia-uvm", F_OK) != 0 &&
            FAIL_WITHIN(error,
                        "/dev/nvidia-uvm is missing (as root, run \"nvidia-modprobe -u -c 0\")"));
}

static bool list_devices(struct gpu_driver *driver, struct gpu_identity *devices, size_t *count,
                         probed_error *error)
{
    void *library = library_open((const char *const[]){"libcuda.so.1", NULL}, error);
    int found = 0;

    if (!library || !library_bind(library, cuda_symbols, COUNT(cuda_symbols), &driver->cu, error) ||
        !start_driver(driver, error) ||
        !check(driver, driver->cu.DeviceGetCount(&found), "list the devices", error))
        return false;
    *count = size_min((size_t)found, GPUS_MAX);
    for (size_t i = 0; i < *count; i++) {
        if (!check(driver, driver->cu.DeviceGet(&driver->devices[i], (int)i), "list the devices",
                   error))
            return false;
        devices[i] = identify(driver, driver->devices[i]);
    }
    return true;
}

static struct gpu_driver *load(const struct gpu_vendors *sleeping, struct gpu_identity *devices,
                               size_t *count, probed_error *error)
{
    if (sleeping->nvidia) {
        error_set(error, PROBED_ERROR_UNAVAILABLE, "its driver would wake a sleeping GPU");
        return NULL;
    }

    struct gpu_driver *driver = calloc(1, sizeof *driver);
    if (driver ? list_devices(driver, devices, count, error) : FAIL_MEMORY(error))
        return driver;
    free(driver);
    return NULL;
}

/* NVML tells what is free without a context. Where it is absent or will not say, go ahead. */
static bool has_room_for_context(const struct gpu_driver *driver, cu_device device,
                                 probed_error *error)
{
    void *library = library_open((const char *const[]){"libnvidia-ml.so.1", NULL}, NULL);
    struct gpu_identity identity = identify(driver, device);
    unsigned units = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    struct nvml nvml;
    struct nvml_memory memory;
    nvml_device *handle;

    if (!library || !identity.bus[0] ||
        !library_bind(library, nvml_symbols, COUNT(nvml_symbols), &nvml, NULL) ||
        nvml.Init() != 0 || nvml.DeviceGetHandleByPciBusId(identity.bus, &handle) != 0 ||
        nvml.DeviceGetMemoryInfo(handle, &memory) != 0)
        return true;
    return memory.free_bytes / MIB >= CONTEXT_MIB + CONTEXT_MIB_PER_UNIT * units ||
           FAIL(error, PROBED_ERROR_NO_MEMORY, "the GPU is nearly full: %llu of %llu MiB are free",
                memory.free_bytes / MIB, memory.total_bytes / MIB);
}

static bool open_device(struct gpu_driver *driver, size_t index, struct gpu_limits *limits,
                        probed_error *error)
{
    const struct cuda *cu = &driver->cu;
    cu_device device = driver->devices[index];
    cu_context *context;
    size_t free_bytes, total_bytes;

    if (!has_room_for_context(driver, device, error) ||
        !check(driver, cu->DevicePrimaryCtxRetain(&context, device), "open the GPU", error) ||
        !check(driver, cu->CtxSetCurrent(context), "open the GPU", error) ||
        !check(driver, cu->MemGetInfo(&free_bytes, &total_bytes), "ask for free memory", error) ||
        !check(driver, cu->EventCreate(&driver->start, 0), "create a timer", error) ||
        !check(driver, cu->EventCreate(&driver->end, 0), "create a timer", error))
        return false;
    driver->capability =
        10 * attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute(driver, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    *limits = (struct gpu_limits){
        .has_f16 = driver->capability >= CAPABILITY_F16,
        .has_f64 = true,
        .lanes = PTX_LANES,
        .group_size = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .groups = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
        .units = attribute(driver, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .memory_bytes = total_bytes,
        .free_bytes = size_max(free_bytes, 1), /* 0 would mean unknown */
        .buffer_bytes = total_bytes,
        .cache_bytes = attribute(driver, device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
    return true;
}

static bool allocate(struct gpu_driver *driver, enum gpu_buffer buffer, size_t bytes,
                     probed_error *error)
{
    return check(driver, driver->cu.MemAlloc(&driver->buffers[buffer], bytes), "allocate a buffer",
                 error);
}

static void *allocate_staging(struct gpu_driver *driver, size_t bytes, probed_error *error)
{
    cu_result result = driver->cu.MemAllocHost(&driver->staging, bytes);

    return check(driver, result, "pin host memory", error) ? driver->staging : NULL;
}

/*
 * An idle device stamps the first event at once, so whatever the host does before it has queued
 * the work is counted. Callers do nothing else between the two.
 */
static bool start_timer(struct gpu_driver *driver, const char *doing, probed_error *error)
{
    return check(driver, driver->cu.EventRecord(driver->start, NULL), doing, error);
}

static bool stop_timer(struct gpu_driver *driver, cu_result queued, const char *doing,
                       double *seconds, probed_error *error)
{
    const struct cuda *cu = &driver->cu;
    float milliseconds;

    if (!check(driver, queued, doing, error) ||
        !check(driver, cu->EventRecord(driver->end, NULL), doing, error) ||
        !check(driver, cu->EventSynchronize(driver->end), doing, error) ||
        !check(driver, cu->EventElapsedTime(&milliseconds, driver->start, driver->end),
               "read the timer", error))
        return false;
    *seconds = milliseconds * 1e-3;
    return true;
}

static bool copy(struct gpu_driver *driver, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error)
{
    cu_address address = driver->buffers[buffer] + offset;

    if (direction == HOST_TO_DEVICE && buffer == BUFFER_TABLE && offset < sizeof driver->table)
        memcpy((char *)driver->table + offset, driver->staging,
               size_min(bytes, sizeof driver->table - offset));
    if (!start_timer(driver, "copy", error))
        return false;

    cu_result queued = direction == HOST_TO_DEVICE
                           ? driver->cu.MemcpyHtoDAsync(address, driver->staging, bytes, NULL)
                           : driver->cu.MemcpyDtoHAsync(driver->staging, address, bytes, NULL);
    return stop_timer(driver, queued, "copy", seconds, error);
}

static bool load_module(struct gpu_driver *driver, const char *text, cu_module **module,
                        probed_error *error)
{
    char log[1024] = "";
    int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the API takes the size in a pointer's place */
    void *values[] = {log, (void *)(sizeof log - 1)};
    cu_result result = driver->cu.ModuleLoadDataEx(module, text, COUNT(options), options, values);
    probed_error cause;

    if (check(driver, result, "compile", &cause))
        return true;
    log[strcspn(log, "\n")] = '\0';
    return FAIL(error, cause.code, "%s%s%s", cause.message, log[0] ? ": " : "", log);
}

static bool fill_constants(struct gpu_driver *driver, cu_module *module, probed_error *error)
{
    const char *doing = "fill constant memory";
    cu_address address;
    size_t bytes;

    return check(driver, driver->cu.ModuleGetGlobal(&address, &bytes, module, PTX_CONSTANT_TABLE),
                 doing, error) &&
           check(driver, driver->cu.MemcpyHtoD(address, driver->table, sizeof driver->table), doing,
                 error);
}

/* Takes the text, which is NULL if printing has failed. */
static struct gpu_kernel *build(struct gpu_driver *driver, char *text, bool has_constants,
                                unsigned group_size, probed_error *error)
{
    const struct cuda *cu = &driver->cu;
    const char *doing = "load the kernel";
    cu_module *module;
    cu_function *function;
    int threads_max;
    bool loaded = text && load_module(driver, text, &module, error);

    free(text);
    if (!loaded || (has_constants && !fill_constants(driver, module, error)) ||
        !check(driver, cu->ModuleGetFunction(&function, module, PTX_KERNEL), doing, error) ||
        !check(
            driver,
            cu->FuncGetAttribute(&threads_max, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function),
            doing, error))
        return NULL;
    while (group_size > 1 && group_size > (unsigned)threads_max)
        group_size /= 2;

    struct gpu_kernel *kernel = malloc(sizeof *kernel);
    if (kernel)
        *kernel = (struct gpu_kernel){function, group_size};
    else
        error_set(error, PROBED_ERROR_NO_MEMORY, "out of memory");
    return kernel;
}

static struct gpu_kernel *compile(struct gpu_driver *driver, const struct program *program,
                                  unsigned *group_size, probed_error *error)
{
    struct gpu_kernel *kernel =
        build(driver, ptx_print(program, driver->capability, error),
              program_uses_space(program, SPACE_CONSTANT), *group_size, error);

    if (kernel)
        *group_size = kernel->group_size;
    return kernel;
}

static bool run(struct gpu_driver *driver, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error)
{
    const char *doing = "run the kernel";
    void *parameters[BUFFER_COUNT + ARGUMENT_COUNT];

    for (size_t i = 0; i < BUFFER_COUNT; i++)
        parameters[i] = &driver->buffers[i];
    for (size_t i = 0; i < ARGUMENT_COUNT; i++)
        parameters[BUFFER_COUNT + i] = (void *)&arguments[i];
    if (!start_timer(driver, doing, error))
        return false;

    cu_result queued = driver->cu.LaunchKernel(kernel->function, groups, 1, 1, kernel->group_size,
                                               1, 1, 0, NULL, parameters, NULL);
    return stop_timer(driver, queued, doing, seconds, error);
}

static const struct matrix_form *matrix_form(struct gpu_driver *driver, size_t index)
{
    return tensor_form(driver->capability, index);
}

/* No form has over 256 threads in a group, and those fit whatever registers each takes. */
static struct gpu_kernel *compile_matrix(struct gpu_driver *driver, const struct matrix_form *form,
                                         probed_error *error)
{
    return build(driver, tensor_print(form, error), false, form->group_size, error);
}

const struct gpu_api gpu_cuda = {
    .name = "cuda",
    .load = load,
    .open = open_device,
    .allocate = allocate,
    .allocate_staging = allocate_staging,
    .copy = copy,
    .compile = compile,
    .run = run,
    .matrix_form = matrix_form,
    .compile_matrix = compile_matrix,
};
