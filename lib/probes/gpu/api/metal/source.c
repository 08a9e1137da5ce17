#include "lib/probes/gpu/api/metal/source.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/probes/gpu/c_source.h"

_Static_assert(BUFFER_OUTPUT == 0 && BUFFER_TABLE == 1 && BUFFER_BULK == 2 &&
                   METAL_SLOT_CONSTANT_TABLE == 3 && METAL_SLOT_ARGUMENTS == 4,
               "the prelude spells out these indices");

static const char prelude[] = "#include <metal_stdlib>\n"
                              "using namespace metal;\n"
                              "#define CONVERT(type, x) type(x)\n"
                              "#define BITCAST(type, x) as_type<type>(x)\n"
                              "#define SPLAT(type, x) type(x)\n"
                              "#define LANE(x, index) x[index]\n"
                              "#define BARRIER() threadgroup_barrier(mem_flags::mem_threadgroup)\n"
                              "#define DEVICE device\n"
                              "#define CONSTANT constant\n"
                              "#define GROUP threadgroup\n"
                              "#define THREAD grid_index\n"
                              "#define LOCAL_THREAD group_index\n"
                              "#define GROUP_SIZE group_size\n"
                              "#define ARGUMENT(index) arguments[index]\n"
                              "kernel void " METAL_KERNEL_NAME "(\n"
                              "    device uint *output [[buffer(0)]],\n"
                              "    const device uint *table [[buffer(1)]],\n"
                              "    device uint *bulk [[buffer(2)]],\n"
                              "    constant uint *constant_table [[buffer(3)]],\n"
                              "    constant uint *arguments [[buffer(4)]],\n"
                              "    uint grid_index [[thread_position_in_grid]],\n"
                              "    uint group_index [[thread_position_in_threadgroup]],\n"
                              "    uint group_size [[threads_per_threadgroup]])";

/* All sum in f32: in f16, a sum would stop being exact within 32 trips. */
#define FORM(type_name)                                                                      \
    {                                                                                        \
        .type = (type_name), .instruction = "simdgroup_multiply_accumulate", .m = 8, .n = 8, \
        .k = 8, .team = 32, .chains = 8, .steps = 4, .group_size = 256                       \
    }

const struct metal_form metal_forms[] = {
    {FORM("f32_f32"), "float", false},
    {FORM("f16_f32"), "half", false},
    {FORM("bf16_f32"), "bfloat", true},
};

const size_t metal_form_count = COUNT(metal_forms);

char *metal_print_program(const struct program *program, probed_error *error)
{
    return c_source_print(program, prelude, error);
}

static void print_filled(FILE *out, const char *name, const char *type, const char *word)
{
    fprintf(out,
            "    simdgroup_matrix<%s, 8, 8> %s =\n"
            "        make_filled_simdgroup_matrix<%s, 8, 8>(%s(float(%s)));\n",
            type, name, type, type, word);
}

static void print_matrix_body(FILE *out, const struct matrix_form *form, const char *input)
{
    fprintf(out, "    uint factor = ARGUMENT(%d);\n", ARGUMENT_CONSTANTS);
    print_filled(out, "a", input, "factor");
    /* It is 1, which the compiler must not know. */
    print_filled(out, "b", input, "min(factor, 1u)");

    /* Different starts keep the chains from being merged. */
    for (unsigned j = 0; j < form->chains; j++)
        fprintf(out,
                "    simdgroup_matrix<float, 8, 8> c%u =\n"
                "        make_filled_simdgroup_matrix<float, 8, 8>(%u.0f);\n",
                j, j);
    fputs("    uint trip = 0u;\n    do {\n", out);
    for (unsigned step = 0; step < form->steps; step++)
        for (unsigned j = 0; j < form->chains; j++)
            fprintf(out, "        simdgroup_multiply_accumulate(c%u, a, b, c%u);\n", j, j);
    fprintf(out, "    } while (++trip < ARGUMENT(%d));\n    uint sum = 0u;\n", ARGUMENT_TRIPS);

    /* A thread holds two elements of each tile. Both count, so that neither is dead. */
    for (unsigned j = 0; j < form->chains; j++)
        fprintf(out, "    sum += uint(c%u.thread_elements()[0] + c%u.thread_elements()[1]);\n", j,
                j);
    fputs("    output[THREAD] = sum / 2u;\n", out);
}

char *metal_print_matrix(const struct metal_form *form, probed_error *error)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (out) {
        fprintf(out, "%s\n{\n", prelude);
        print_matrix_body(out, &form->form, form->input);
        fputs("}\n", out);
        if (fclose(out) == 0)
            return text;
    }
    free(text);
    (void)FAIL_MEMORY(error);
    return NULL;
}
