/* The flags that load the pass plugin which was built for a given clang. */
#include <stdlib.h>
#include <unistd.h>

#include "client/probectl/export/compiler.h"
#include "client/probectl/export/export.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"

/* From probectl's own directory: where it is installed, and in a build directory. */
static const char *const PLACES[] = {PROBED_PLUGIN_DIR, "llvm"};

static bool find_plugin(unsigned version, char path[PATH_SIZE])
{
    char directory[PATH_SIZE];
    char relative[PATH_SIZE];

    if (!os_own_directory(directory, sizeof directory))
        return false;
    for (size_t i = 0; i < COUNT(PLACES); i++)
        if (text_format(relative, sizeof relative, "%s/%s/probed-llvm-%u.so", directory, PLACES[i],
                        version) &&
            realpath(relative, path))
            return true;
    return false;
}

static bool fail_for_version(const struct compiler *compiler, probed_error *error)
{
    enum { OLDEST = 19, NEWEST = 22 };
    char path[PATH_SIZE];
    char others[64] = "";

    for (unsigned version = OLDEST; version <= NEWEST; version++)
        if (find_plugin(version, path))
            text_append(others, sizeof others, "%s%u", *others ? ", " : "", version);
    if (*others)
        return FAIL(
            error, PROBED_ERROR_UNAVAILABLE,
            "%s is clang %u, and there are plugins only for %s; name another with --compiler",
            compiler->program, compiler->version, others);
    return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                "%s is clang %u, and no plugin is installed; install probed-llvm, or build probed "
                "with the headers of LLVM %d to %d",
                compiler->program, compiler->version, OLDEST, NEWEST);
}

bool export_plugin(const struct export_job *job, probed_error *error)
{
    struct compiler compiler;
    char flag[PATH_SIZE + 32] = "-fpass-plugin=";
    char *path = strchr(flag, '\0');

    if (!compiler_open(&compiler, job->compiler ? job->compiler : "clang", "clang", PROBED_ARCH,
                       error))
        return false;
    if (!find_plugin(compiler.version, path))
        return fail_for_version(&compiler, error);
    if (strpbrk(path, " \t\n*?["))
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "a shell would split the plugin's path; give clang the flag \"%s\" in quotes",
                    flag);
    return compiler_check_flag(&compiler, flag, error) && fprintf(job->out, "%s\n", flag) > 0;
}
