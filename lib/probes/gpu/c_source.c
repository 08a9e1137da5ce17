#include "lib/probes/gpu/c_source.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const type_names[] = {
    [GPU_U32] = "uint", [GPU_F16] = "half", [GPU_F32] = "float", [GPU_F64] = "double"};

static const struct {
    const char *qualifier, *pointer;
} spaces[] = {
    [SPACE_OUTPUT] = {"DEVICE", "output"},    [SPACE_TABLE] = {"const DEVICE", "table"},
    [SPACE_BULK] = {"DEVICE", "bulk"},        [SPACE_CONSTANT] = {"CONSTANT", "constant_table"},
    [SPACE_GROUP] = {"GROUP", "group_table"},
};

/* $a, $b, $c: operands. $i, $x: the immediate, in decimal and hex. $t: the type. $m: the place in
 * memory. */
static const char *const expressions[] = {
    [OP_CONSTANT] = "$iu",
    [OP_ARGUMENT] = "ARGUMENT($i)",
    [OP_THREAD] = "THREAD",
    [OP_TRIP] = "trip",
    [OP_CARRY] = "$a",
    [OP_ADD] = "$a + $b",
    [OP_MUL] = "$a * $b",
    [OP_FMA] = "fma($a, $b, $c)",
    [OP_AND] = "$a & $b",
    [OP_XOR] = "$a ^ $b",
    [OP_SHR] = "$a >> $b",
    [OP_POPCOUNT] = "popcount($a)",
    [OP_SELECT] = "$a != 0u ? $b : $c",
    [OP_CONVERT] = "CONVERT($t, $a)",
    [OP_BITCAST] = "BITCAST($t, $a)",
    [OP_SPLAT] = "SPLAT($t, $a)",
    [OP_LANE] = "LANE($a, $x)",
    [OP_LOAD] = "$m",
    [OP_STORE] = "$m = $b",
};

static void print_type(FILE *out, const struct gpu_value *value)
{
    fputs(type_names[value->type], out);
    if (value->lanes > 1)
        fprintf(out, "%u", value->lanes);
}

static void print_field(FILE *out, char field, const struct gpu_value *value)
{
    if (field == 'i' || field == 'x') {
        fprintf(out, field == 'i' ? "%u" : "%x", value->immediate);
    } else if (field == 't') {
        print_type(out, value);
    } else if (field == 'm') {
        fprintf(out, "((%s ", spaces[value->immediate].qualifier);
        print_type(out, value);
        fprintf(out, " *)%s)[v%u]", spaces[value->immediate].pointer, value->a);
    } else {
        fprintf(out, "v%u", field == 'a' ? value->a : field == 'b' ? value->b : value->c);
    }
}

static void print_statement(FILE *out, const struct program *program, size_t id)
{
    const struct gpu_value *value = &program->values[id];

    fputs("    ", out);
    if (value->op != OP_STORE)
        fprintf(out, "v%zu = ", id);
    for (const char *at = expressions[value->op]; *at; at++) {
        if (*at == '$')
            print_field(out, *++at, value);
        else
            fputc(*at, out);
    }
    fputs(";\n", out);
}

static void print_body(FILE *out, const struct program *program)
{
    size_t id = 0;

    for (; id < program->loop_begin || program->values[id].op == OP_CARRY; id++)
        print_statement(out, program, id);
    fputs("    uint trip = 0u;\n    do {\n", out);
    for (; id < program->loop_end; id++)
        print_statement(out, program, id);
    for (size_t carry = program->loop_begin; program->values[carry].op == OP_CARRY; carry++)
        fprintf(out, "    v%zu = v%u;\n", carry, program->values[carry].b);
    fprintf(out, "    } while (++trip < ARGUMENT(%d));\n", ARGUMENT_TRIPS);
    for (; id < program->count; id++)
        print_statement(out, program, id);
}

char *c_source_print(const struct program *program, const char *prelude, probed_error *error)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    fprintf(out, "#define USES_F16 %d\n#define USES_F64 %d\n%s\n{\n",
            program_uses_type(program, GPU_F16), program_uses_type(program, GPU_F64), prelude);
    for (size_t id = 0; id < program->count; id++) {
        if (program->values[id].op == OP_STORE)
            continue;
        fputs("    ", out);
        print_type(out, &program->values[id]);
        fprintf(out, " v%zu;\n", id);
    }
    /* Declared as vectors, so that it is aligned for them. */
    if (program->group_words)
        fprintf(out,
                "    GROUP uint4 group_table[%u];\n"
                "    for (uint i = LOCAL_THREAD; i < %uu; i += GROUP_SIZE)\n"
                "        ((GROUP uint *)group_table)[i] = table[i];\n"
                "    BARRIER();\n",
                program->group_words / 4, program->group_words);
    print_body(out, program);
    fputs("}\n", out);
    if (fclose(out) == 0)
        return text;
    free(text);
    (void)FAIL_MEMORY(error);
    return NULL;
}
