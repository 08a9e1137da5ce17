/* The child's side of process.h. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/host/os.h"
#include "lib/probes/gpu/process.h"
#include "lib/probes/gpu/survey.h"

static void tell(const struct gpu_message *message)
{
    if (!file_write_all(SUPERVISED_CHANNEL_FD, message, sizeof *message))
        _exit(EXIT_FAILURE);
}

static void explain(struct gpu_message *message, const probed_error *error)
{
    message->code = error->code == PROBED_ERROR_UNAVAILABLE ? GAP_UNSUPPORTED
                    : error->code == PROBED_ERROR_LIMIT     ? GAP_REJECTED
                                                            : GAP_FAILED;
    message->full = error->code == PROBED_ERROR_NO_MEMORY;
    text_copy(message->text, sizeof message->text, error->message);
}

static bool run_tasks(struct device *device, size_t first_task, probed_error *error)
{
    char key[KEY_SIZE];

    for (size_t task = first_task; survey_key(device, task, key); task++) {
        struct gpu_message message = {.kind = GPU_TASK, .task = task};
        struct gpu_result result = {0};

        text_copy(message.key, sizeof message.key, key);
        tell(&message);
        message.kind = survey_run(device, task, &result, error) ? GPU_FIGURE : GPU_GAP;
        if (device->lost)
            return false;
        message.estimate = result.estimate;
        if (message.kind == GPU_GAP)
            explain(&message, error);
        else if (result.instruction)
            text_copy(message.text, sizeof message.text, result.instruction);
        tell(&message);
    }
    return true;
}

static bool carry_out(const struct gpu_request *request, probed_error *error)
{
    struct gpu_identity devices[GPUS_MAX] = {0};
    struct device device = {.api = gpu_apis[request->api], .kind = request->identity.kind};
    size_t count = 0;

    device.driver = device.api->load(&request->sleeping, devices, &count, error);
    if (!device.driver)
        return false;
    if (!request->measure) {
        for (size_t i = 0; i < count; i++)
            tell(&(struct gpu_message){.kind = GPU_DEVICE, .identity = devices[i]});
        return count > 0 || FAIL(error, PROBED_ERROR_UNAVAILABLE, "no device");
    }
    if (request->device >= count ||
        !text_equal(devices[request->device].name, request->identity.name) ||
        !text_equal(devices[request->device].bus, request->identity.bus))
        return FAIL(error, PROBED_ERROR_SYSTEM, "the device has gone");
    return device_open(&device, request->device, request->host_free_bytes, error) &&
           run_tasks(&device, request->first_task, error);
}

void gpu_process_main(void)
{
    struct gpu_message last = {.kind = GPU_DONE};
    struct gpu_request request;
    probed_error error;

    if (recv(SUPERVISED_CHANNEL_FD, &request, sizeof request, MSG_WAITALL) != sizeof request)
        _exit(EXIT_FAILURE);
    os_die_with_parent(request.parent);
    /* A compiler that the driver starts must not hold the channel open after a crash. */
    fcntl(SUPERVISED_CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    if (!carry_out(&request, &error)) {
        last.kind = GPU_END;
        explain(&last, &error);
    }
    tell(&last);
    _exit(EXIT_SUCCESS); /* drivers' exit handlers are known to hang */
}
