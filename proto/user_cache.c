#include "proto/user_cache.h"

#include <inttypes.h>
#include <unistd.h>

#include "lib/base/hash.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "proto/paths.h"

/* Machines and cpusets may share a home. The affinity is left out: a program may change its own. */
static bool append_name(char path[PATH_SIZE])
{
    struct cpu_identity cpu;

    os_cpu_identity("/sys", &cpu);
    os_list_cpuset(cpu.cpus, sizeof cpu.cpus);

    const char *parts[] = {PROBED_ARCH, cpu.name, cpu.id, cpu.microcode};
    uint64_t hash = fnv_u64(FNV_START, (uint64_t)sysconf(_SC_NPROCESSORS_CONF));
    for (size_t i = 0; i < COUNT(parts); i++)
        hash = fnv_text(hash, parts[i]);
    if (*cpu.cpus)
        hash = fnv_text(hash, cpu.cpus);
    return text_append(path, PATH_SIZE, "/%016" PRIx64, hash);
}

bool user_cache_prepare(char out[PATH_SIZE], probed_error *error)
{
    if (!paths_cache_dir(out))
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "there is nowhere to keep a profile; set HOME or XDG_CACHE_HOME");
    return file_make_directory(out, error) &&
           (append_name(out) || FAIL(error, PROBED_ERROR_LIMIT, "the path is too long: %s", out));
}

bool user_cache_exists(void)
{
    char path[PATH_SIZE];

    return paths_cache_dir(path) && access(path, F_OK) == 0;
}

bool user_cache_find(char out[PATH_SIZE])
{
    struct stat status;

    return paths_cache_dir(out) && stat(out, &status) == 0 && append_name(out) &&
           stat(out, &status) == 0 && status.st_uid == geteuid();
}
