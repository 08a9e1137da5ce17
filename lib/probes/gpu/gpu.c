/* The gpu group: finds the GPUs, and has scouts measure each. It loads no driver itself. */
#include <math.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/probes/gpu/roster.h"
#include "lib/probes/gpu/scout.h"
#include "lib/probes/probe.h"

enum { APIS_MAX = 8 };

/* Scouts that end in a row, with no figure between them, before the device is given up. */
enum { STRIKES_MAX = 3 };

/* Of the group's deadline: what one task may take, and what is used before reporting. */
static const double TASK_SHARE = 0.25, USABLE_SHARE = 0.9;

static const char *const kind_names[GPU_KIND_COUNT] = {"discrete", "integrated", "software"};

struct tour {
    struct probe *probe;
    struct roster roster;
    struct gpu_vendors sleeping;
    double end_s;
    struct gap absence; /* why there may be no GPU: what each API said */
    bool software_seen;
    bool api_failed[APIS_MAX];
    struct sleeping_gpu sleepers[GPUS_MAX];
    size_t sleeper_count;
};

static double task_deadline(const struct tour *tour, double end_s)
{
    return fmin(end_s, clock_monotonic() + TASK_SHARE * tour->probe->deadline_s);
}

static void hear_devices(struct tour *tour, struct scout *scout, size_t api, double deadline_s)
{
    struct gap *absence = &tour->absence;
    struct news news;

    for (size_t index = 0; (news = scout_listen(scout, deadline_s)).kind == NEWS_DEVICE; index++) {
        if (news.identity.kind != GPU_SOFTWARE || tour->probe->gpu.software)
            roster_add(&tour->roster, (struct view){api, index, news.identity});
        else
            tour->software_seen = true;
    }
    if (news.kind == NEWS_DONE)
        return;
    tour->api_failed[api] = news.code == GAP_FAILED;
    if (tour->api_failed[api])
        absence->code = GAP_FAILED;
    text_append(absence->message, sizeof absence->message, "%s%s: %s",
                *absence->message ? "; " : "", gpu_apis[api]->name, news.text);
}

/* Drivers are slow to load, so all the APIs are asked at once. */
static void list_gpus(struct tour *tour)
{
    const char *chosen = tour->probe->gpu.api;
    double deadline_s = task_deadline(tour, tour->end_s);
    struct scout scouts[APIS_MAX];
    size_t apis[APIS_MAX];
    size_t count = 0;

    for (size_t api = 0; gpu_apis[api]; api++) {
        if (chosen && !text_equal(chosen, gpu_apis[api]->name))
            continue;
        apis[count] = api;
        scout_start(&scouts[count++], tour->probe->program,
                    (struct order){.api = api, .sleeping = tour->sleeping});
    }
    for (size_t i = 0; i < count; i++)
        hear_devices(tour, &scouts[i], apis[i], deadline_s);
}

/* The known profile's name for the GPU at an address. */
static bool find_known(const struct table *known, const char *bus, char device[DEVICE_SIZE])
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
static struct gpu_identity identify_sleeper(const struct table *known, const char *bus)
{
    struct gpu_identity identity = {.kind = strstr(bus, ":00:") ? GPU_INTEGRATED : GPU_DISCRETE};
    char device[DEVICE_SIZE];

    text_copy(identity.bus, sizeof identity.bus, bus);
    if (find_known(known, bus, device))
        identity.kind =
            text_equal(table_device_text(known, device, "kind"), kind_names[GPU_INTEGRATED])
                ? GPU_INTEGRATED
                : GPU_DISCRETE;
    return identity;
}

/* Whether the API that last measured the GPU at an address has now failed to list any. */
static bool has_broken_api(const struct tour *tour, const char *bus)
{
    const struct table *known = tour->probe->known;
    char device[DEVICE_SIZE];

    for (size_t api = 0; gpu_apis[api]; api++)
        if (tour->api_failed[api] && find_known(known, bus, device) &&
            text_equal(table_device_text(known, device, "api"), gpu_apis[api]->name))
            return true;
    return false;
}

/* A GPU is not gone just because its driver failed, or was left out for a sleeper's sake. */
static void keep_hidden(struct tour *tour)
{
    const struct table *known = tour->probe->known;

    NOTES_EACH(note, known) {
        if (key_in_class(note->key, "gpu") && text_equal(key_rest(note->key), "bus") &&
            *note->text && !roster_find(&tour->roster, note->text) &&
            (tour->sleeper_count > 0 || has_broken_api(tour, note->text))) {
            struct gpu_identity identity = identify_sleeper(known, note->text);

            roster_add_sleeper(&tour->roster, &identity);
        }
    }
}

static void find_gpus(struct tour *tour)
{
    const struct probe *probe = tour->probe;
    struct sleeping_gpu *sleepers = tour->sleepers;
    size_t count = probe->gpu.wake ? 0 : os_sleeping_gpus(probe->sysfs, sleepers, GPUS_MAX);

    for (size_t i = 0; i < count; i++) {
        tour->sleeping.amd |= sleepers[i].vendor == VENDOR_AMD;
        tour->sleeping.intel |= sleepers[i].vendor == VENDOR_INTEL;
        tour->sleeping.nvidia |= sleepers[i].vendor == VENDOR_NVIDIA;
    }
    list_gpus(tour);
    for (size_t i = 0; i < count; i++) {
        struct gpu_identity identity = identify_sleeper(probe->known, sleepers[i].bus);

        roster_add_sleeper(&tour->roster, &identity);
    }
    tour->sleeper_count = count;
    keep_hidden(tour);
    roster_sort(&tour->roster);
}

