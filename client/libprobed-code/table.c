/* Opening and reading an instruction table. */
#include <errno.h>
#include <stdlib.h>

#include "client/libprobed-code/handle.h"
#include "lib/base/clock.h"
#include "lib/table/form_search.h"
#include "proto/form_fetch.h"
#include "proto/quality.h"

/* A whole table is some forty answers. */
static const double TIMEOUT_DEFAULT_S = 1;

/* Replaces the error only if there is a cache. */
static bool read_cached(const char *kind, struct form_file *file, probed_error *error)
{
    char *cached = malloc(PATH_SIZE);
    bool ok = (cached || FAIL_MEMORY(error)) && quality_find_cache(cached) &&
              (form_file_read_beside(cached, kind, file, error) ||
               (error->code != PROBED_ERROR_BAD_PARAMS &&
                FAIL_WITHIN(error, "delete %s to measure again", cached)));

    free(cached);
    return ok;
}

static bool fetch(const char *run_dir, const char *kind, double timeout_s, struct form_file *file,
                  probed_error *error)
{
    if (quality_prefers_cache(run_dir, timeout_s) && read_cached(kind, file, error))
        return true;
    return form_fetch(run_dir, kind, clock_monotonic() + timeout_s, file, error) ||
           (error->code == PROBED_ERROR_NO_DAEMON && read_cached(kind, file, error));
}

probed_table *probed_table_open(const probed_options *options, probed_error *error)
{
    return probed_table_open_kind(options, NULL, error);
}

probed_table *probed_table_open_kind(const probed_options *options, const char *kind,
                                     probed_error *error)
{
    probed_options complete = options_complete(options);
    double timeout_s =
        options && options->timeout_ms ? complete.timeout_ms / 1e3 : TIMEOUT_DEFAULT_S;
    int saved_errno = errno;
    probed_table *table = calloc(1, sizeof *table);
    probed_error cause;

    bool ok = (table || FAIL_MEMORY(&cause)) &&
              (complete.path ? form_file_read_saved(complete.path, kind, &table->file, &cause)
                             : fetch(complete.run_dir, kind, timeout_s, &table->file, &cause));
    if (error)
        *error = ok ? (probed_error){0} : cause;
    if (!ok)
        free(table);
    errno = saved_errno;
    return ok ? table : NULL;
}

void probed_table_close(probed_table *table)
{
    if (table)
        form_file_close(&table->file);
    free(table);
}

static bool find(const probed_table *table, const char *name, struct form_entry *entry)
{
    return table && name && form_table_find(table->file.table, name, entry) &&
           entry->cost_count > 0;
}

static double cycles_of(const probed_table *table, const char *name, enum cost_kind kind,
                        double fallback)
{
    const struct cost *cost = table && name ? form_table_cost(table->file.table, name, kind) : NULL;

    return cost ? cost_cycles(cost->value) : fallback;
}

double probed_latency(const probed_table *table, const char *name, double fallback)
{
    return cycles_of(table, name, COST_LATENCY, fallback);
}

double probed_rthroughput(const probed_table *table, const char *name, double fallback)
{
    return cycles_of(table, name, COST_RTHROUGHPUT, fallback);
}

static void describe(const struct form_entry *entry, probed_form *form, size_t form_size)
{
    const struct cost *latency = form_cost(entry, COST_LATENCY);
    const struct cost *rthroughput = form_cost(entry, COST_RTHROUGHPUT);
    const probed_form ours = {
        .name = entry->name,
        .extension = entry->extension,
        .unavailable = entry->cost_count ? NULL : entry->message,
        .latency = latency ? cost_cycles(latency->value) : -1,
        .latency_error = latency ? cost_cycles(latency->error) : 0,
        .rthroughput = rthroughput ? cost_cycles(rthroughput->value) : -1,
        .rthroughput_error = rthroughput ? cost_cycles(rthroughput->error) : 0,
        .measured_at = entry->measured_at,
        .noisy = form_is_noisy(entry),
        .eliminated = form_is_eliminated(entry),
        .breaks_dependency = form_cost(entry, COST_IDIOM_RTHROUGHPUT),
        .data_dependent = form_depends_on_data(entry),
    };

    if (form)
        copy_versioned(form, form_size, &ours, sizeof ours);
}

bool probed_table_find(const probed_table *table, const char *name, probed_form *form,
                       size_t form_size, probed_error *error)
{
    struct form_entry entry;

    if (!table)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE, "there is no instruction table");
    if (!name)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "the name is NULL");
    if (!find(table, name, &entry)) {
        form_table_explain(table->file.table, name, error);
        return false;
    }
    describe(&entry, form, form_size);
    return true;
}

bool probed_table_path(const probed_table *table, const char *name, size_t index, probed_path *path,
                       size_t path_size)
{
    struct form_entry entry;

    if (!find(table, name, &entry))
        return false;
    for (const struct cost *cost = entry.costs; cost < entry.costs + entry.cost_count; cost++) {
        if (cost->kind != COST_PATH || index-- > 0)
            continue;

        const probed_path ours = {place_names[cost->from], place_names[cost->to],
                                  cost_cycles(cost->value), cost_cycles(cost->error)};
        if (path)
            copy_versioned(path, path_size, &ours, sizeof ours);
        return true;
    }
    return false;
}

size_t probed_table_count(const probed_table *table)
{
    return table ? form_table_count(table->file.table) : 0;
}

bool probed_table_at(const probed_table *table, size_t index, probed_form *form, size_t form_size)
{
    struct form_entry entry;

    if (!table || !form_table_at(table->file.table, index, &entry))
        return false;
    describe(&entry, form, form_size);
    return true;
}

uint64_t probed_table_fingerprint(const probed_table *table)
{
    return table ? form_table_fingerprint(table->file.table) : 0;
}

bool probed_table_is_settled(const probed_table *table)
{
    return table && form_table_info(table->file.table)->settled;
}
