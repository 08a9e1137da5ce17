/* OpenCL 1.2, through the ICD loader. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/gpu/api.h"
#include "lib/probes/gpu/c_source.h"
#include "lib/probes/gpu/library.h"

/* Vendors' extensions. Asking a driver that lacks one only fails. */
enum {
    DEVICE_PCI_BUS_INFO_KHR = 0x410f,
    DEVICE_PCI_BUS_ID_NV = 0x4008,
    DEVICE_PCI_SLOT_ID_NV = 0x4009,
    DEVICE_PCI_DOMAIN_ID_NV = 0x400a,
    DEVICE_TOPOLOGY_AMD = 0x4037,
    DEVICE_GLOBAL_FREE_MEMORY_AMD = 0x4039,
};

/* clang-format off */
#define FUNCTIONS(F)                                                                               \
    F(GetPlatformIDs) F(GetDeviceIDs) F(GetDeviceInfo) F(CreateContext) F(CreateCommandQueue)      \
    F(CreateBuffer) F(ReleaseMemObject) F(EnqueueMapBuffer) F(EnqueueReadBuffer)                   \
    F(EnqueueWriteBuffer) F(CreateProgramWithSource) F(BuildProgram) F(GetProgramBuildInfo)        \
    F(CreateKernel) F(GetKernelWorkGroupInfo) F(SetKernelArg) F(EnqueueNDRangeKernel)              \
    F(WaitForEvents) F(GetEventProfilingInfo) F(ReleaseEvent)
#define FIELD(name) __typeof__(cl##name) *name;
#define SYMBOL(name) {"cl" #name, offsetof(struct functions, name), NULL},
struct functions { FUNCTIONS(FIELD) };
static const struct driver_symbol symbols[] = {FUNCTIONS(SYMBOL)};
/* clang-format on */

struct gpu_driver {
    struct functions cl;
    cl_device_id devices[GPUS_MAX], device;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffers[BUFFER_COUNT];
    void *staging;
};

struct gpu_kernel {
    cl_kernel kernel;
    size_t group_size;
};

static const char prelude[] =
    "#if USES_F16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n"
    "#if USES_F64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
    "#define CONVERT(type, x) convert_##type(x)\n"
    "#define BITCAST(type, x) as_##type(x)\n"
    "#define SPLAT(type, x) (type)(x)\n"
    "#define LANE(x, digit) x.s##digit\n"
    "#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)\n"
    "#define DEVICE __global\n#define CONSTANT __constant\n#define GROUP __local\n"
    "#define THREAD (uint)get_global_id(0)\n"
    "#define LOCAL_THREAD (uint)get_local_id(0)\n"
    "#define GROUP_SIZE (uint)get_local_size(0)\n"
    "#define ARGUMENT(index) arguments.s##index\n"
    "__kernel void probe(__global uint *output, const __global uint *table, __global uint *bulk,\n"
    "                    __constant uint *constant_table, uint8 arguments)";

static bool check(cl_int status, const char *doing, probed_error *error)
{
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
        return FAIL(error, PROBED_ERROR_NO_MEMORY, "cannot %s: out of memory", doing);
    return status == CL_SUCCESS ||
           FAIL(error, PROBED_ERROR_SYSTEM, "cannot %s: OpenCL error %d", doing, status);
}

static bool query(const struct gpu_driver *driver, cl_device_id device, cl_device_info what,
                  void *out, size_t size)
{
    return driver->cl.GetDeviceInfo(device, what, size, out, NULL) == CL_SUCCESS;
}

/* Of any width, on a little-endian host; 0 if the driver does not tell. */
static uint64_t query_number(const struct gpu_driver *driver, cl_device_id device,
                             cl_device_info what)
{
    uint64_t numbers[4] = {0};

    return query(driver, device, what, numbers, sizeof numbers) ? numbers[0] : 0;
}

