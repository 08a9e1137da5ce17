/*
 * The gpu group alone, against its targets for an H100 or H200. It needs only libc, so that
 * scripts/check-h100 can build it on a bare machine. Usage: h100 [API]
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/probes/gpu/api/cuda/driver.h"
#include "lib/probes/gpu/library.h"
#include "lib/probes/gpu/process.h"
#include "lib/probes/probe.h"

/* clang-format off */
#define FIELD(name, suffix, parameters) int (*name) parameters;
#define SYMBOL(name, suffix, parameters) {"cu" #name #suffix, offsetof(struct cuda, name), NULL},
struct cuda { CUDA_FUNCTIONS(FIELD) PEER_FUNCTIONS(FIELD) };
static const struct driver_symbol symbols[] = {CUDA_FUNCTIONS(SYMBOL) PEER_FUNCTIONS(SYMBOL)};
/* clang-format on */

static bool open_cuda(struct cuda *cu, const char *bus)
{
    void *library = library_open((const char *const[]){"libcuda.so.1", NULL}, NULL);
    cu_context *context;
    cu_device device;

    return library && library_bind(library, symbols, COUNT(symbols), cu, NULL) && !cu->Init(0) &&
           !cu->DeviceGetByPCIBusId(&device, bus) &&
           !cu->DevicePrimaryCtxRetain(&context, device) && !cu->CtxSetCurrent(context);
}

/* The peer: the driver's own copy, in GB/s read plus written. 0 if it cannot be run. */
static double device_to_device(const char *bus)
{
    enum { WARM_UP_COPIES = 100, COPIES = 20 };
    struct cuda cu;
    cu_event *start, *end;
    cu_address memory;
    size_t free_bytes, total_bytes;
    float milliseconds;

    if (!open_cuda(&cu, bus) || cu.MemGetInfo(&free_bytes, &total_bytes))
        return 0;

    size_t bytes = size_min(free_bytes / 4 / MIB, 1024) * MIB;
    if (cu.EventCreate(&start, 0) || cu.EventCreate(&end, 0) || cu.MemAlloc(&memory, 2 * bytes))
        return 0;
    for (int i = -WARM_UP_COPIES; i < COPIES; i++)
        if ((i == 0 && cu.EventRecord(start, NULL)) ||
            cu.MemcpyDtoDAsync(memory + bytes, memory, bytes, NULL))
            return 0;
    if (cu.EventRecord(end, NULL) || cu.EventSynchronize(end) ||
        cu.EventElapsedTime(&milliseconds, start, end))
        return 0;
    return 2e-6 * COPIES * (double)bytes / milliseconds;
}

static void ignore_progress(struct probe *probe, const char *activity)
{
    (void)probe;
    (void)activity;
}

static bool print_report(const struct draft *report)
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

static bool reaches(const struct draft *report, const char *key, double target)
{
    const struct figure *figure = draft_figure(report, key);
    double value = figure ? figure->value : 0;

    return verdict(key, value, target, target > 0 && value >= target);
}

static bool meets_targets(const struct draft *report, double seconds)
{
    const struct note *bus = draft_note(report, "gpu.bus");
    double peer = bus ? device_to_device(bus->text) : 0;
    bool met = reaches(report, "gpu.f32.peak", 0.9 * 66900);

    if (peer == 0)
        puts("The driver's device-to-device copy failed, so bandwidth has nothing to meet.");
    met &= reaches(report, "gpu.read.bandwidth", 0.9 * peer);
    met &= reaches(report, "gpu.matrix.bf16_f32.peak", 550000);
    return verdict("seconds", seconds, 3, seconds <= 3) && met;
}

int main(int argc, char **argv)
{
    struct probe probe = {.quota = os_quota(""),
                          .known = &(struct draft){0},
                          .program = argv[0],
                          .deadline_s = 60,
                          .gpu = {.api = argv[1], .wake = true},
                          .progress = ignore_progress};

    if (argc == 2 && text_equal(argv[1], GPU_PROCESS_ARGUMENT))
        gpu_process_main();

    double started_s = clock_monotonic();
    probe_gpu(&probe, NULL);
    double seconds = clock_monotonic() - started_s;

    const struct note *name = draft_note(&probe.report, "gpu.name");
    const struct note *api = draft_note(&probe.report, "gpu.api");
    bool ok = print_report(&probe.report);
    if (name && api && text_equal(api->text, "cuda") &&
        (strstr(name->text, "H100") || strstr(name->text, "H200")))
        ok &= meets_targets(&probe.report, seconds);
    else
        printf("%.1f s. The targets are for an H100 or H200, through CUDA.\n", seconds);
    draft_free(&probe.report);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
