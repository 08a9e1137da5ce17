#include <dirent.h>
#include <inttypes.h>
#include <libgen.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

enum { CPUS_MAX = 8192 };

/* The affinity mask, which the kernel trims to the CPUs that are online and in our cpuset. */
void os_list_cpus(char *out, size_t size)
{
    cpu_set_t set[CPUS_MAX / CPU_SETSIZE];
    uint64_t hash = FNV_START;
    bool whole = true;

    if (sched_getaffinity(getpid(), sizeof set, set) != 0)
        return;
    for (size_t first = 0, last; first < CPUS_MAX; first = last + 1) {
        last = first;
        if (!CPU_ISSET_S(first, sizeof set, set))
            continue;
        while (CPU_ISSET_S(last + 1, sizeof set, set))
            last++;
        hash = fnv_u64(fnv_u64(hash, first), last);
        whole &= text_append(out, size, "%s%zu", *out ? "," : "", first) &&
                 (last == first || text_append(out, size, "-%zu", last));
    }
    if (!whole)
        text_format(out, size, "%d CPUs, set %016" PRIx64, CPU_COUNT_S(sizeof set, set), hash);
}

static uint64_t hash_file(uint64_t hash, const char *directory, const char *name)
{
    char text[128];

    file_read_text(text, sizeof text, "%s/%s", directory, name);
    return fnv_text(hash, text);
}

/* Summed, so that the order in which the cards were found does not matter. */
static uint64_t hash_cards(const char *sysfs)
{
    char path[PATH_SIZE];
    uint64_t sum = 0;

    text_format(path, sizeof path, "%s/class/drm", sysfs);
    DIR *cards = opendir(path);
    for (const struct dirent *card; cards && (card = readdir(cards));) {
        if (!text_starts(card->d_name, "renderD"))
            continue;
        text_format(path, sizeof path, "%s/class/drm/%s/device", sysfs, card->d_name);
        sum += hash_file(hash_file(FNV_START, path, "vendor"), path, "device");
    }
    if (cards)
        closedir(cards);
    return sum;
}

uint64_t os_gpu_identity(const char *sysfs)
{
    /* Installing or upgrading a user-space driver replaces its manifest in one of these. */
    static const char *const manifests[] = {"/etc/OpenCL/vendors", "/etc/vulkan/icd.d",
                                            "/usr/share/vulkan/icd.d"};
    uint64_t hash = fnv_u64(FNV_START, hash_cards(sysfs));
    struct stat status;

    hash = hash_file(hash, sysfs, "module/nvidia/version");
    hash = hash_file(hash, sysfs, "module/amdgpu/version");
    for (size_t i = 0; i < COUNT(manifests); i++)
        hash = fnv_u64(hash, stat(manifests[i], &status) == 0 ? (uint64_t)status.st_mtime : 0);
    return hash;
}

bool os_own_directory(char *out, size_t size)
{
    char path[PATH_SIZE];

    return realpath("/proc/self/exe", path) && text_copy(out, size, dirname(path));
}