static void query_text(const struct gpu_driver *driver, cl_device_id device, cl_device_info what,
                       char *out, size_t size)
{
    char text[1024] = "";

    query(driver, device, what, text, sizeof text - 1);
    text_copy(out, size, text_trim(text));
}

static void query_bus(const struct gpu_driver *driver, cl_device_id device,
                      struct gpu_identity *identity)
{
    enum { AMD_TYPE_PCIE = 1, AMD_BUS_OFFSET = 21 };
    cl_uint at[4] = {0}; /* domain, bus, device, function */
    uint8_t amd[24] = {0};

    if (query(driver, device, DEVICE_PCI_BUS_INFO_KHR, at, sizeof at)) {
        /* the standard way */
    } else if (query(driver, device, DEVICE_PCI_BUS_ID_NV, &at[1], sizeof at[1])) {
        cl_uint slot = (cl_uint)query_number(driver, device, DEVICE_PCI_SLOT_ID_NV);

        at[0] = (cl_uint)query_number(driver, device, DEVICE_PCI_DOMAIN_ID_NV);
        at[2] = slot >> 3;
        at[3] = slot & 7;
    } else if (query(driver, device, DEVICE_TOPOLOGY_AMD, amd, sizeof amd) &&
               amd[0] == AMD_TYPE_PCIE) {
        for (size_t i = 0; i < 3; i++)
            at[1 + i] = amd[AMD_BUS_OFFSET + i];
    } else {
        return;
    }
    text_format(identity->bus, sizeof identity->bus, BUS_ADDRESS_FORMAT, at[0], at[1], at[2],
                at[3]);
}

static struct gpu_identity identify(const struct gpu_driver *driver, cl_device_id device)
{
    struct gpu_identity identity = {
        .vendor = (uint32_t)query_number(driver, device, CL_DEVICE_VENDOR_ID),
        .kind = query_number(driver, device, CL_DEVICE_HOST_UNIFIED_MEMORY) ? GPU_INTEGRATED
                                                                            : GPU_DISCRETE};

