#include "lib/run/chunk.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/base/text.h"
#include "lib/host/sandbox.h"

#define CODE_BYTES (8 * MIB)
#define FORM_CODE_BYTES_MAX (256 * KIB)

enum { WIDE_BYTES = 32 };

/* Loads that chase stores fall into one of several rhythms, and keep it until their loop ends. */
enum { UPDATE_SAMPLES = 8 };

struct chunk *chunk_create(probed_error *error)
{
    struct chunk *chunk = mmap(NULL, sizeof *chunk, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* for its alignment */

    if (chunk == MAP_FAILED) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    chunk->code = (struct code){.bytes = os_code_map(CODE_BYTES, error), .capacity = CODE_BYTES};
    if (chunk->code.bytes)
        return chunk;
    munmap(chunk, sizeof *chunk);
    return NULL;
}

void chunk_destroy(struct chunk *chunk)
{
    if (!chunk)
        return;
    munmap(chunk->code.bytes, CODE_BYTES);
    munmap(chunk, sizeof *chunk);
}

/* Makes a subject of the kernel that was generated last. */
static struct subject *enlist(struct chunk *chunk, enum exposure exposure, enum precision precision)
{
    size_t index = chunk->kernel_count++;
    const struct generated *generated = &chunk->kernels[index].generated;

