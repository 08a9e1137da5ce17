/* Vulkan compute: loading the drivers, listing their devices, and opening one. */
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/probes/gpu/api/vulkan/driver.h"
#include "lib/probes/gpu/api/vulkan/spirv.h"
#include "lib/probes/gpu/library.h"

#define SYMBOL(name) {"vk" #name, offsetof(struct vulkan_functions, name), NULL},
static const struct driver_symbol symbols[] = {VULKAN_FUNCTIONS(SYMBOL)};

/* The first loader that can be told to leave drivers and layers out. */
#define FILTERING_LOADER VK_MAKE_API_VERSION(0, 1, 3, 234)

enum extension { DRIVER_NAME, PCI_BUS, MEMORY_BUDGET, FLOAT16, PACKED_UNIFORMS, EXTENSION_COUNT };

static const char *const extension_names[EXTENSION_COUNT] = {
    [DRIVER_NAME] = VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME,
    [PCI_BUS] = VK_EXT_PCI_BUS_INFO_EXTENSION_NAME,
    [MEMORY_BUDGET] = VK_EXT_MEMORY_BUDGET_EXTENSION_NAME,
    [FLOAT16] = VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
    [PACKED_UNIFORMS] = VK_KHR_UNIFORM_BUFFER_STANDARD_LAYOUT_EXTENSION_NAME,
};

struct extensions {
    bool has[EXTENSION_COUNT];
};

/* Ours come first, since the loader reads only so many. */
static bool add_globs(const char *variable, const char *globs, probed_error *error)
{
    const char *old = getenv(variable);
    char list[4 * KIB];

    if (!text_format(list, sizeof list, "%s%s%s", globs, old && *old ? "," : "", old ? old : ""))
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "%s is too long", variable);
    return setenv(variable, list, 1) == 0 || FAIL_ERRNO(error, "cannot set %s", variable);
}

/* Drivers are matched by the file names of their manifests, and layers by their own names. */
static bool spare_sleepers(const struct gpu_driver *driver, const struct gpu_vendors *sleeping,
                           probed_error *error)
{
    const struct {
        bool asleep;
        const char *drivers, *layers;
    } vendors[] = {
        {sleeping->amd, "*radeon*,*amd_*", "VK_LAYER_AMD_*"},
        {sleeping->intel, "*intel*", "VK_LAYER_INTEL_*"},
        {sleeping->nvidia, "*nvidia*,*nouveau*", "VK_LAYER_NV_*"},
    };
    const char *selected = getenv("VK_LOADER_DRIVERS_SELECT");
    uint32_t version = 0;

    if (!sleeping->amd && !sleeping->intel && !sleeping->nvidia)
        return true;
    for (size_t i = 0; i < COUNT(vendors); i++)
        if (vendors[i].asleep &&
            !(add_globs("VK_LOADER_DRIVERS_DISABLE", vendors[i].drivers, error) &&
              add_globs("VK_LOADER_LAYERS_DISABLE", vendors[i].layers, error)))
            return false;
    /* What is selected is loaded even if it is also disabled. */
    if (selected && *selected)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "it could wake a sleeping GPU, since VK_LOADER_DRIVERS_SELECT is set");
    /* The loader answers this itself, and loads no driver for it. */
    if (driver->vk.EnumerateInstanceVersion(&version) != VK_SUCCESS || version < FILTERING_LOADER)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "it would wake a sleeping GPU, since the loader is older than 1.3.234");
    return true;
}

static struct extensions find_extensions(const struct gpu_driver *driver, VkPhysicalDevice physical)
{
    struct extensions found = {0};
    uint32_t count = 0;

    if (driver->vk.EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL) < 0 || !count)
        return found;

    VkExtensionProperties *all = calloc(count, sizeof *all);
    if (!all || driver->vk.EnumerateDeviceExtensionProperties(physical, NULL, &count, all) < 0)
        count = 0;
    for (uint32_t i = 0; i < count; i++) {
        int index = text_index(all[i].extensionName, extension_names, EXTENSION_COUNT);

        if (index >= 0)
            found.has[index] = true;
    }
    free(all);
    return found;
}

/* Fills in one struct that extends the properties. */
static void query_properties(const struct gpu_driver *driver, VkPhysicalDevice physical, void *out)
{
    VkPhysicalDeviceProperties2 head = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                        .pNext = out};

    driver->vk.GetPhysicalDeviceProperties2(physical, &head);
}

static struct gpu_identity identify(const struct gpu_driver *driver, VkPhysicalDevice physical)
{
    VkPhysicalDeviceDriverPropertiesKHR about = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES_KHR};
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceProperties properties;
    struct gpu_identity identity = {.kind = GPU_INTEGRATED};

    driver->vk.GetPhysicalDeviceProperties(physical, &properties);
    identity.vendor = properties.vendorID;
    text_copy(identity.name, sizeof identity.name, properties.deviceName);
    /* Each vendor packs this number in its own way. */
    text_format(identity.driver, sizeof identity.driver, "%#x", properties.driverVersion);
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
        identity.kind = GPU_DISCRETE;
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        identity.kind = GPU_SOFTWARE;
    if (properties.apiVersion < VK_API_VERSION_1_1)
        return identity;

    struct extensions extensions = find_extensions(driver, physical);
    if (extensions.has[DRIVER_NAME]) {
        query_properties(driver, physical, &about);
        text_format(identity.driver, sizeof identity.driver, "%s %s", about.driverName,
                    about.driverInfo);
    }
    if (extensions.has[PCI_BUS]) {
        query_properties(driver, physical, &pci);
        text_format(identity.bus, sizeof identity.bus, BUS_ADDRESS_FORMAT, pci.pciDomain,
                    pci.pciBus, pci.pciDevice, pci.pciFunction);
    }
    return identity;
}