    query_text(driver, device, CL_DEVICE_NAME, identity.name, sizeof identity.name);
    query_text(driver, device, CL_DRIVER_VERSION, identity.driver, sizeof identity.driver);
    query_bus(driver, device, &identity);
    /* Mesa's OpenCL can present its software renderer as a GPU. */
    if (query_number(driver, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU ||
        text_starts(identity.name, "llvmpipe"))
        identity.kind = GPU_SOFTWARE;
    return identity;
}

static size_t list_devices(struct gpu_driver *driver)
{
    cl_platform_id platforms[GPUS_MAX];
    cl_uint platform_count = 0;
    size_t count = 0;

    if (driver->cl.GetPlatformIDs(GPUS_MAX, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (size_t i = 0; i < size_min(platform_count, GPUS_MAX) && count < GPUS_MAX; i++) {
        cl_uint found = 0;

        if (driver->cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU,
                                    GPUS_MAX - count, driver->devices + count,
                                    &found) == CL_SUCCESS)
            count = size_min(count + found, GPUS_MAX);
    }
    return count;
}

static struct gpu_driver *load(const struct gpu_vendors *sleeping, struct gpu_identity *devices,
                               size_t *count, probed_error *error)
{
    static const char *const paths[] = {"libOpenCL.so.1", NULL};

    if (sleeping->amd || sleeping->intel || sleeping->nvidia) {
        error_set(error, PROBED_ERROR_UNAVAILABLE, "it would wake a sleeping GPU");
        return NULL;
    }
    void *library = library_open(paths, error);
    struct gpu_driver *driver = library ? calloc(1, sizeof *driver) : NULL;
    if (!library || (!driver && !FAIL_MEMORY(error)) ||
        !library_bind(library, symbols, COUNT(symbols), &driver->cl, error)) {
        free(driver);
        return NULL;
    }
    *count = list_devices(driver);
    for (size_t i = 0; i < *count; i++)
        devices[i] = identify(driver, driver->devices[i]);
    return driver;
}

static bool open_device(struct gpu_driver *driver, size_t index, struct gpu_limits *limits,
                        probed_error *error)
{
    cl_device_id device = driver->device = driver->devices[index];
    char extensions[16 * KIB] = "";
    cl_int status;

    query(driver, device, CL_DEVICE_EXTENSIONS, extensions, sizeof extensions - 1);
    *limits = (struct gpu_limits){
        .has_f16 = strstr(extensions, "cl_khr_fp16"),
        .has_f64 = strstr(extensions, "cl_khr_fp64"),
        .lanes = LANES_MAX,
        .group_size = (unsigned)query_number(driver, device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .units = (unsigned)query_number(driver, device, CL_DEVICE_MAX_COMPUTE_UNITS),
        .memory_bytes = query_number(driver, device, CL_DEVICE_GLOBAL_MEM_SIZE),
        .free_bytes = query_number(driver, device, DEVICE_GLOBAL_FREE_MEMORY_AMD) * KIB,
        .buffer_bytes = query_number(driver, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .cache_bytes = query_number(driver, device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)};
    /* A card's driver may give the size of its first level. */
    if (identify(driver, device).kind == GPU_DISCRETE)
        limits->cache_bytes = 0;

    driver->context = driver->cl.CreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (!check(status, "create a context", error))
        return false;
    driver->queue =
        driver->cl.CreateCommandQueue(driver->context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    return check(status, "create a queue", error);
}

/* A GPU maps its memory in large pages. Without them a CPU device would time its TLB. Or NULL. */
static void *huge_pages_for_cpu(const struct gpu_driver *driver, size_t bytes)
{
    void *memory;

    if (!(query_number(driver, driver->device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) ||
        posix_memalign(&memory, 2 * MIB, bytes) != 0)
        return NULL;
    os_prefer_huge_pages(memory, bytes);
    return memory;
}

static bool allocate(struct gpu_driver *driver, enum gpu_buffer buffer, size_t bytes,
                     probed_error *error)
{
    cl_mem_flags flags = buffer == BUFFER_TABLE ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    void *host = buffer == BUFFER_BULK ? huge_pages_for_cpu(driver, bytes) : NULL;
    cl_int status;
    cl_mem memory = driver->cl.CreateBuffer(
        driver->context, host ? flags | CL_MEM_USE_HOST_PTR : flags, bytes, host, &status);

    /* Drivers put off allocating until the first use. */
    if (status == CL_SUCCESS &&
        (status = driver->cl.EnqueueWriteBuffer(driver->queue, memory, CL_TRUE, 0, sizeof flags,
                                                &flags, 0, NULL, NULL)) != CL_SUCCESS)
        driver->cl.ReleaseMemObject(memory);
    driver->buffers[buffer] = memory;
    return check(status, "allocate a buffer", error);
}

static void *allocate_staging(struct gpu_driver *driver, size_t bytes, probed_error *error)
{
    cl_int status;
    cl_mem memory =
        driver->cl.CreateBuffer(driver->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &status);

    if (status == CL_SUCCESS)
        driver->staging =
            driver->cl.EnqueueMapBuffer(driver->queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                        0, bytes, 0, NULL, NULL, &status);
    return check(status, "allocate pinned memory", error) ? driver->staging : NULL;
}

static bool await(struct gpu_driver *driver, cl_event event, double *seconds, probed_error *error)
{
    cl_ulong start_ns = 0;
    cl_ulong end_ns = 0;
    bool ok = check(driver->cl.WaitForEvents(1, &event), "finish the work", error) &&
              check(driver->cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_START,
                                                     sizeof start_ns, &start_ns, NULL),
                    "read the start time", error) &&
              check(driver->cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end_ns,
                                                     &end_ns, NULL),
                    "read the end time", error);

    driver->cl.ReleaseEvent(event);
    *seconds = (double)(int64_t)(end_ns - start_ns) / 1e9;
    return ok;
}

static bool copy(struct gpu_driver *driver, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error)
{
    cl_mem memory = driver->buffers[buffer];
    cl_event event = NULL;
    cl_int status = direction == HOST_TO_DEVICE
                        ? driver->cl.EnqueueWriteBuffer(driver->queue, memory, CL_FALSE, offset,
                                                        bytes, driver->staging, 0, NULL, &event)
                        : driver->cl.EnqueueReadBuffer(driver->queue, memory, CL_FALSE, offset,
                                                       bytes, driver->staging, 0, NULL, &event);

    return check(status, "copy", error) && await(driver, event, seconds, error);
}

static bool build(struct gpu_driver *driver, const char *source, cl_kernel *kernel,
                  probed_error *error)
{
    char log[16 * KIB] = "";
    cl_int status;
    cl_program program =
        driver->cl.CreateProgramWithSource(driver->context, 1, &source, NULL, &status);

    if (!check(status, "create a program", error))
        return false;
    status = driver->cl.BuildProgram(program, 1, &driver->device, "-w", NULL, NULL);
    if (status != CL_SUCCESS) {
        driver->cl.GetProgramBuildInfo(program, driver->device, CL_PROGRAM_BUILD_LOG,
                                       sizeof log - 1, log, NULL);
        log[strcspn(log, "\n")] = '\0';
        return FAIL(error, PROBED_ERROR_SYSTEM, "cannot compile: OpenCL error %d: %s", status, log);
    }
    *kernel = driver->cl.CreateKernel(program, "probe", &status);
    return check(status, "create the kernel", error);
}

/* The table is bound twice: as device memory, and as constant. */
static const enum gpu_buffer parameters[] = {BUFFER_OUTPUT, BUFFER_TABLE, BUFFER_BULK,
                                             BUFFER_TABLE};

static struct gpu_kernel *compile(struct gpu_driver *driver, const struct program *program,
                                  unsigned *group_size, probed_error *error)
{
    char *source = c_source_print(program, prelude, error);
    struct gpu_kernel *kernel = calloc(1, sizeof *kernel);
    size_t allowed = *group_size;
    bool ok =
        source && (kernel || FAIL_MEMORY(error)) && build(driver, source, &kernel->kernel, error);

    for (cl_uint i = 0; ok && i < COUNT(parameters); i++)
        ok = check(driver->cl.SetKernelArg(kernel->kernel, i, sizeof(cl_mem),
                                           &driver->buffers[parameters[i]]),
                   "bind a buffer", error);
    free(source);
    if (!ok) {
        free(kernel);
        return NULL;
    }
    driver->cl.GetKernelWorkGroupInfo(kernel->kernel, driver->device, CL_KERNEL_WORK_GROUP_SIZE,
                                      sizeof allowed, &allowed, NULL);
    while (*group_size > size_max(allowed, 1))
        *group_size /= 2;
    kernel->group_size = *group_size;
    return kernel;
}

static bool run(struct gpu_driver *driver, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error)
{
    size_t threads = groups * kernel->group_size;
    cl_event event = NULL;

    return check(driver->cl.SetKernelArg(kernel->kernel, COUNT(parameters),
                                         ARGUMENT_COUNT * sizeof *arguments, arguments),
                 "pass the arguments", error) &&
           check(driver->cl.EnqueueNDRangeKernel(driver->queue, kernel->kernel, 1, NULL, &threads,
                                                 &kernel->group_size, 0, NULL, &event),
                 "launch the kernel", error) &&
           await(driver, event, seconds, error);
}

const struct gpu_api gpu_opencl = {.name = "opencl",
                                   .load = load,
                                   .open = open_device,
                                   .allocate = allocate,
                                   .allocate_staging = allocate_staging,
                                   .copy = copy,
                                   .compile = compile,
                                   .run = run};
