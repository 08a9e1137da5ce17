/*
 * On a stack of 16 KiB, opens a profile and a table, predicts the code on standard input, and reads
 * every form.
 * Usage: cramped [KIND [FILE]], where FILE is cut short once the table is open.
 */
#include <pthread.h>
#include <unistd.h>

#include "probed_code.h"
#include "tests/tools/expect.h"

static const char *kind, *victim;
static unsigned char code[PROBED_BLOCK_BYTES_MAX];
static size_t code_size, form_count;
static probed_block_cost cost;
static probed_error error;

static void *use_table(void *unused)
{
    const probed_options options = {.size = sizeof options, .timeout_ms = 60000};

    probed_close(probed_open(&options, NULL));

    probed_table *table = probed_table_open_kind(&options, kind, &error);

    EXPECT(!victim || truncate(victim, 0) == 0);
    while (probed_table_at(table, form_count, NULL, 0))
        form_count++;
    if (table)
        probed_predict(table, code, code_size, &cost, sizeof cost, &error);
    probed_table_close(table);
    return unused;
}

int main(int argc, char **argv)
{
    long least_bytes = sysconf(_SC_THREAD_STACK_MIN);
    pthread_attr_t attributes;
    pthread_t thread;

    kind = argc > 1 ? argv[1] : NULL;
    victim = argc > 2 ? argv[2] : NULL;
    code_size = fread(code, 1, sizeof code, stdin);
    EXPECT(pthread_attr_init(&attributes) == 0 &&
           pthread_attr_setstacksize(&attributes, least_bytes > STACK_BYTES ? (size_t)least_bytes
                                                                            : STACK_BYTES) == 0 &&
           pthread_create(&thread, &attributes, use_table, NULL) == 0 &&
           pthread_join(thread, NULL) == 0);
    if (error.code)
        puts(error.message);
    else
        printf("%zu forms, %g cycles\n", form_count, cost.cycles);
    return EXIT_SUCCESS;
}
