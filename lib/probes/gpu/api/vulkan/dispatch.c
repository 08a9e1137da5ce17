/* Pipelines, and work on the queue: one command buffer at a time, between two timestamps. */
#include <stdlib.h>

#include "lib/probes/gpu/api/vulkan/driver.h"
#include "lib/probes/gpu/api/vulkan/spirv.h"

enum { TIMESTAMP_START, TIMESTAMP_END, TIMESTAMP_COUNT };
enum { ARGUMENT_BYTES = ARGUMENT_COUNT * sizeof(uint32_t) };

struct gpu_kernel {
    VkPipeline pipeline;
};

static const struct {
    enum gpu_buffer buffer;
    VkDescriptorType type;
    VkDeviceSize range;
} bindings[SPIRV_BINDING_COUNT] = {
    [SPACE_OUTPUT] = {BUFFER_OUTPUT, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_WHOLE_SIZE},
    [SPACE_TABLE] = {BUFFER_TABLE, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_WHOLE_SIZE},
    [SPACE_BULK] = {BUFFER_BULK, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_WHOLE_SIZE},
    [SPACE_CONSTANT] = {BUFFER_TABLE, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                        TABLE_WORDS * sizeof(uint32_t)},
};

/* All kernels share one layout and one set of descriptors. */
static bool prepare_descriptors(struct gpu_driver *driver, probed_error *error)
{
    const struct vulkan_functions *vk = &driver->vk;
    VkDescriptorSetLayoutBinding slots[COUNT(bindings)];
    VkDescriptorPoolSize sizes[COUNT(bindings)];
    VkDescriptorSetLayout set_layout;

    for (uint32_t i = 0; i < COUNT(bindings); i++) {
        slots[i] = (VkDescriptorSetLayoutBinding){.binding = i,
                                                  .descriptorType = bindings[i].type,
                                                  .descriptorCount = 1,
                                                  .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
        sizes[i] = (VkDescriptorPoolSize){.type = bindings[i].type, .descriptorCount = 1};
    }

    VkDescriptorSetLayoutCreateInfo set_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = COUNT(slots),
        .pBindings = slots};
    VkDescriptorPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                            .maxSets = 1,
                                            .poolSizeCount = COUNT(sizes),
                                            .pPoolSizes = sizes};
    VkDescriptorSetAllocateInfo allocation = {.sType =
                                                  VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              .descriptorSetCount = 1,
                                              .pSetLayouts = &set_layout};
    VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0, ARGUMENT_BYTES};
    VkPipelineLayoutCreateInfo layout_info = {.sType =
                                                  VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                              .setLayoutCount = 1,
                                              .pSetLayouts = &set_layout,
                                              .pushConstantRangeCount = 1,
                                              .pPushConstantRanges = &arguments};

    return vulkan_check(vk->CreateDescriptorSetLayout(driver->device, &set_info, NULL, &set_layout),
                        "lay out the descriptors", error) &&
           vulkan_check(vk->CreateDescriptorPool(driver->device, &pool_info, NULL,
                                                 &allocation.descriptorPool),
                        "create a descriptor pool", error) &&
           vulkan_check(
               vk->AllocateDescriptorSets(driver->device, &allocation, &driver->descriptors),
               "allocate descriptors", error) &&
           vulkan_check(
               vk->CreatePipelineLayout(driver->device, &layout_info, NULL, &driver->layout),
               "lay out the pipelines", error);
}

bool vulkan_prepare(struct gpu_driver *driver, probed_error *error)
{
    const struct vulkan_functions *vk = &driver->vk;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    .queueFamilyIndex = driver->queue_family};
    VkQueryPoolCreateInfo queries = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = TIMESTAMP_COUNT};
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};

    vk->GetDeviceQueue(driver->device, driver->queue_family, 0, &driver->queue);
    if (!vulkan_check(vk->CreateCommandPool(driver->device, &pool, NULL, &driver->command_pool),
                      "create a command pool", error))
        return false;

    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = driver->command_pool,
                                            .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                            .commandBufferCount = 1};
    return vulkan_check(vk->AllocateCommandBuffers(driver->device, &commands, &driver->commands),
                        "allocate a command buffer", error) &&
           vulkan_check(vk->CreateQueryPool(driver->device, &queries, NULL, &driver->timestamps),
                        "create timestamps", error) &&
           vulkan_check(vk->CreateFence(driver->device, &fence, NULL, &driver->fence),
                        "create a fence", error) &&
           prepare_descriptors(driver, error);
}

/* A binding may stay empty, as long as no kernel that runs uses it. */
void vulkan_bind(struct gpu_driver *driver, enum gpu_buffer buffer)
{
    for (uint32_t i = 0; i < COUNT(bindings); i++) {
        VkDescriptorBufferInfo info = {driver->buffers[buffer], 0, bindings[i].range};
        VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = driver->descriptors,
                                      .dstBinding = i,
                                      .descriptorCount = 1,
                                      .descriptorType = bindings[i].type,
                                      .pBufferInfo = &info};

        if (bindings[i].buffer == buffer)
            driver->vk.UpdateDescriptorSets(driver->device, 1, &write, 0, NULL);
    }
}

