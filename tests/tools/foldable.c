/* Offers OpenCL's first device a kernel whose output is right, but whose loop is one multiply. */
#include <stdio.h>
#include <unistd.h>

#include "lib/probes/gpu/survey.h"

static unsigned build_foldable(struct program *program, const struct kernel_spec *kernel,
                               struct shape shape)
{
    value_id step = emit_leaf(program, OP_ARGUMENT, ARGUMENT_SALT);
    value_id thread = emit_leaf(program, OP_THREAD, 0);
    value_id sum = thread;

    (void)kernel;
    (void)shape;
    emit_loop(program, &sum, 1);
    sum = emit_binary(program, OP_ADD, sum, step);
    emit_loop_end(program, &sum, 1);
    emit_store(program, SPACE_OUTPUT, thread, sum);
    return 1;
}

int main(void)
{
    static const struct shape shapes[] = {{1, 1, 0}, {0}};
    const struct kernel_spec foldable = {.build = build_foldable, .per_step = 1, .shapes = shapes};
    struct device device = {.api = &gpu_opencl, .kind = GPU_SOFTWARE};
    struct gpu_identity devices[GPUS_MAX];
    struct gpu_result result;
    probed_error error = {.message = "no device"};
    size_t count = 0;

    device.driver = device.api->load(&(struct gpu_vendors){0}, devices, &count, &error);
    bool published = count > 0 && device_open(&device, 0, 0, &error) &&
                     survey_kernel(&device, &foldable, &result, &error);
    puts(published ? "published" : error.message);
    fflush(stdout);
    _exit(0);
}
