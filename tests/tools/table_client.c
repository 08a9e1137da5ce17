/* Prints what libprobed-code says of each form that is named. */
#include <inttypes.h>

#include "probed_code.h"
#include "tests/tools/expect.h"

static void describe(const probed_table *table, const char *name)
{
    probed_error error;
    probed_form form;
    probed_path path;

    printf("%g %g", probed_latency(table, name, -2), probed_rthroughput(table, name, -2));
    if (probed_table_find(table, name, &form, sizeof form, &error))
        printf(" [%s] %d%d%d", form.name, form.eliminated, form.breaks_dependency,
               form.data_dependent);
    else
        printf(" %s", error.message);
    for (size_t i = 0; probed_table_path(table, name, i, &path, sizeof path); i++)
        printf(" %s>%s:%g", path.from, path.to, path.latency);
    putchar('\n');
}

int main(int argc, char **argv)
{
    const probed_options options = {.size = sizeof options, .timeout_ms = 60000};
    probed_error error;
    probed_table *table = probed_table_open(&options, &error);
    size_t count = 0;

    while (probed_table_at(table, count, NULL, 0))
        count++;
    EXPECT(count == probed_table_count(table));
    printf("%d %zu %016" PRIx64 " %d\n", error.code, count, probed_table_fingerprint(table),
           probed_table_is_settled(table));
    for (int i = 1; i < argc; i++)
        describe(table, argv[i]);
    probed_table_close(table);
    return EXIT_SUCCESS;
}