    chunk->calls[index] = (struct guarded_kernel){
        .call = {chunk->code.bytes + generated->start, generated->data,
                 data_pointer(&chunk->data, generated->pattern), generated->registers}};
    chunk->subjects[index] =
        (struct subject){.key = chunk->keys[index],
                         .kernel = {guard_run, &chunk->calls[index], generated->steps},
                         .readings = {.exposure = exposure, .precision = precision}};
    return &chunk->subjects[index];
}

bool chunk_begin(struct chunk *chunk, probed_error *error)
{
    if (!os_code_make_writable(chunk->code.bytes, CODE_BYTES, error))
        return false;
    data_init(&chunk->data);
    chunk->code.size = chunk->form_count = chunk->kernel_count = 0;

    /* Thousands of costs rest on these, so they are timed with more care. */
    for (enum helper helper = 0; helper < HELPER_COUNT; helper++) {
        kernel_generate_helper(&chunk->code, &chunk->data, helper,
                               &chunk->kernels[helper].generated);
        text_format(chunk->keys[helper], RECORDING_KEY_SIZE, "helper %u", helper);
        enlist(chunk, EXPOSURE_LATENCY, PRECISION_FINE);
    }
    return true;
}

static void name_kernel(const struct isa_form *form, struct recipe recipe,
                        char key[RECORDING_KEY_SIZE])
{
    const struct operand *operands = form->sample.operands;
    const char *data = recipe.simple_data ? " with simple data" : "";

    if (recipe.kind == KERNEL_LATENCY)
        text_format(key, RECORDING_KEY_SIZE, "%s: %s to %s%s", form->name,
                    place_names[operands[recipe.from].place],
                    place_names[operands[recipe.to].place], data);
    else if (recipe.copies_to_a_cut)
        text_format(key, RECORDING_KEY_SIZE, "%s: rthroughput in chains of %u", form->name,
                    recipe.copies_to_a_cut);
    else
        text_format(key, RECORDING_KEY_SIZE, "%s: %s%s", form->name,
                    recipe.kind == KERNEL_THROUGHPUT ? "rthroughput" : "same sources", data);
}

bool chunk_has_room(const struct chunk *chunk, size_t kernels)
{
    return chunk->kernel_count + kernels <= CHUNK_KERNELS && chunk->form_count < CHUNK_KERNELS &&
           chunk->code.size + FORM_CODE_BYTES_MAX <= CODE_BYTES;
}

static bool updates_memory(const struct isa_form *form)
{
    const struct operand *memory = instruction_operand(&form->sample, PLACE_MEMORY);

    return memory && memory->read && memory->written;
}

bool chunk_add(struct chunk *chunk, const struct isa_form *form)
{
    struct recipe recipes[RECIPES_MAX];
    size_t count = kernel_recipes(form, recipes);

    if (!chunk_has_room(chunk, count))
        return false;

    struct chunk_form *added = &chunk->forms[chunk->form_count++];
    *added = (struct chunk_form){.form = form, .first = chunk->kernel_count};
    for (size_t i = 0; i < count; i++) {
        struct timed_kernel *kernel = &chunk->kernels[chunk->kernel_count];

        kernel->recipe = recipes[i];
        if (!kernel_generate(&chunk->code, &chunk->data, form, recipes[i], &kernel->generated,
                             &added->failure)) {
            if (recipes[i].kind == KERNEL_SAME_SOURCES) /* some forms forbid that */
                continue;
            chunk->kernel_count = added->first;
            return true;
        }
        name_kernel(form, recipes[i], chunk->keys[chunk->kernel_count]);
        if (recipes[i].kind == KERNEL_LATENCY)
            enlist(chunk, EXPOSURE_LATENCY, PRECISION_QUICK);
        else
            enlist(chunk, EXPOSURE_THROUGHPUT, PRECISION_QUICK)->samples =
                updates_memory(form) ? UPDATE_SAMPLES : 1;
    }
    added->count = chunk->kernel_count - added->first;
    return true;
}

const struct timed_kernel *chunk_add_filler(struct chunk *chunk, const struct filler *filler,
                                            size_t vector_bytes)
{
    struct timed_kernel *kernel = &chunk->kernels[chunk->kernel_count];

    chunk->forms[chunk->form_count++] =
        (struct chunk_form){.first = chunk->kernel_count, .count = 1};
    kernel_generate_filler(&chunk->code, &chunk->data, filler, &kernel->generated);
    text_format(chunk->keys[chunk->kernel_count], RECORDING_KEY_SIZE, "filler %zu",
                chunk->form_count);
    enlist(chunk, EXPOSURE_THROUGHPUT, PRECISION_EXACT)->wide_bytes =
        vector_bytes >= WIDE_BYTES ? vector_bytes : 0;
    return kernel;
}

const struct timed_kernel *chunk_add_mix(struct chunk *chunk, const struct isa_form *form,
                                         const struct filler *filler, double least_cycles)
{
    static const struct timed_kernel untimed;
    struct timed_kernel *kernel = &chunk->kernels[chunk->kernel_count];

    if (!kernel_generate(&chunk->code, &chunk->data, form,
                         (struct recipe){KERNEL_THROUGHPUT, .filler = filler}, &kernel->generated,
                         NULL))
        return &untimed;
    chunk->forms[chunk->form_count++] =
        (struct chunk_form){.form = form, .first = chunk->kernel_count, .count = 1};
    text_format(chunk->keys[chunk->kernel_count], RECORDING_KEY_SIZE, "%s: among %u fillers",
                form->name, filler->count);
    enlist(chunk, EXPOSURE_THROUGHPUT, PRECISION_ROUGH)->readings.least_cycles = least_cycles;
    return kernel;
}

/* A helper keeps its time from one chunk to the next. */
static bool is_known(const struct timed_kernel *helper)
{
    return helper->cycles.value > 0 && !helper->cycles.noisy;
}

/* Runs each kernel once. Returns how many subjects are left, having moved them to the front. */
static size_t drop_those_that_trap(struct chunk *chunk)
{
    size_t kept = 0;

    for (size_t i = 0; i < HELPER_COUNT; i++) {
        guard_run(&chunk->calls[i], 1);
        if (!chunk->calls[i].signal && !is_known(&chunk->kernels[i]))
            chunk->subjects[kept++] = chunk->subjects[i];
    }
    for (const struct chunk_form *form = chunk->forms; form < chunk->forms + chunk->form_count;
         form++) {
        for (size_t i = form->first; i < form->first + form->count; i++) {
            guard_run(&chunk->calls[i], 1);
            if (chunk->calls[form->first].signal)
                break;

            if (form->form && isa_vector_bytes(form->form) >= WIDE_BYTES)
                chunk->subjects[i].wide_bytes = isa_vector_bytes(form->form);
            if (!chunk->calls[i].signal)
                chunk->subjects[kept++] = chunk->subjects[i];
        }
    }
    return kept;
}

/* Within a width, throughputs are kept together, since they need a primed core. */
static int by_width_and_exposure(const void *a, const void *b)
{
    const struct subject *first = a;
    const struct subject *second = b;

    if (first->wide_bytes != second->wide_bytes)
        return first->wide_bytes < second->wide_bytes ? -1 : 1;
    if (first->readings.exposure != second->readings.exposure)
        return first->readings.exposure < second->readings.exposure ? -1 : 1;
    return (first->key > second->key) - (first->key < second->key); /* as they were added */
}

bool chunk_measure(struct chunk *chunk, struct sampler *sampler, double max_wait_ns,
                   probed_error *error)
{
    if (!os_code_make_executable(chunk->code.bytes, CODE_BYTES, error))
        return false;
    for (size_t i = HELPER_COUNT; i < chunk->kernel_count; i++)
        chunk->kernels[i].cycles = (struct estimate){0};

    size_t count = drop_those_that_trap(chunk);
    qsort(chunk->subjects, count, sizeof *chunk->subjects, by_width_and_exposure);
    sampler_run(sampler, chunk->subjects, count, max_wait_ns);
    for (struct subject *subject = chunk->subjects; subject < chunk->subjects + count; subject++) {
        struct guarded_kernel *call = subject->kernel.context;
        struct estimate *cycles = &chunk->kernels[call - chunk->calls].cycles;

        /* Short of the visits that prove a kernel flat, it may only have been interrupted. */
        if (!call->signal && sampler_cost(sampler, subject, cycles) != TIMING_DONE)
            cycles->noisy = !sampler_is_finished(subject);
        readings_free(&subject->readings);
    }
    evaluate_helpers(chunk->kernels, chunk->helpers);
    return true;
}

struct form_entry chunk_result(struct chunk *chunk, size_t index, struct cost costs[COSTS_MAX])
{
    struct chunk_form *timed = &chunk->forms[index];
    const struct timed_kernel *kernels = &chunk->kernels[timed->first];
    int signal = chunk->calls[timed->first].signal;
    struct form_entry entry = {.name = timed->form->name,
                               .extension = timed->form->extension,
                               .costs = costs,
                               .code = GAP_FAILED,
                               .message = timed->failure.message};

    if (timed->count == 0)
        return entry;
    if (signal == SIGILL) {
        entry.code = GAP_UNSUPPORTED;
        entry.message = "this chip does not have it";
    } else if (signal) {
        error_set(&timed->failure, PROBED_ERROR_INTERNAL, "its kernel ended in %s",
                  guard_describe(signal));
    } else if (kernels->cycles.value > 0) {
        entry.cost_count = evaluate_form(timed->form, kernels, timed->count, chunk->helpers, costs);
    } else if (kernels->cycles.noisy) {
        entry.code = GAP_PENDING;
        entry.message = "not measured yet";
    } else {
        entry.message = "its kernel's time did not grow with its trip count";
    }
    return entry;
}
