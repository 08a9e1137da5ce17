/* What the files of the Vulkan back end share. It asks for Vulkan 1.1, and for the rest by
 * extension. */
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "lib/probes/gpu/api.h"

/* The loader exports all of these, and passes each call on to the device's driver. */
/* clang-format off */
#define VULKAN_FUNCTIONS(F)                                                                        \
    F(EnumerateInstanceVersion) F(CreateInstance) F(EnumeratePhysicalDevices)                      \
    F(EnumerateDeviceExtensionProperties) F(GetPhysicalDeviceProperties)                           \
    F(GetPhysicalDeviceProperties2) F(GetPhysicalDeviceFeatures2)                                  \
    F(GetPhysicalDeviceMemoryProperties2) F(GetPhysicalDeviceQueueFamilyProperties)                \
    F(CreateDevice) F(GetDeviceQueue) F(CreateBuffer) F(DestroyBuffer)                             \
    F(GetBufferMemoryRequirements) F(AllocateMemory) F(FreeMemory) F(BindBufferMemory)             \
    F(MapMemory) F(CreateDescriptorSetLayout) F(CreateDescriptorPool) F(AllocateDescriptorSets)    \
    F(UpdateDescriptorSets) F(CreatePipelineLayout) F(CreateShaderModule) F(DestroyShaderModule)   \
    F(CreateComputePipelines) F(CreateCommandPool) F(ResetCommandPool) F(AllocateCommandBuffers)   \
    F(BeginCommandBuffer) F(EndCommandBuffer) F(CreateQueryPool) F(GetQueryPoolResults)            \
    F(CreateFence) F(ResetFences) F(WaitForFences) F(QueueSubmit) F(CmdResetQueryPool)             \
    F(CmdWriteTimestamp) F(CmdPipelineBarrier) F(CmdCopyBuffer) F(CmdBindPipeline)                 \
    F(CmdBindDescriptorSets) F(CmdPushConstants) F(CmdDispatch)
#define VULKAN_FIELD(name) PFN_vk##name name;
struct vulkan_functions { VULKAN_FUNCTIONS(VULKAN_FIELD) };
/* clang-format on */

struct gpu_driver {
    struct vulkan_functions vk;
    VkPhysicalDevice physical_devices[GPUS_MAX];

    VkDevice device;
    struct gpu_limits limits;
    bool packs_uniforms; /* uniformBufferStandardLayout */
    uint32_t queue_family, timestamp_bits;
    double tick_ns;

    VkPhysicalDeviceMemoryProperties memory;
    VkBuffer buffers[BUFFER_COUNT], staging;

    VkQueue queue;
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkQueryPool timestamps;
    VkFence fence;
    VkDescriptorSet descriptors;
    VkPipelineLayout layout;
};

/* Calls go one way: vulkan.c, memory.c, dispatch.c, result.c. */

/* result.c. The message is "cannot DOING: why". */
bool vulkan_check(VkResult result, const char *doing, probed_error *error);

/* memory.c */
void vulkan_survey_memory(struct gpu_driver *driver, VkPhysicalDevice physical, bool has_budget);
bool vulkan_allocate(struct gpu_driver *driver, enum gpu_buffer buffer, size_t bytes,
                     probed_error *error);
void *vulkan_allocate_staging(struct gpu_driver *driver, size_t bytes, probed_error *error);
bool vulkan_copy(struct gpu_driver *driver, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error);

/* dispatch.c */
bool vulkan_prepare(struct gpu_driver *driver, probed_error *error);
void vulkan_bind(struct gpu_driver *driver, enum gpu_buffer buffer);
struct gpu_kernel *vulkan_compile(struct gpu_driver *driver, const struct program *program,
                                  unsigned *group_size, probed_error *error);
bool vulkan_run(struct gpu_driver *driver, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error);

/* What is recorded in driver->commands between these two is run, timed and waited for. */
bool vulkan_begin(struct gpu_driver *driver, probed_error *error);
bool vulkan_finish(struct gpu_driver *driver, double *seconds, probed_error *error);
