#include <dirent.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

enum { CPUS_MAX = 8192 };

/* The fields of /proc/cpuinfo that tell one model from another, on x86, Arm, RISC-V and POWER. */
static const char *const id_fields[] = {
    "vendor_id", "cpu family",   "model",     "stepping", "CPU implementer", "CPU variant",
    "CPU part",  "CPU revision", "mvendorid", "marchid",  "mimpid",          "revision",
};
static const char *const name_fields[] = {"model name", "uarch", "cpu", "cpu model"};

/* Reads only the first processor's entry: the whole file is slow to make on a large machine. */
static void read_cpuinfo(struct cpu_identity *identity)
{
    char text[4096];
    char *rest = text;
    char *line;

    file_read_text(text, sizeof text, "/proc/cpuinfo");
    while ((line = strsep(&rest, "\n")) && *line) {
        const char *name = text_trim(strsep(&line, ":"));
        const char *value = line ? text_trim(line) : "";

        if (text_index(name, id_fields, COUNT(id_fields)) >= 0)
            text_append(identity->id, sizeof identity->id, "%s%s", *identity->id ? ":" : "", value);
        else if (text_index(name, name_fields, COUNT(name_fields)) >= 0)
            text_copy(identity->name, sizeof identity->name, value);
        else if (text_equal(name, "microcode"))
            text_copy(identity->microcode, sizeof identity->microcode, value);
    }
}

/* The affinity mask, which the kernel trims to the CPUs that are online and in our cpuset. */
static void list_cpus(char *out, size_t size)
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

void os_cpu_identity(const char *sysfs, struct cpu_identity *identity)
{
    char version[sizeof identity->microcode];

    *identity = (struct cpu_identity){0};
    read_cpuinfo(identity);
    list_cpus(identity->cpus, sizeof identity->cpus);
    if (file_read_text(version, sizeof version, "%s/devices/system/cpu/cpu0/microcode/version",
                       sysfs))
        text_copy(identity->microcode, sizeof identity->microcode, version);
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
