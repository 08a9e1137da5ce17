/*
 * The gpu group alone, against its targets for an H100 or H200. It needs only libc, so that
 * scripts/check-h100 can build it on a bare machine. Usage: h100 [API]
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/probes/gpu/library.h"
#include "lib/probes/gpu/scout.h"
#include "lib/probes/probe.h"

struct cuda {
    int (*init)(unsigned flags);
    int (*device_at)(int *device, const char *bus);
    int (*retain)(void **context, int device);
    int (*set_current)(void *context);
    int (*allocate)(uint64_t *address, size_t bytes);
    int (*copy)(uint64_t to, uint64_t from, size_t bytes);
    int (*synchronize)(void);
};

static bool load_cuda(struct cuda *cuda)
{
    static const char *const paths[] = {"libcuda.so.1", NULL};
    static const struct symbol symbols[] = {
        {"cuInit", offsetof(struct cuda, init), NULL},
        {"cuDeviceGetByPCIBusId", offsetof(struct cuda, device_at), NULL},
        {"cuDevicePrimaryCtxRetain", offsetof(struct cuda, retain), NULL},
        {"cuCtxSetCurrent", offsetof(struct cuda, set_current), NULL},
        {"cuMemAlloc_v2", offsetof(struct cuda, allocate), NULL},
        {"cuMemcpyDtoD_v2", offsetof(struct cuda, copy), NULL},
        {"cuCtxSynchronize", offsetof(struct cuda, synchronize), NULL},
    };
    void *library = library_open(paths, NULL);

    return library && library_bind(library, symbols, COUNT(symbols), cuda, NULL);
}

/* The peer: the driver's own copy, in GB/s read plus written. 0 if it cannot be run. */
static double device_to_device(const char *bus)
{
    enum { COPIES = 20 };
    const size_t bytes = 1024 * MIB;
    struct cuda cuda;
    uint64_t memory;
    void *context;
    int device;

    if (!load_cuda(&cuda) || cuda.init(0) || cuda.device_at(&device, bus) ||
        cuda.retain(&context, device) || cuda.set_current(context) ||
        cuda.allocate(&memory, 2 * bytes) || cuda.copy(memory + bytes, memory, bytes) ||
        cuda.synchronize())
        return 0;

    double started_s = clock_monotonic();
    for (int i = 0; i < COPIES; i++)
        if (cuda.copy(memory + bytes, memory, bytes))
            return 0;
    return cuda.synchronize() ? 0 : 2e-9 * COPIES * (double)bytes / (clock_monotonic() - started_s);
}

static void ignore_progress(struct probe *probe, const char *activity)
{
    (void)probe;
    (void)activity;
}

static bool print_report(const struct table *report)
{
    bool whole = report->figures.count > 0;

    NOTES_EACH(note, report)
        printf("%-36s %s\n", note->key, note->text);
    FIGURES_EACH(figure, report)
        printf("%-36s %.4g +- %.2g\n", figure->key, figure->value, figure->error);
    GAPS_EACH(gap, report) {
        printf("%-36s %s: %s\n", gap->key, gap_names[gap->code], gap->message);
        whole &= gap->code == GAP_UNSUPPORTED;
    }
    return whole;
}

static bool verdict(const char *what, double figure, double target, bool met)
{
    printf("%s  %s: %.4g (target: %.4g)\n", met ? "met " : "MISS", what, figure, target);
    return met;
}

static bool reaches(const struct table *report, const char *key, double target)
{
    const struct figure *figure = table_figure(report, key);
    double value = figure ? figure->value : 0;

    return verdict(key, value, target, target > 0 && value >= target);
}

static bool meets_targets(const struct table *report, double seconds)
{
    const struct note *bus = table_note(report, "gpu.bus");
    bool met = reaches(report, "gpu.f32.peak", 0.9 * 66900);

    met &= reaches(report, "gpu.read.bandwidth", 0.9 * device_to_device(bus ? bus->text : ""));
    met &= reaches(report, "gpu.matrix.bf16_f32.peak", 550000);
    return verdict("seconds", seconds, 3, seconds <= 3) && met;
}

int main(int argc, char **argv)
{
    struct probe probe = {.quota = os_quota(""),
                          .known = &(struct table){0},
                          .program = argv[0],
                          .deadline_s = 60,
                          .gpu = {.api = argv[1], .wake = true},
                          .progress = ignore_progress};

    if (argc == 2 && text_equal(argv[1], SCOUT_ARGUMENT))
        scout_main();

    double started_s = clock_monotonic();
    probe_gpu(&probe, NULL);
    double seconds = clock_monotonic() - started_s;

    const struct note *name = table_note(&probe.report, "gpu.name");
    const struct note *api = table_note(&probe.report, "gpu.api");
    bool ok = print_report(&probe.report);
    if (name && api && text_equal(api->text, "cuda") &&
        (strstr(name->text, "H100") || strstr(name->text, "H200")))
        ok &= meets_targets(&probe.report, seconds);
    else
        printf("%.1f s. The targets are for an H100 or H200, through CUDA.\n", seconds);
    table_free(&probe.report);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
