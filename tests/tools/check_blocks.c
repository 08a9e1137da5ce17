/*
 * Prepares the model's trials, and then each block that is given in hex, for timing. Checks that
 * every filler is a form. For emulators, so it times nothing and needs no sandbox.
 */
#include <sys/mman.h>

#include "lib/base/hex.h"
#include "lib/base/text.h"
#include "lib/host/sandbox.h"
#include "lib/probes/instructions/experiments.h"
#include "lib/run/rehearsal.h"
#include "tests/tools/expect.h"

void *os_code_map(size_t size, probed_error *error)
{
    (void)error;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool os_code_make_writable(void *code, size_t size, probed_error *error)
{
    (void)error;
    return mprotect(code, size, PROT_READ | PROT_WRITE) == 0;
}

bool os_code_make_executable(void *code, size_t size, probed_error *error)
{
    (void)error;
    __builtin___clear_cache(code, (char *)code + size);
    return mprotect(code, size, PROT_READ | PROT_EXEC) == 0;
}

static bool prepare(struct rehearsal *rehearsal, const uint8_t *bytes, size_t size,
                    probed_error *error)
{
    static struct prepared_block prepared;
    struct block block;

    if (!block_decode(&block, block_decoder(PROBED_ARCH, NULL), bytes, size, error))
        return false;

    bool ok = rehearsal_prepare(rehearsal, &block, &prepared, error);
    EXPECT(!ok || (!prepared.calls[RUN_LONG].signal && !prepared.calls[RUN_SHORT].signal &&
                   prepared.copies[RUN_LONG] > prepared.copies[RUN_SHORT]));
    rehearsal_release(rehearsal, &prepared);
    block_free(&block);
    return ok;
}

static void check_fillers(void)
{
    size_t count;
    struct isa_form *forms = isa_list(&count);

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const char *name = filler_forms[resource].narrow[0];
        bool found = !name;

        for (size_t i = 0; !found && i < count; i++)
            found = text_equal(forms[i].name, name);
        if (!found)
            printf("no form is named %s\n", name);
    }
    free(forms);
}

int main(int argc, char **argv)
{
    static struct rehearsal rehearsal;
    static uint8_t bytes[BLOCK_BYTES_MAX];
    struct trial_code trials[TRIAL_COUNT] = {0};
    struct tick tick;
    probed_error error;
    size_t size;

    tick_init(&tick, counter_hardware());
    rehearsal.tick = &tick;
    EXPECT(guard_start(NULL) && pages_start(&rehearsal.pages, NULL));
    check_fillers();
    trials_list(trials);
    for (enum trial trial = 0; trial < TRIAL_COUNT; trial++)
        if (trials[trial].size &&
            !prepare(&rehearsal, trials[trial].bytes, trials[trial].size, &error))
            printf("trial %u: %s\n", trial, error.message);
    for (int i = 1; i < argc; i++) {
        EXPECT(hex_parse(argv[i], strlen(argv[i]), bytes, sizeof bytes, &size, NULL));
        puts(prepare(&rehearsal, bytes, size, &error) ? "ok" : error.message);
    }
    return EXIT_SUCCESS;
}
