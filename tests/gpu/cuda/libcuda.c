/*
 * A test double of libcuda.so.1. A launch only advances a virtual clock, by what its instructions
 * cost; a thread is run when a word that it stores is downloaded. Misuse ends the process, and is
 * written to the file FAKE_CUDA_LOG along with what else a test cannot see.
 */
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/probes/gpu/api/cuda/driver.h"
#include "tests/gpu/cuda/machine.h"
#include "tests/gpu/cuda/scenario.h"

#define DECLARE(name, suffix, parameters) int cu##name##suffix parameters;
CUDA_FUNCTIONS(DECLARE)
PEER_FUNCTIONS(DECLARE)

#define REQUIRE(condition) ((condition) ? (void)0 : misuse("%s: not so: %s", __func__, #condition))

enum { INVALID_VALUE = 1, INVALID_PTX = 218, ILLEGAL_ADDRESS = 700 };
enum { PARAMETER_OUTPUT = 0, PARAMETER_TRIPS = 3 };

/* Per second, for the first device; the second is half as fast. The slowest sets the time. */
static const struct cost RATES = {
    .instructions = 400e9, .fmas = 50e9, .global_bytes = 80e9, .matrix_ops = 2000e9};
static const double UPLOAD_BYTES_PER_S = 2e9, DOWNLOAD_BYTES_PER_S = 1e9, OVERHEAD_S = 3e-6;

struct cu_context {
    cu_device device;
};

struct cu_event {
    double time_s;
    bool recorded;
};

struct cu_function {
    struct code code;
    char *text;
};

struct cu_module {
    struct cu_function function;
};

struct region {
    char *start;
    size_t bytes;
};

static struct {
    bool initialised;
    struct cu_context primary, *current;
    struct region regions[16], pinned;
    size_t region_count, used_bytes;
    double now_s, waited_s, longest_s;
    cu_result sticky;
    struct cu_function *last; /* NULL once its stores no longer matter */
    struct launch launch;
} gpu;

PRINTF(2, 0) static void record_list(const char *kind, const char *format, va_list args)
{
    const char *path = getenv("FAKE_CUDA_LOG");
    FILE *file = fopen(path ? path : "/dev/stderr", "a");

    if (!file)
        abort();
    fprintf(file, "%s ", kind);
    vfprintf(file, format, args);
    fputc('\n', file);
    fclose(file);
}

PRINTF(2, 3) static void record(const char *kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    record_list(kind, format, args);
    va_end(args);
}

void misuse(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    record_list("misuse", format, args);
    va_end(args);
    _exit(EXIT_FAILURE);
}

static bool picks(const char *fault, const struct cu_function *function)
{
    const char *text = getenv(fault);

    return text && function && strstr(function->text, text);
}

static unsigned capability(void)
{
    return setting("FAKE_CUDA_CAPABILITY", 90);
}

static bool holds(const struct region *region, uint64_t address, size_t bytes)
{
    return address >= (uintptr_t)region->start &&
           address + bytes <= (uintptr_t)region->start + region->bytes;
}

static cu_address add_region(void *start, size_t bytes)
{
    REQUIRE(start && gpu.region_count < COUNT(gpu.regions));
    gpu.regions[gpu.region_count++] = (struct region){start, bytes};
    return (uintptr_t)start;
}

void *device_memory(uint64_t address, size_t bytes)
{
    for (const struct region *region = gpu.regions; region < gpu.regions + gpu.region_count;
         region++)
        if (holds(region, address, bytes))
            return region->start + (address - (uintptr_t)region->start);
    misuse("an access outside device memory");
}

int cuInit(unsigned flags)
{
    cu_result result = (cu_result)setting("FAKE_CUDA_INIT_ERROR", 0);

    REQUIRE(flags == 0);
    record("init", "%d", result);
    gpu.initialised = result == CU_SUCCESS;
    return result;
}

int cuGetErrorString(cu_result result, const char **text)
{
    *text = result == INVALID_PTX ? "bad PTX" : result == ILLEGAL_ADDRESS ? "bad address" : NULL;
    return *text ? CU_SUCCESS : INVALID_VALUE;
}

int cuDriverGetVersion(int *version)
{
    *version = 12040;
    return CU_SUCCESS;
}

static unsigned device_count(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    return (unsigned)size_min(setting("FAKE_CUDA_DEVICES", 1),
                              visible && !strchr(visible, ',') ? 1 : SIZE_MAX);
}

int cuDeviceGetCount(int *count)
{
    REQUIRE(gpu.initialised);
    *count = (int)device_count();
    return CU_SUCCESS;
}

/* A handle differs from its ordinal, so that confusing them shows. */
enum { FIRST_HANDLE = 100 };

int cuDeviceGet(cu_device *device, int ordinal)
{
    REQUIRE(gpu.initialised && ordinal < (int)device_count());
    *device = FIRST_HANDLE + ordinal;
    return CU_SUCCESS;
}

int cuDeviceGetName(char *name, int size, cu_device device)
{
    const char *model = getenv("FAKE_CUDA_NAME");

    snprintf(name, (size_t)size, "%s %d", model ? model : "Double", device - FIRST_HANDLE);
    return CU_SUCCESS;
}

