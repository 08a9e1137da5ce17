/* The gpu group: finds the GPUs, and measures each in a process of its own. It loads no driver
 * itself. */
#include <math.h>
#include <string.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/probes/gpu/device_list.h"
#include "lib/probes/gpu/process.h"
#include "lib/probes/probe.h"

enum { APIS_MAX = 8 };

/* Processes that end in a row, with no figure between them, before the device is given up. */
enum { STRIKES_MAX = 3 };

/* Of the group's deadline: what one task may take, and what is used before reporting. */
static const double TASK_SHARE = 0.25, USABLE_SHARE = 0.9;

static const char *const kind_names[GPU_KIND_COUNT] = {"discrete", "integrated", "software"};

struct gpu_run {
    struct probe *probe;
    struct device_list devices;
    struct gpu_vendors sleeping;
    double end_s;
    struct gap absence; /* why there may be no GPU: what each API said */
    bool software_seen;
    bool api_failed[APIS_MAX];
    struct sleeping_gpu sleepers[GPUS_MAX];
    size_t sleeper_count;
};

static double task_deadline(const struct gpu_run *run, double end_s)
{
    return fmin(end_s, clock_monotonic() + TASK_SHARE * run->probe->deadline_s);
}

static void receive_devices(struct gpu_run *run, struct gpu_process *process, size_t api,
                            double deadline_s)
{
    struct gap *absence = &run->absence;
    struct gpu_message message;

    for (size_t index = 0; (message = gpu_process_receive(process, deadline_s)).kind == GPU_DEVICE;
         index++) {
        if (message.identity.kind != GPU_SOFTWARE || run->probe->gpu.software)
            device_list_add(&run->devices, (struct view){api, index, message.identity});
        else
            run->software_seen = true;
    }
    if (message.kind == GPU_DONE)
        return;
    run->api_failed[api] = message.code == GAP_FAILED;
    if (run->api_failed[api])
        absence->code = GAP_FAILED;
    text_append(absence->message, sizeof absence->message, "%s%s: %s",
                *absence->message ? "; " : "", gpu_apis[api]->name, message.text);
}

/* Drivers are slow to load, so all the APIs are asked at once. */
static void list_gpus(struct gpu_run *run)
{
    const char *chosen = run->probe->gpu.api;
    double deadline_s = task_deadline(run, run->end_s);
    struct gpu_process processes[APIS_MAX];
    size_t apis[APIS_MAX];
    size_t count = 0;

    for (size_t api = 0; gpu_apis[api]; api++) {
        if (chosen && !text_equal(chosen, gpu_apis[api]->name))
            continue;
        apis[count] = api;
        gpu_process_start(&processes[count++], run->probe->program,
                          (struct gpu_request){.api = api, .sleeping = run->sleeping});
    }
    for (size_t i = 0; i < count; i++)
        receive_devices(run, &processes[i], apis[i], deadline_s);
}

/* The known profile's name for the GPU at an address. */
static bool find_known(const struct draft *known, const char *bus, char device[DEVICE_SIZE])
{
    NOTES_EACH(note, known) {
        if (text_equal(key_rest(note->key), "bus") && text_equal(note->text, bus)) {
            key_device(note->key, device);
            return true;
        }
    }
    return false;
}

/* Its kind sets its number. If it was never seen awake: integrated GPUs sit on the root bus. */
static struct gpu_identity identify_sleeper(const struct draft *known, const char *bus)
{
    struct gpu_identity identity = {.kind = strstr(bus, ":00:") ? GPU_INTEGRATED : GPU_DISCRETE};
    char device[DEVICE_SIZE];

    text_copy(identity.bus, sizeof identity.bus, bus);
    if (find_known(known, bus, device))
        identity.kind =
            text_equal(draft_device_text(known, device, "kind"), kind_names[GPU_INTEGRATED])
                ? GPU_INTEGRATED
                : GPU_DISCRETE;
    return identity;
}

/* Whether the API that last measured the GPU at an address has now failed to list any. */
static bool has_broken_api(const struct gpu_run *run, const char *bus)
{
    const struct draft *known = run->probe->known;
    char device[DEVICE_SIZE];

    for (size_t api = 0; gpu_apis[api]; api++)
        if (run->api_failed[api] && find_known(known, bus, device) &&
            text_equal(draft_device_text(known, device, "api"), gpu_apis[api]->name))
            return true;
    return false;
}

/* A GPU is not gone just because its driver failed, or was left out for a sleeper's sake. */
static void keep_hidden(struct gpu_run *run)
{
    const struct draft *known = run->probe->known;

    NOTES_EACH(note, known) {
        if (key_in_class(note->key, "gpu") && text_equal(key_rest(note->key), "bus") &&
            *note->text && !device_list_find(&run->devices, note->text) &&
            (run->sleeper_count > 0 || has_broken_api(run, note->text))) {
            struct gpu_identity identity = identify_sleeper(known, note->text);

            device_list_add_sleeper(&run->devices, &identity);
        }
    }
}

static void find_gpus(struct gpu_run *run)
{
    const struct probe *probe = run->probe;
    struct sleeping_gpu *sleepers = run->sleepers;
    size_t count = probe->gpu.wake ? 0 : os_sleeping_gpus(probe->sysfs, sleepers, GPUS_MAX);

    for (size_t i = 0; i < count; i++) {
        run->sleeping.amd |= sleepers[i].vendor == VENDOR_AMD;
        run->sleeping.intel |= sleepers[i].vendor == VENDOR_INTEL;
        run->sleeping.nvidia |= sleepers[i].vendor == VENDOR_NVIDIA;
    }
    list_gpus(run);
    for (size_t i = 0; i < count; i++) {
        struct gpu_identity identity = identify_sleeper(probe->known, sleepers[i].bus);

        device_list_add_sleeper(&run->devices, &identity);
    }
    run->sleeper_count = count;
    keep_hidden(run);
    device_list_sort(&run->devices);
}

