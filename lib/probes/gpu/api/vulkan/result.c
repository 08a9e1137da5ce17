/* Turns Vulkan's result codes into errors. */
#include "lib/probes/gpu/api/vulkan/driver.h"

static const struct {
    VkResult result;
    int code;
    const char *text;
} failures[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, PROBED_ERROR_NO_MEMORY, "out of memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, PROBED_ERROR_NO_MEMORY, "out of device memory"},
    {VK_ERROR_MEMORY_MAP_FAILED, PROBED_ERROR_NO_MEMORY, "the memory cannot be mapped"},
    {VK_ERROR_DEVICE_LOST, PROBED_ERROR_SYSTEM, "the device was lost"},
    {VK_ERROR_INITIALIZATION_FAILED, PROBED_ERROR_SYSTEM, "the driver failed to initialise"},
    {VK_ERROR_LAYER_NOT_PRESENT, PROBED_ERROR_SYSTEM, "a Vulkan layer is missing"},
};

bool vulkan_check(VkResult result, const char *doing, probed_error *error)
{
    for (size_t i = 0; i < COUNT(failures); i++)
        if (failures[i].result == result)
            return FAIL(error, failures[i].code, "cannot %s: %s", doing, failures[i].text);
    return result == VK_SUCCESS ||
           FAIL(error, PROBED_ERROR_SYSTEM, "cannot %s: Vulkan error %d", doing, result);
}
