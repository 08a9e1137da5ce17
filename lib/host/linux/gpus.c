#include "lib/host/gpus.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* A GPU with no driver, or one that is set aside for a VM, sleeps for good and wakes for no API. */
static bool has_driver(const char *device)
{
    char path[PATH_SIZE];
    char target[PATH_SIZE] = "";

    text_format(path, sizeof path, "%s/driver", device);
    if (readlink(path, target, sizeof target - 1) < 0)
        return access(path, F_OK) == 0;
    return !text_ends(target, "/vfio-pci") && !text_ends(target, "/pci-stub");
}

/* The kernel answers for these files from memory. Reading `config` would wake the device. */
static uint32_t sleeping_vendor(const char *device)
{
    char text[32];

    if (!file_read_text(text, sizeof text, "%s/class", device) || !text_starts(text, "0x03") ||
        !file_read_text(text, sizeof text, "%s/power/runtime_status", device) ||
        !text_starts(text, "suspend") || !has_driver(device) ||
        !file_read_text(text, sizeof text, "%s/vendor", device))
        return 0;
    return (uint32_t)strtoul(text, NULL, 16);
}

size_t os_sleeping_gpus(const char *sysfs, struct sleeping_gpu *gpus, size_t capacity)
{
    char path[PATH_SIZE];
    size_t count = 0;

    text_format(path, sizeof path, "%s/bus/pci/devices", sysfs);
    DIR *devices = opendir(path);
    for (const struct dirent *entry; devices && count < capacity && (entry = readdir(devices));) {
        text_format(path, sizeof path, "%s/bus/pci/devices/%s", sysfs, entry->d_name);
        uint32_t vendor = sleeping_vendor(path);

        if (vendor != VENDOR_AMD && vendor != VENDOR_INTEL && vendor != VENDOR_NVIDIA)
            continue; /* a server's management console, say, which computes nothing */
        gpus[count].vendor = vendor;
        count += text_copy(gpus[count].bus, BUS_ADDRESS_SIZE, entry->d_name);
    }
    if (devices)
        closedir(devices);
    return count;
}
