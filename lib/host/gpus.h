/* The GPUs that are asleep, as far as the system tells without waking them. */
#pragma once

#include "lib/base/base.h"

enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };

enum { BUS_ADDRESS_SIZE = 20 }; /* as "0000:01:00.0", in lower case */

#define BUS_ADDRESS_FORMAT "%04x:%02x:%02x.%x"

struct gpu_vendors {
    bool amd, intel, nvidia;
};

struct sleeping_gpu {
    char bus[BUS_ADDRESS_SIZE];
    uint32_t vendor;
};

size_t os_sleeping_gpus(const char *sysfs, struct sleeping_gpu *gpus, size_t capacity);
