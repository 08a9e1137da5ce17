/*
 * Generates every kernel of every form and runs it, without timing. It needs only libc.
 *
 *     check-generated             prints a line for each form: its verdict, first copy and name
 *     check-generated FILE        prints the form of each instruction in a file of machine code
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/isa/guard.h"
#include "lib/isa/kernel.h"

#define CODE_BYTES (128 * KIB)

static struct data data, pristine;

static struct instruction decode_or_skip(const uint8_t *bytes, size_t size)
{
    struct instruction next;

    return isa_decode(bytes, size, &next)
               ? next
               : (struct instruction){.form = "?", .length = PROBED_ARCH[0] == 'a' ? 4 : 1};
}

static void print_first_copy(const struct code *code, const struct isa_form *form)
{
    struct instruction next;

    for (size_t at = 0; at < code->size; at += next.length) {
        next = decode_or_skip(code->bytes + at, code->size - at);
        if (strcmp(next.form, form->sample.form) != 0 || next.same_sources)
            continue;
        for (size_t i = 0; i < next.length; i++)
            printf("%02x", code->bytes[at + i]);
        return;
    }
}

/* Returns what went wrong, or NULL. */
static const char *check(struct code *code, const struct isa_form *form, probed_error *error)
{
    struct recipe recipes[RECIPES_MAX];
    struct generated generated[RECIPES_MAX];
    size_t count = kernel_recipes(form, recipes);

    mprotect(code->bytes, CODE_BYTES, PROT_READ | PROT_WRITE);
    code->size = 0;
    memcpy(data.regions[form->pattern], pristine.regions[form->pattern], sizeof *data.regions);
    for (size_t i = 0; i < count; i++) {
        if (kernel_generate(code, &data, form, recipes[i], &generated[i], error))
            continue;
        if (recipes[i].kind != KERNEL_SAME_SOURCES)
            return error->message;
        count--;
    }
    __builtin___clear_cache((char *)code->bytes, (char *)code->bytes + code->size);
    mprotect(code->bytes, CODE_BYTES, PROT_READ | PROT_EXEC);
    for (size_t i = 0; i < count; i++) {
        struct guarded_kernel kernel = {
            .call = {code->bytes + generated[i].start, generated[i].data,
                     data_pointer(&data, generated[i].pattern), generated[i].registers}};

        guard_run(&kernel, 2);
        if (kernel.signal)
            return guard_describe(kernel.signal);
    }
    return memcmp(data.regions[form->pattern], pristine.regions[form->pattern],
                  sizeof *data.regions)
               ? "it changes the data that other kernels read"
               : NULL;
}

static int name_instructions(const char *path)
{
    struct file_content file;
    struct instruction next;

    if (!file_read(path, 64 * MIB, &file, NULL))
        return EXIT_FAILURE;
    for (size_t at = 0; at < file.size; at += next.length) {
        next = decode_or_skip((uint8_t *)file.data + at, file.size - at);
        printf("%zx\t%s\n", at, next.form);
    }
    free(file.data);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct code code = {mmap(NULL, CODE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0,
                        CODE_BYTES, false};
    probed_error error;
    size_t count;

    if (argc == 2)
        return name_instructions(argv[1]);

    struct isa_form *forms = isa_list(&count);
    bool ready = forms && code.bytes != MAP_FAILED && guard_start(NULL);
    data_init(&data);
    data_init(&pristine);
    for (const struct isa_form *form = forms; ready && form < forms + count; form++) {
        const char *problem = form->excluded ? "excluded" : check(&code, form, &error);

        printf("%s\t", problem ? problem : "ok");
        if (!problem)
            print_first_copy(&code, form);
        printf("\t%s\t%s\n", form->extension, form->name);
    }
    free(forms);
    return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
