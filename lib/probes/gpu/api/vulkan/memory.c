/* Buffers, and copies between them and the host. */
#include "lib/probes/gpu/api/vulkan/driver.h"

enum {
    TRANSFER = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    MAPPABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
};

/* Vulkan promises every buffer a type that is device-local, and one that is MAPPABLE. */
struct placement {
    VkMemoryPropertyFlags required, preferred;
};

static const struct placement on_device = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
static const struct placement on_host = {MAPPABLE, VK_MEMORY_PROPERTY_HOST_CACHED_BIT};

/* Drivers must list plainer and faster types first. VK_MAX_MEMORY_TYPES if none will do. */
static uint32_t first_type(const struct gpu_driver *driver, uint32_t allowed,
                           VkMemoryPropertyFlags flags)
{
    for (uint32_t i = 0; i < driver->memory.memoryTypeCount; i++)
        if (allowed >> i & 1 && (driver->memory.memoryTypes[i].propertyFlags & flags) == flags)
            return i;
    return VK_MAX_MEMORY_TYPES;
}

void vulkan_survey_memory(struct gpu_driver *driver, VkPhysicalDevice physical, bool has_budget)
{
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
        .pNext = has_budget ? &budget : NULL};

    driver->vk.GetPhysicalDeviceMemoryProperties2(physical, &properties);
    driver->memory = properties.memoryProperties;

    uint32_t type = first_type(driver, UINT32_MAX, on_device.required);
    if (type == VK_MAX_MEMORY_TYPES)
        return;
    uint32_t heap = driver->memory.memoryTypes[type].heapIndex;
    driver->limits.memory_bytes = driver->memory.memoryHeaps[heap].size;
    /* A full heap has one byte, since 0 would mean that nothing is known. */
    if (has_budget)
        driver->limits.free_bytes = budget.heapBudget[heap] > budget.heapUsage[heap]
                                        ? budget.heapBudget[heap] - budget.heapUsage[heap]
                                        : 1;
}

static bool allocate_for(struct gpu_driver *driver, VkBuffer buffer, struct placement placement,
                         VkDeviceMemory *memory, probed_error *error)
{
    VkMemoryRequirements needs;

    driver->vk.GetBufferMemoryRequirements(driver->device, buffer, &needs);

    uint32_t type =
        first_type(driver, needs.memoryTypeBits, placement.required | placement.preferred);
    if (type == VK_MAX_MEMORY_TYPES)
        type = first_type(driver, needs.memoryTypeBits, placement.required);
    if (type == VK_MAX_MEMORY_TYPES)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the device has no memory fit for a buffer");
    /* Asking for more than the heap is undefined, not an error. */
    if (needs.size > driver->memory.memoryHeaps[driver->memory.memoryTypes[type].heapIndex].size)
        return vulkan_check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocate a buffer", error);

    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = needs.size,
                                 .memoryTypeIndex = type};
    return vulkan_check(driver->vk.AllocateMemory(driver->device, &info, NULL, memory),
                        "allocate a buffer", error);
}

/* With `mapped`, it is in the host's memory. A failure keeps nothing, so that less may be tried. */
static bool create_buffer(struct gpu_driver *driver, size_t bytes, VkBufferUsageFlags usage,
                          VkBuffer *result, void **mapped, probed_error *error)
{
    const struct vulkan_functions *vk = &driver->vk;
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage};
    VkBuffer buffer;
    VkDeviceMemory memory = VK_NULL_HANDLE;

    if (!vulkan_check(vk->CreateBuffer(driver->device, &info, NULL, &buffer), "create a buffer",
                      error))
        return false;
    if (allocate_for(driver, buffer, mapped ? on_host : on_device, &memory, error)) {
        VkResult status = vk->BindBufferMemory(driver->device, buffer, memory, 0);

        if (status == VK_SUCCESS && mapped)
            status = vk->MapMemory(driver->device, memory, 0, VK_WHOLE_SIZE, 0, mapped);
        if (vulkan_check(status, "attach a buffer's memory", error)) {
            *result = buffer;
            return true;
        }
        vk->FreeMemory(driver->device, memory, NULL);
    }
    vk->DestroyBuffer(driver->device, buffer, NULL);
    return false;
}

bool vulkan_allocate(struct gpu_driver *driver, enum gpu_buffer buffer, size_t bytes,
                     probed_error *error)
{
    VkBufferUsageFlags usage = TRANSFER | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;

    if (buffer == BUFFER_TABLE)
        usage |= VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    if (!create_buffer(driver, bytes, usage, &driver->buffers[buffer], NULL, error))
        return false;
    vulkan_bind(driver, buffer);
    return true;
}

void *vulkan_allocate_staging(struct gpu_driver *driver, size_t bytes, probed_error *error)
{
    void *mapped = NULL;

    return create_buffer(driver, bytes, TRANSFER, &driver->staging, &mapped, error) ? mapped : NULL;
}

bool vulkan_copy(struct gpu_driver *driver, enum gpu_direction direction, enum gpu_buffer buffer,
                 size_t offset, size_t bytes, double *seconds, probed_error *error)
{
    if (!vulkan_begin(driver, error))
        return false;
    if (direction == HOST_TO_DEVICE)
        driver->vk.CmdCopyBuffer(driver->commands, driver->staging, driver->buffers[buffer], 1,
                                 &(VkBufferCopy){.dstOffset = offset, .size = bytes});
    else
        driver->vk.CmdCopyBuffer(driver->commands, driver->buffers[buffer], driver->staging, 1,
                                 &(VkBufferCopy){.srcOffset = offset, .size = bytes});
    return vulkan_finish(driver, seconds, error);
}