/* A driver need not reject a shader that it cannot run; it may do anything. */
static bool can_run(const struct gpu_driver *driver, const struct program *program,
                    probed_error *error)
{
    if (program_uses_type(program, GPU_F16) && !driver->limits.has_f16)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the device has no f16");
    if (program_uses_type(program, GPU_F64) && !driver->limits.has_f64)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the device has no f64");
    /* Under std140's 16-byte strides, a narrower read would time the unpacking too. */
    if (program_uses_space(program, SPACE_CONSTANT) && !driver->packs_uniforms)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the driver lacks %s",
                    VK_KHR_UNIFORM_BUFFER_STANDARD_LAYOUT_EXTENSION_NAME);
    return true;
}

static bool create_pipeline(struct gpu_driver *driver, const struct program *program,
                            unsigned group_size, VkPipeline *pipeline, probed_error *error)
{
    const struct vulkan_functions *vk = &driver->vk;
    VkShaderModuleCreateInfo shader = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = SPIRV_ENTRY_POINT},
        .layout = driver->layout};
    uint32_t *words = spirv_print(program, group_size, &shader.codeSize, error);

    if (!words)
        return false;
    shader.pCode = words;

    VkResult result = vk->CreateShaderModule(driver->device, &shader, NULL, &info.stage.module);
    free(words);
    if (result == VK_SUCCESS) {
        result =
            vk->CreateComputePipelines(driver->device, VK_NULL_HANDLE, 1, &info, NULL, pipeline);
        vk->DestroyShaderModule(driver->device, info.stage.module, NULL);
    }
    return vulkan_check(result, "compile", error);
}

struct gpu_kernel *vulkan_compile(struct gpu_driver *driver, const struct program *program,
                                  unsigned *group_size, probed_error *error)
{
    struct gpu_kernel *kernel = calloc(1, sizeof *kernel);

    while (*group_size > driver->limits.group_size)
        *group_size /= 2;
    if ((kernel || FAIL_MEMORY(error)) && can_run(driver, program, error) &&
        create_pipeline(driver, program, *group_size, &kernel->pipeline, error))
        return kernel;
    free(kernel);
    return NULL;
}

bool vulkan_begin(struct gpu_driver *driver, probed_error *error)
{
    const struct vulkan_functions *vk = &driver->vk;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};

    if (!vulkan_check(vk->ResetCommandPool(driver->device, driver->command_pool, 0),
                      "reset the commands", error) ||
        !vulkan_check(vk->BeginCommandBuffer(driver->commands, &info), "record commands", error))
        return false;
    vk->CmdResetQueryPool(driver->commands, driver->timestamps, 0, TIMESTAMP_COUNT);
    /* The queue is idle, so the earliest stage counts no other work, and misses none of this. */
    vk->CmdWriteTimestamp(driver->commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, driver->timestamps,
                          TIMESTAMP_START);
    return true;
}

/* A fence alone shows what was written neither to the host nor to later commands. */
static void publish_writes(struct gpu_driver *driver)
{
    VkPipelineStageFlags work =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = writes,
                               .dstAccessMask = writes | VK_ACCESS_SHADER_READ_BIT |
                                                VK_ACCESS_UNIFORM_READ_BIT |
                                                VK_ACCESS_TRANSFER_READ_BIT |
                                                VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};

    driver->vk.CmdPipelineBarrier(driver->commands, work, work | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                                  &barrier, 0, NULL, 0, NULL);
}

static bool read_time(struct gpu_driver *driver, double *seconds, probed_error *error)
{
    uint64_t ticks[TIMESTAMP_COUNT];

    if (!vulkan_check(driver->vk.GetQueryPoolResults(
                          driver->device, driver->timestamps, 0, COUNT(ticks), sizeof ticks, ticks,
                          sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                      "read the timestamps", error))
        return false;

    /* The counter may have as few as 36 bits, and wrap. */
    uint64_t mask = UINT64_MAX >> (64 - driver->timestamp_bits);
    *seconds =
        (double)((ticks[TIMESTAMP_END] - ticks[TIMESTAMP_START]) & mask) * driver->tick_ns / 1e9;
    return true;
}

bool vulkan_finish(struct gpu_driver *driver, double *seconds, probed_error *error)
{
    const struct vulkan_functions *vk = &driver->vk;
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &driver->commands};

    vk->CmdWriteTimestamp(driver->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                          driver->timestamps, TIMESTAMP_END);
    publish_writes(driver);
    return vulkan_check(vk->EndCommandBuffer(driver->commands), "record commands", error) &&
           vulkan_check(vk->ResetFences(driver->device, 1, &driver->fence), "reset the fence",
                        error) &&
           vulkan_check(vk->QueueSubmit(driver->queue, 1, &submit, driver->fence),
                        "submit the work", error) &&
           vulkan_check(vk->WaitForFences(driver->device, 1, &driver->fence, VK_TRUE, UINT64_MAX),
                        "finish the work", error) &&
           read_time(driver, seconds, error);
}

bool vulkan_run(struct gpu_driver *driver, struct gpu_kernel *kernel, unsigned groups,
                const uint32_t arguments[ARGUMENT_COUNT], double *seconds, probed_error *error)
{
    const struct vulkan_functions *vk = &driver->vk;

    if (!vulkan_begin(driver, error))
        return false;
    vk->CmdBindPipeline(driver->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
    vk->CmdBindDescriptorSets(driver->commands, VK_PIPELINE_BIND_POINT_COMPUTE, driver->layout, 0,
                              1, &driver->descriptors, 0, NULL);
    vk->CmdPushConstants(driver->commands, driver->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                         ARGUMENT_BYTES, arguments);
    vk->CmdDispatch(driver->commands, groups, 1, 1);
    return vulkan_finish(driver, seconds, error);
}
