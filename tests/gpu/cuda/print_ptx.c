/* print-ptx CAPABILITY: writes every kernel that such a device gets to the current directory. */
#include <stdlib.h>

#include "lib/base/text.h"
#include "lib/probes/gpu/api/cuda/ptx.h"
#include "lib/probes/gpu/api/cuda/tensor.h"
#include "lib/probes/gpu/kernels.h"

static void save(const char *name, const char *variant, char *text)
{
    char path[128];

    text_format(path, sizeof path, "%s-%s.ptx", name, variant);

    FILE *file = fopen(path, "w");
    if (!text || !file || fputs(text, file) < 0 || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
    free(text);
}

static void save_shapes(const char *name, const struct kernel_spec *kernel, unsigned capability)
{
    if (kernel->type == GPU_F16 && capability < CAPABILITY_F16)
        return;
    for (const struct shape *shape = kernel->shapes; shape->lanes; shape++) {
        struct program program = {0};
        char variant[32];

        if (shape->lanes > PTX_LANES)
            continue;
        kernel->build(&program, kernel, *shape);
        text_format(variant, sizeof variant, "%ux%ux%u", shape->lanes, shape->chains,
                    shape->interleave);
        save(name, variant, ptx_print(&program, capability, NULL));
    }
}

int main(int argc, char **argv)
{
    const struct matrix_form *form;
    double number;

    if (argc != 2 || !text_to_number(argv[1], &number)) {
        fputs("usage: print-ptx CAPABILITY\n", stderr);
        return 2;
    }

    unsigned capability = (unsigned)number;
    save_shapes("idle", &gpu_idle_kernel, capability);
    for (size_t i = 0; i < gpu_kernel_count; i++)
        save_shapes(gpu_kernels[i].key, &gpu_kernels[i], capability);
    for (size_t i = 0; (form = tensor_form(capability, i)); i++)
        save(form->type, form->instruction, tensor_print(form, NULL));
    return 0;
}
