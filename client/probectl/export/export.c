#include "client/probectl/export/export.h"

#include "client/probectl/command.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

static const struct exporter {
    const char *name;
    export_fn *write;
    bool for_compiler;
} exporters[] = {
    {"json", export_json, false},   {"csv", export_csv, false},
    {"env", export_env, false},     {"c-header", export_c_header, false},
    {"gcc", export_gcc, true},      {"clang", export_clang, true},
    {"glibc", export_glibc, false}, {"prometheus", export_prometheus, false},
};

static const struct exporter *find_exporter(const char *name, probed_error *error)
{
    struct suggestion suggestion = {.typed = name};
    char names[MESSAGE_SIZE] = "";

    for (size_t i = 0; i < COUNT(exporters); i++) {
        if (text_equal(name, exporters[i].name))
            return &exporters[i];
        suggestion_offer(&suggestion, exporters[i].name);
        text_append(names, sizeof names, "%s%s", i > 0 ? ", " : "", exporters[i].name);
    }
    if (suggestion.best)
        error_set(error, PROBED_ERROR_BAD_PARAMS, "no format \"%s\"; did you mean %s?", name,
                  suggestion.best);
    else
        error_set(error, PROBED_ERROR_BAD_PARAMS, "no format \"%s\"; there are %s", name, names);
    return NULL;
}

static bool check_options(const struct exporter *exporter, const char *const *flags,
                          probed_error *error)
{
    if (flags[FLAG_COMPILER] && !exporter->for_compiler)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "export %s does not take --compiler, which is for gcc and clang",
                    exporter->name);
    if (flags[FLAG_LONG_LOOPS] && exporter->write != export_gcc)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS,
                    "export %s does not take --long-loops, which is for gcc; clang has --plugin",
                    exporter->name);
    return !flags[FLAG_PLUGIN] || exporter->write == export_clang ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS,
                "export %s does not take --plugin, which is for clang", exporter->name);
}

static bool deliver(const char *path, const char *text, size_t size, probed_error *error)
{
    if (!path || text_equal(path, "-"))
        return fwrite(text, 1, size, stdout) == size ||
               FAIL_ERRNO(error, "cannot write the output");
    return file_replace(path, text, size, error);
}

static bool write_and_deliver(export_fn *write, const struct profile *profile,
                              const char *const *flags, probed_error *error)
{
    char *text = NULL;
    size_t size = 0;
    struct export_job job = {.out = open_memstream(&text, &size),
                             .profile = profile,
                             .compiler = flags[FLAG_COMPILER],
                             .long_loops = flags[FLAG_LONG_LOOPS] != NULL};

    if (!job.out)
        return FAIL_MEMORY(error);

    bool ok = write(&job, error) && (!ferror(job.out) || FAIL_MEMORY(error));
    bool closed = fclose(job.out) == 0;

    ok = ok && (closed || FAIL_MEMORY(error)) && deliver(flags[FLAG_OUTPUT], text, size, error);
    free(text);
    return ok;
}

/* The flags hold whatever the table is, so having none yet is no failure, unless it is awaited. */
static bool export_for_plugin(struct invocation *invocation, probed_error *error)
{
    const char *const *flags = invocation->flags;

    if (flags[FLAG_PROFILE] || flags[FLAG_RUN_DIR])
        return FAIL(
            error, PROBED_ERROR_BAD_PARAMS,
            "the plugin finds its table when clang runs; set PROBED_%s for the build instead",
            flags[FLAG_PROFILE] ? "PROFILE" : "RUN_DIR");
    invocation->table = TABLE_NEEDED;
    return ((!flags[FLAG_WAIT] && !flags[FLAG_SETTLED]) ||
            command_open_source(invocation, error)) &&
           write_and_deliver(export_plugin, NULL, flags, error);
}

bool command_export(struct invocation *invocation, probed_error *error)
{
    const struct exporter *exporter = find_exporter(invocation->words[0], error);

    if (!exporter || !check_options(exporter, invocation->flags, error))
        return false;
    if (invocation->flags[FLAG_PLUGIN])
        return export_for_plugin(invocation, error);
    if (!command_open_source(invocation, error))
        return false;

    struct profile *profile = command_profile_to_keep(invocation, error);
    bool ok = profile && write_and_deliver(exporter->write, profile, invocation->flags, error);

    free(profile);
    return ok;
}
