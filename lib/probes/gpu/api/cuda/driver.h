/* The parts of the CUDA driver API and of NVML that are used, so that no toolkit is needed. */
#pragma once

#include "lib/base/base.h"

typedef int cu_result;
typedef int cu_device;
typedef unsigned long long cu_address;
typedef struct cu_context cu_context;
typedef struct cu_event cu_event;
typedef struct cu_function cu_function;
typedef struct cu_module cu_module;
typedef struct cu_stream cu_stream;

enum {
    CU_SUCCESS = 0,
    CU_ERROR_OUT_OF_MEMORY = 2,
    CU_ERROR_STUB_LIBRARY = 34,
    CU_ERROR_DEVICE_UNAVAILABLE = 46,
    CU_ERROR_NO_DEVICE = 100,
    CU_ERROR_JIT_COMPILER_NOT_FOUND = 221,
    CU_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    CU_ERROR_JIT_COMPILATION_DISABLED = 223,
    CU_ERROR_LAUNCH_TIMEOUT = 702,
    CU_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
};

enum {
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
    CU_DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
    CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
};

/* Each row has a name, the suffix that its symbol has today, and the parameters. */
#define CUDA_FUNCTIONS(F)                                                                       \
    F(Init, , (unsigned flags))                                                                 \
    F(GetErrorString, , (cu_result result, const char **text))                                  \
    F(DriverGetVersion, , (int *version))                                                       \
    F(DeviceGetCount, , (int *count))                                                           \
    F(DeviceGet, , (cu_device * device, int ordinal))                                           \
    F(DeviceGetName, , (char *name, int size, cu_device device))                                \
    F(DeviceGetAttribute, , (int *value, int attribute, cu_device device))                      \
    F(DevicePrimaryCtxRetain, , (cu_context * *context, cu_device device))                      \
    F(CtxSetCurrent, , (cu_context * context))                                                  \
    F(MemGetInfo, _v2, (size_t * free_bytes, size_t * total_bytes))                             \
    F(MemAlloc, _v2, (cu_address * address, size_t bytes))                                      \
    F(MemAllocHost, _v2, (void **memory, size_t bytes))                                         \
    F(MemcpyHtoD, _v2, (cu_address to, const void *from, size_t bytes))                         \
    F(MemcpyHtoDAsync, _v2, (cu_address to, const void *from, size_t bytes, cu_stream *stream)) \
    F(MemcpyDtoHAsync, _v2, (void *to, cu_address from, size_t bytes, cu_stream *stream))       \
    F(EventCreate, , (cu_event * *event, unsigned flags))                                       \
    F(EventRecord, , (cu_event * event, cu_stream * stream))                                    \
    F(EventSynchronize, , (cu_event * event))                                                   \
    F(EventElapsedTime, , (float *milliseconds, cu_event *start, cu_event *end))                \
    F(ModuleLoadDataEx, ,                                                                       \
      (cu_module * *module, const void *image, unsigned count, int *options, void **values))    \
    F(ModuleGetFunction, , (cu_function * *function, cu_module * module, const char *name))     \
    F(ModuleGetGlobal, _v2,                                                                     \
      (cu_address * address, size_t * bytes, cu_module * module, const char *name))             \
    F(FuncGetAttribute, , (int *value, int attribute, cu_function *function))                   \
    F(LaunchKernel, ,                                                                           \
      (cu_function * function, unsigned groups_x, unsigned groups_y, unsigned groups_z,         \
       unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,       \
       cu_stream *stream, void **parameters, void **extra))

/* Only tests/tools/check_h100.c calls these, for the copy that it compares with. */
#define PEER_FUNCTIONS(F)                                           \
    F(DeviceGetByPCIBusId, , (cu_device * device, const char *bus)) \
    F(MemcpyDtoDAsync, _v2, (cu_address to, cu_address from, size_t bytes, cu_stream * stream))

typedef struct nvml_device nvml_device;

struct nvml_memory {
    unsigned long long total_bytes, free_bytes, used_bytes;
};

#define NVML_FUNCTIONS(F)                                                      \
    F(Init, _v2, (void))                                                       \
    F(DeviceGetHandleByPciBusId, _v2, (const char *bus, nvml_device **device)) \
    F(DeviceGetMemoryInfo, , (nvml_device * device, struct nvml_memory * memory))