static void put_figure(struct probe *probe, const char *device, const struct news *news)
{
    char key[KEY_SIZE];

    probe_put(probe, news->estimate, "%s.%s", device, news->key);
    if (key_swap_ending(key, news->key, ".peak", ".instruction"))
        probe_put_note(probe, news->text, "%s.%s", device, key);
}

/* Follows one scout to its last news. Moves the order past each task that it begins. */
static struct news follow(struct tour *tour, const char *device, struct order *order, double end_s,
                          unsigned *strikes)
{
    struct probe *probe = tour->probe;
    char key[KEY_SIZE] = "";
    struct scout scout;

    scout_start(&scout, probe->program, *order);
    for (;;) {
        struct news news = scout_listen(&scout, task_deadline(tour, end_s));

        if (news.kind == NEWS_TASK) {
            order->first_task = news.task + 1;
            text_format(key, sizeof key, "%s.%s", device, news.key);
            probe->progress(probe, key);
            continue;
        }
        if (news.kind == NEWS_END && clock_monotonic() >= end_s)
            text_copy(news.text, sizeof news.text, "out of time; --deadline gives more");
        if (news.kind == NEWS_FIGURE) {
            put_figure(probe, device, &news);
            *strikes = 0;
        } else if (news.kind != NEWS_DONE && *key) {
            probe_put_gap(probe, news.code, news.text, "%s", key);
        }
        if (news.kind == NEWS_DONE || news.kind == NEWS_END)
            return news;
        *key = '\0';
    }
}

/* False if the device could not even be opened this way. */
static bool measure_view(struct tour *tour, const char *device, const struct view *view,
                         double end_s, struct news *last)
{
    struct order order = {.api = view->api,
                          .sleeping = tour->sleeping,
                          .measure = true,
                          .device = view->index,
                          .identity = view->identity,
                          .host_free_bytes = tour->probe->quota.memory_bytes};
    unsigned strikes = 0;

    do
        *last = follow(tour, device, &order, end_s, &strikes);
    while (last->kind == NEWS_END && order.first_task > 0 && ++strikes < STRIKES_MAX &&
           clock_monotonic() < end_s);
    return order.first_task > 0;
}

static const char *why_left_alone(const struct tour *tour, const struct gpu *gpu)
{
    for (size_t i = 0; i < tour->sleeper_count; i++)
        if (text_equal(tour->sleepers[i].bus, gpu->identity.bus))
            return "it is asleep, so no driver that could reach it was loaded; \"probectl measure "
                   "gpu\" wakes it";
    return "its driver could wake another GPU; \"probectl measure gpu\" measures both";
}

static void measure_gpu(struct tour *tour, const char *device, const struct gpu *gpu, double end_s)
{
    struct probe *probe = tour->probe;
    const struct view *view = gpu->views;
    struct news last = {.kind = NEWS_END, .code = GAP_DISABLED};

    text_copy(last.text, sizeof last.text, why_left_alone(tour, gpu));
    if (has_broken_api(tour, gpu->identity.bus)) {
        last.code = GAP_FAILED;
        text_copy(last.text, sizeof last.text, tour->absence.message);
    }
    /* Another API may do better with a broken driver, but a full GPU is full for them all. */
    while (view < gpu->views + gpu->view_count && !measure_view(tour, device, view, end_s, &last) &&
           view + 1 < gpu->views + gpu->view_count && !last.full && clock_monotonic() < end_s)
        view++;
    if (last.kind == NEWS_END)
        probe_put_gap(probe, last.code, last.text, "%s", device);

    probe_put_note(probe, gpu->identity.bus, "%s.bus", device);
    probe_put_note(probe, kind_names[gpu->identity.kind], "%s.kind", device);
    if (gpu->view_count == 0)
        return;
    probe_put_note(probe, view->identity.name, "%s.name", device);
    probe_put_note(probe, view->identity.driver, "%s.driver", device);
    probe_put_note(probe, gpu_apis[view->api]->name, "%s.api", device);
}

static void put_absence(const struct tour *tour)
{
    char message[MESSAGE_SIZE];

    text_format(message, sizeof message, "no GPU (%s)", tour->absence.message);
    if (tour->software_seen && tour->absence.code != GAP_FAILED)
        text_copy(message, sizeof message,
                  "no GPU; there is a software device, which --gpu-software measures");
    probe_put_gap(tour->probe, tour->absence.code, message, "gpu");
}

bool probe_gpu(struct probe *probe, probed_error *error)
{
    struct tour tour = {.probe = probe,
                        .end_s = clock_monotonic() + USABLE_SHARE * probe->deadline_s,
                        .absence.code = GAP_UNSUPPORTED};

    (void)error;
    find_gpus(&tour);
    if (tour.roster.count == 0)
        put_absence(&tour);
    for (size_t i = 0; i < tour.roster.count; i++) {
        /* One slow device must leave time for the others. */
        double share = i + 1 < tour.roster.count ? 0.7 : 1;
        double now_s = clock_monotonic();
        char device[DEVICE_SIZE];

        key_name_device(device, "gpu", i);
        measure_gpu(&tour, device, &tour.roster.gpus[i], now_s + share * (tour.end_s - now_s));
    }
    return true;
}