static void put_figure(struct probe *probe, const char *device, const struct gpu_message *message)
{
    char key[KEY_SIZE];

    probe_put(probe, message->estimate, "%s.%s", device, message->key);
    if (key_swap_ending(key, message->key, ".peak", ".instruction"))
        probe_put_note(probe, message->text, "%s.%s", device, key);
}

/* Follows one process to its last message. Moves the request past each task that it begins. */
static struct gpu_message follow(struct gpu_run *run, const char *device,
                                 struct gpu_request *request, double end_s, unsigned *strikes)
{
    struct probe *probe = run->probe;
    char key[KEY_SIZE] = "";
    struct gpu_process process;

    gpu_process_start(&process, probe->program, *request);
    for (;;) {
        struct gpu_message message = gpu_process_receive(&process, task_deadline(run, end_s));

        if (message.kind == GPU_TASK) {
            request->first_task = message.task + 1;
            text_format(key, sizeof key, "%s.%s", device, message.key);
            probe->progress(probe, key);
            continue;
        }
        if (message.kind == GPU_END && clock_monotonic() >= end_s)
            text_copy(message.text, sizeof message.text, "out of time; --deadline gives more");
        if (message.kind == GPU_FIGURE) {
            put_figure(probe, device, &message);
            *strikes = 0;
        } else if (message.kind != GPU_DONE && *key) {
            probe_put_gap(probe, message.code, message.text, "%s", key);
        }
        if (message.kind == GPU_DONE || message.kind == GPU_END)
            return message;
        *key = '\0';
    }
}

/* False if the device could not even be opened this way. */
static bool measure_view(struct gpu_run *run, const char *device, const struct view *view,
                         double end_s, struct gpu_message *last)
{
    struct gpu_request request = {.api = view->api,
                                  .sleeping = run->sleeping,
                                  .measure = true,
                                  .device = view->index,
                                  .identity = view->identity,
                                  .host_free_bytes = run->probe->quota.memory_bytes};
    unsigned strikes = 0;

    do
        *last = follow(run, device, &request, end_s, &strikes);
    while (last->kind == GPU_END && request.first_task > 0 && ++strikes < STRIKES_MAX &&
           clock_monotonic() < end_s);
    return request.first_task > 0;
}

static const char *why_left_alone(const struct gpu_run *run, const struct gpu *gpu)
{
    for (size_t i = 0; i < run->sleeper_count; i++)
        if (text_equal(run->sleepers[i].bus, gpu->identity.bus))
            return "it is asleep, so no driver that could reach it was loaded; \"probectl measure "
                   "gpu\" wakes it";
    return "its driver could wake another GPU; \"probectl measure gpu\" measures both";
}

static void measure_gpu(struct gpu_run *run, const char *device, const struct gpu *gpu,
                        double end_s)
{
    struct probe *probe = run->probe;
    const struct view *view = gpu->views;
    struct gpu_message last = {.kind = GPU_END, .code = GAP_DISABLED};

    text_copy(last.text, sizeof last.text, why_left_alone(run, gpu));
    if (has_broken_api(run, gpu->identity.bus)) {
        last.code = GAP_FAILED;
        text_copy(last.text, sizeof last.text, run->absence.message);
    }
    /* Another API may do better with a broken driver, but a full GPU is full for them all. */
    while (view < gpu->views + gpu->view_count && !measure_view(run, device, view, end_s, &last) &&
           view + 1 < gpu->views + gpu->view_count && !last.full && clock_monotonic() < end_s)
        view++;
    if (last.kind == GPU_END)
        probe_put_gap(probe, last.code, last.text, "%s", device);

    probe_put_note(probe, gpu->identity.bus, "%s.bus", device);
    probe_put_note(probe, kind_names[gpu->identity.kind], "%s.kind", device);
    if (gpu->view_count == 0)
        return;
    probe_put_note(probe, view->identity.name, "%s.name", device);
    probe_put_note(probe, view->identity.driver, "%s.driver", device);
    probe_put_note(probe, gpu_apis[view->api]->name, "%s.api", device);
}

/* Of those that have ended. */
static double children_cpu_s(void)
{
    struct rusage used = {0};

    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

static void put_absence(const struct gpu_run *run)
{
    char message[MESSAGE_SIZE];

    text_format(message, sizeof message, "no GPU (%s)", run->absence.message);
    if (run->software_seen && run->absence.code != GAP_FAILED)
        text_copy(message, sizeof message,
                  "no GPU; there is a software device, which --gpu-software measures");
    probe_put_gap(run->probe, run->absence.code, message, "gpu");
}

bool probe_gpu(struct probe *probe, probed_error *error)
{
    struct gpu_run run = {.probe = probe,
                          .end_s = clock_monotonic() + USABLE_SHARE * probe->deadline_s,
                          .absence.code = GAP_UNSUPPORTED};

    (void)error;
    find_gpus(&run);
    if (run.devices.count == 0)
        put_absence(&run);
    for (size_t i = 0; i < run.devices.count; i++) {
        /* One slow device must leave time for the others. */
        double share = i + 1 < run.devices.count ? 0.7 : 1;
        double now_s = clock_monotonic();
        char device[DEVICE_SIZE];

        key_name_device(device, "gpu", i);
        load_restart(&probe->load);
        probe->load.others_s -= children_cpu_s();
        measure_gpu(&run, device, &run.devices.gpus[i], now_s + share * (run.end_s - now_s));
        probe->load.others_s += children_cpu_s(); /* the driver's process is not a load */
        probe_check_load(probe);
    }
    probe_mark_disturbed(probe);
    return true;
}
