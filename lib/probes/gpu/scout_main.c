/* The scout's own side of scout.h. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/gpu/scout.h"
#include "lib/probes/gpu/survey.h"

static void tell(const struct news *news)
{
    if (!file_write_all(SCOUT_CHANNEL_FD, news, sizeof *news))
        _exit(EXIT_FAILURE);
}

static void explain(struct news *news, const probed_error *error)
{
    news->code = error->code == PROBED_ERROR_UNAVAILABLE ? GAP_UNSUPPORTED
                 : error->code == PROBED_ERROR_LIMIT     ? GAP_REJECTED
                                                         : GAP_FAILED;
    news->full = error->code == PROBED_ERROR_NO_MEMORY;
    text_copy(news->text, sizeof news->text, error->message);
}

static bool run_tasks(struct device *device, size_t first_task, probed_error *error)
{
    char key[KEY_SIZE];

    for (size_t task = first_task; survey_key(device, task, key); task++) {
        struct news news = {.kind = NEWS_TASK, .task = task};
        struct result result = {0};

        text_copy(news.key, sizeof news.key, key);
        tell(&news);
        news.kind = survey_run(device, task, &result, error) ? NEWS_FIGURE : NEWS_GAP;
        if (device->lost)
            return false;
        news.estimate = result.estimate;
        if (news.kind == NEWS_GAP)
            explain(&news, error);
        else if (result.instruction)
            text_copy(news.text, sizeof news.text, result.instruction);
        tell(&news);
    }
    return true;
}

static bool carry_out(const struct order *order, probed_error *error)
{
    struct gpu_identity devices[GPUS_MAX] = {0};
    struct device device = {.api = gpu_apis[order->api], .kind = order->identity.kind};
    size_t count = 0;

    device.driver = device.api->load(&order->sleeping, devices, &count, error);
    if (!device.driver)
        return false;
    if (!order->measure) {
        for (size_t i = 0; i < count; i++)
            tell(&(struct news){.kind = NEWS_DEVICE, .identity = devices[i]});
        return count > 0 || FAIL(error, PROBED_ERROR_UNAVAILABLE, "no device");
    }
    if (order->device >= count || !text_equal(devices[order->device].name, order->identity.name) ||
        !text_equal(devices[order->device].bus, order->identity.bus))
        return FAIL(error, PROBED_ERROR_SYSTEM, "the device has gone");
    return device_open(&device, order->device, order->host_free_bytes, error) &&
           run_tasks(&device, order->first_task, error);
}

void scout_main(void)
{
    struct news last = {.kind = NEWS_DONE};
    struct order order;
    probed_error error;

    if (recv(SCOUT_CHANNEL_FD, &order, sizeof order, MSG_WAITALL) != sizeof order)
        _exit(EXIT_FAILURE);
    os_die_with_parent(order.parent);
    /* A compiler that the driver starts must not hold the channel open after a crash. */
    fcntl(SCOUT_CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    if (!carry_out(&order, &error)) {
        last.kind = NEWS_END;
        explain(&last, &error);
    }
    tell(&last);
    _exit(EXIT_SUCCESS); /* drivers' exit handlers are known to hang */
}