static bool list_devices(struct gpu_driver *driver, size_t *count, probed_error *error)
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pApplicationName = "probed",
                                     .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance instance;
    uint32_t found = GPUS_MAX;
    VkResult result = driver->vk.CreateInstance(&info, NULL, &instance);

    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the loader found no driver");
    if (!vulkan_check(result, "start Vulkan", error))
        return false;

    result = driver->vk.EnumeratePhysicalDevices(instance, &found, driver->physical_devices);
    /* The loader's answer when its drivers are all for hardware that is not there. */
    if (result == VK_ERROR_INITIALIZATION_FAILED)
        found = 0;
    else if (result != VK_INCOMPLETE && !vulkan_check(result, "list the devices", error))
        return false;
    *count = found;
    return true;
}

static struct gpu_driver *load(const struct gpu_vendors *sleeping, struct gpu_identity *devices,
                               size_t *count, probed_error *error)
{
    static const char *const paths[] = {"libvulkan.so.1", NULL};
    void *library = library_open(paths, error);
    struct gpu_driver *driver = library ? calloc(1, sizeof *driver) : NULL;

    if (!library || (!driver && !FAIL_MEMORY(error)) ||
        !library_bind(library, symbols, COUNT(symbols), &driver->vk, error) ||
        !spare_sleepers(driver, sleeping, error) || !list_devices(driver, count, error)) {
        free(driver);
        return NULL;
    }
    for (size_t i = 0; i < *count; i++)
        devices[i] = identify(driver, driver->physical_devices[i]);
    return driver;
}

static bool choose_queue(struct gpu_driver *driver, VkPhysicalDevice physical, probed_error *error)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = 0;

    driver->vk.GetPhysicalDeviceQueueFamilyProperties(physical, &count, NULL);
    count = (uint32_t)size_min(count, COUNT(families));
    driver->vk.GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT && families[i].timestampValidBits) {
            driver->queue_family = i;
            driver->timestamp_bits = families[i].timestampValidBits;
            return true;
        }
    }
    return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the device has no compute queue with timestamps");
}

/* Enables no feature that the kernels do not need: robustBufferAccess would slow every load. */
static bool create_device(struct gpu_driver *driver, VkPhysicalDevice physical,
                          struct extensions extensions, probed_error *error)
{
    VkPhysicalDeviceShaderFloat16Int8FeaturesKHR halves = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES_KHR};
    VkPhysicalDeviceUniformBufferStandardLayoutFeaturesKHR uniforms = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES_KHR};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    const char *names[EXTENSION_COUNT];
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = driver->queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){0}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .ppEnabledExtensionNames = names};

    for (size_t i = 0; i < EXTENSION_COUNT; i++)
        if (extensions.has[i])
            names[info.enabledExtensionCount++] = extension_names[i];
    if (extensions.has[FLOAT16])
        features.pNext = &halves;
    if (extensions.has[PACKED_UNIFORMS]) {
        uniforms.pNext = features.pNext;
        features.pNext = &uniforms;
    }
    driver->vk.GetPhysicalDeviceFeatures2(physical, &features);
    features.features =
        (VkPhysicalDeviceFeatures){.shaderFloat64 = features.features.shaderFloat64};
    halves.shaderInt8 = VK_FALSE;
    driver->limits.has_f16 = halves.shaderFloat16;
    driver->limits.has_f64 = features.features.shaderFloat64;
    driver->packs_uniforms = uniforms.uniformBufferStandardLayout;
    return vulkan_check(driver->vk.CreateDevice(physical, &info, NULL, &driver->device),
                        "open the device", error);
}

static bool open_device(struct gpu_driver *driver, size_t index, struct gpu_limits *limits,
                        probed_error *error)
{
    VkPhysicalDevice physical = driver->physical_devices[index];
    VkPhysicalDeviceMaintenance3Properties allocations = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    VkPhysicalDeviceProperties properties;
    const VkPhysicalDeviceLimits *most = &properties.limits;

    driver->vk.GetPhysicalDeviceProperties(physical, &properties);
    if (properties.apiVersion < VK_API_VERSION_1_1)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "the driver is older than Vulkan 1.1");
    query_properties(driver, physical, &allocations);
    driver->tick_ns = most->timestampPeriod;
    driver->limits = (struct gpu_limits){
        .lanes = SPIRV_LANES_MAX,
        .group_size =
            size_min(most->maxComputeWorkGroupSize[0], most->maxComputeWorkGroupInvocations),
        .groups = most->maxComputeWorkGroupCount[0],
        .buffer_bytes = size_min(most->maxStorageBufferRange, allocations.maxMemoryAllocationSize)};

    struct extensions extensions = find_extensions(driver, physical);
    if (!choose_queue(driver, physical, error) ||
        !create_device(driver, physical, extensions, error))
        return false;
    vulkan_survey_memory(driver, physical, extensions.has[MEMORY_BUDGET]);
    *limits = driver->limits;
    return vulkan_prepare(driver, error);
}

const struct gpu_api gpu_vulkan = {.name = "vulkan",
                                   .load = load,
                                   .open = open_device,
                                   .allocate = vulkan_allocate,
                                   .allocate_staging = vulkan_allocate_staging,
                                   .copy = vulkan_copy,
                                   .compile = vulkan_compile,
                                   .run = vulkan_run};