int cuDeviceGetByPCIBusId(cu_device *device, const char *bus)
{
    REQUIRE(gpu.initialised && strcmp(bus, "0000:3b:00.0") == 0);
    *device = FIRST_HANDLE;
    return CU_SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, cu_device device)
{
    const int values[] = {[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
                          [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
                          [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
                          [CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = 0x3b + device - FIRST_HANDLE,
                          [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = MIB,
                          [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = (int)capability() / 10,
                          [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = (int)capability() % 10};

    REQUIRE(gpu.initialised && device >= FIRST_HANDLE && (size_t)attribute < COUNT(values));
    *value = values[attribute];
    return CU_SUCCESS;
}

int cuDevicePrimaryCtxRetain(cu_context **context, cu_device device)
{
    REQUIRE(gpu.initialised && device >= FIRST_HANDLE);
    record("context", "%d", device - FIRST_HANDLE);
    gpu.primary.device = device;
    *context = &gpu.primary;
    return CU_SUCCESS;
}

int cuCtxSetCurrent(cu_context *context)
{
    REQUIRE(context == &gpu.primary);
    gpu.current = context;
    return CU_SUCCESS;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    REQUIRE(gpu.current);
    *free_bytes = memory_free_bytes() - gpu.used_bytes;
    *total_bytes = MEMORY_TOTAL_BYTES;
    return CU_SUCCESS;
}

int cuMemAlloc_v2(cu_address *address, size_t bytes)
{
    REQUIRE(gpu.current && bytes > 0 && gpu.used_bytes + bytes <= memory_free_bytes());
    if (bytes > setting("FAKE_CUDA_LARGEST_MIB", 1024) * MIB)
        return CU_ERROR_OUT_OF_MEMORY;
    gpu.used_bytes += bytes;
    *address = add_region(calloc(1, bytes), bytes);
    return CU_SUCCESS;
}

int cuMemAllocHost_v2(void **memory, size_t bytes)
{
    REQUIRE(gpu.current && !gpu.pinned.start);
    gpu.pinned = (struct region){ *memory = calloc(1, bytes), bytes};
    return *memory ? CU_SUCCESS : CU_ERROR_OUT_OF_MEMORY;
}

int cuMemcpyHtoD_v2(cu_address to, const void *from, size_t bytes)
{
    REQUIRE(gpu.current);
    memcpy(device_memory(to, bytes), from, bytes);
    gpu.last = NULL;
    gpu.now_s += OVERHEAD_S + (double)bytes / UPLOAD_BYTES_PER_S;
    return gpu.sticky;
}

int cuMemcpyHtoDAsync_v2(cu_address to, const void *from, size_t bytes, cu_stream *stream)
{
    REQUIRE(!stream && holds(&gpu.pinned, (uintptr_t)from, bytes));
    return cuMemcpyHtoD_v2(to, from, bytes);
}

/* It moves nothing, since nobody reads the copy. At 0 GB/s, read plus written, it fails. */
int cuMemcpyDtoDAsync_v2(cu_address to, cu_address from, size_t bytes, cu_stream *stream)
{
    double bytes_per_s = 1e9 * setting("FAKE_CUDA_COPY_GB_PER_S", 80);

    REQUIRE(gpu.current && !stream && (to >= from + bytes || from >= to + bytes));
    REQUIRE(device_memory(to, bytes) && device_memory(from, bytes));
    if (bytes_per_s == 0)
        return INVALID_VALUE;
    gpu.now_s += 2 * (double)bytes / bytes_per_s;
    return gpu.sticky;
}

/* The output has a word for each thread. Elsewhere, only last stores are found: they rise. */
static void compute_word(uint64_t address)
{
    const struct launch *launch = &gpu.launch;
    uint32_t low = 0, high = launch->groups * launch->group_size;
    uint64_t output_index = (address - launch->parameters[PARAMETER_OUTPUT]) / 4;

    if (output_index < high) {
        thread_run(launch, (uint32_t)output_index, address);
        return;
    }
    while (low < high) {
        uint32_t middle = (low + high) / 2;

        if (thread_run(launch, middle, 0).last_store <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0)
        thread_run(launch, low - 1, address);
}

int cuMemcpyDtoHAsync_v2(void *to, cu_address from, size_t bytes, cu_stream *stream)
{
    REQUIRE(gpu.current && !stream && holds(&gpu.pinned, (uintptr_t)to, bytes));
    for (size_t offset = 0; gpu.last && offset < bytes; offset += 4)
        compute_word(from + offset);
    memcpy(to, device_memory(from, bytes), bytes);
    *(uint8_t *)to ^= picks("FAKE_CUDA_WRONG", gpu.last);
    gpu.now_s += OVERHEAD_S + (double)bytes / DOWNLOAD_BYTES_PER_S;
    return gpu.sticky;
}

int cuEventCreate(cu_event **event, unsigned flags)
{
    REQUIRE(gpu.current && flags == 0);
    *event = calloc(1, sizeof **event);
    return *event ? CU_SUCCESS : CU_ERROR_OUT_OF_MEMORY;
}

int cuEventRecord(cu_event *event, cu_stream *stream)
{
    REQUIRE(!stream);
    *event = (cu_event){gpu.now_s, true};
    return CU_SUCCESS;
}

/* As with the real one, a kernel's fault shows only when it is waited for, and then stays. */
int cuEventSynchronize(cu_event *event)
{
    REQUIRE(event->recorded);
    if (picks("FAKE_CUDA_CRASH", gpu.last))
        raise(SIGKILL);
    while (picks("FAKE_CUDA_HANG", gpu.last))
        pause();
    if (picks("FAKE_CUDA_LOST", gpu.last))
        gpu.sticky = ILLEGAL_ADDRESS;
    if (picks("FAKE_CUDA_WATCHDOG", gpu.last))
        gpu.sticky = CU_ERROR_LAUNCH_TIMEOUT;
    gpu.waited_s = event->time_s;
    return gpu.sticky;
}

int cuEventElapsedTime(float *milliseconds, cu_event *start, cu_event *end)
{
    REQUIRE(start->recorded && end->recorded && start->time_s < end->time_s &&
            end->time_s <= gpu.waited_s);
    *milliseconds = (float)(1e3 * (end->time_s - start->time_s));
    if (picks("FAKE_CUDA_ZERO_TIME", gpu.last))
        *milliseconds = 0;
    if (picks("FAKE_CUDA_NAN_TIME", gpu.last))
        *milliseconds = NAN;
    return gpu.sticky;
}

int cuModuleLoadDataEx(cu_module **module, const void *image, unsigned count, int *options,
                       void **values)
{
    REQUIRE(gpu.current && count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER &&
            options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
    *module = calloc(1, sizeof **module);
    if (!*module || !((*module)->function.text = strdup(image)))
        abort();

    struct cu_function *function = &(*module)->function;
    const struct code *code = &function->code;
    code_parse(&function->code, image);
    REQUIRE(code->exact_capability ? code->capability == capability()
                                   : code->capability <= capability());
    if (code->version > setting("FAKE_CUDA_PTX_VERSION", 84))
        return CU_ERROR_UNSUPPORTED_PTX_VERSION;
    if (picks("FAKE_CUDA_NO_JIT", function))
        return CU_ERROR_JIT_COMPILER_NOT_FOUND;
    if (!picks("FAKE_CUDA_BAD_COMPILE", function))
        return gpu.sticky;
    snprintf(values[0], (uintptr_t)values[1], "line 7; error \033[2J: refused\nfatal: aborted");
    return INVALID_PTX;
}

int cuModuleGetFunction(cu_function **function, cu_module *module, const char *name)
{
    REQUIRE(strcmp(name, "probe") == 0);
    *function = &module->function;
    return CU_SUCCESS;
}

int cuModuleGetGlobal_v2(cu_address *address, size_t *bytes, cu_module *module, const char *name)
{
    struct code *code = &module->function.code;

    REQUIRE(strcmp(name, code->constant_name) == 0);
    *address = add_region(code->constants, *bytes = code->constant_bytes);
    return CU_SUCCESS;
}

static unsigned threads_max(const cu_function *function)
{
    return picks("FAKE_CUDA_SMALL_GROUPS", function) ? 96 : 1024;
}

int cuFuncGetAttribute(int *value, int attribute, cu_function *function)
{
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    *value = (int)threads_max(function);
    return CU_SUCCESS;
}

static double duration_s(const struct cost *cost)
{
    double arithmetic_s =
        fmax(fmax(cost->instructions / RATES.instructions, cost->fmas / RATES.fmas),
             cost->matrix_ops / RATES.matrix_ops);

    return fmax(arithmetic_s / setting("FAKE_CUDA_SPEEDUP", 1),
                cost->global_bytes / RATES.global_bytes);
}

int cuLaunchKernel(cu_function *function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, cu_stream *stream, void **parameters, void **extra)
{
    const struct code *code = &function->code;

    REQUIRE(groups_x > 0 && groups_y == 1 && groups_z == 1 && threads_y == 1 && threads_z == 1);
    REQUIRE(threads_x > 0 && threads_x <= threads_max(function));
    REQUIRE(gpu.current && !shared_bytes && !stream && !extra);
    gpu.last = function;
    gpu.launch = (struct launch){.code = code, .groups = groups_x, .group_size = threads_x};
    for (size_t i = 0; i < code->parameter_count; i++)
        memcpy(&gpu.launch.parameters[i], parameters[i], code->parameter_bytes[i]);

    double trips =
        picks("FAKE_CUDA_FOLD", function) ? 1 : (double)gpu.launch.parameters[PARAMETER_TRIPS];
    double slowness = 1 + gpu.current->device - FIRST_HANDLE;
    double seconds =
        OVERHEAD_S + slowness * groups_x * threads_x *
                         (duration_s(&code->once) + trips * duration_s(&code->per_trip));
    if (seconds > gpu.longest_s)
        record("longest", "%g", gpu.longest_s = seconds);
    gpu.now_s += seconds;
    return gpu.sticky;
}
