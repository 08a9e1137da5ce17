/* Prints ns to open the table and look up a form; for each of all forms; for each of a few. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "probed_code.h"

enum { ROUNDS = 20, FORMS_MAX = 20000, FEW = 500 };

static char names[FORMS_MAX][64];

/* Of every `stride`th form in turn. */
static double lookup_ns(const probed_table *table, size_t count, size_t stride)
{
    double started_s = clock_monotonic();
    size_t done = 0;

    for (size_t round = 0; round < ROUNDS * stride; round++)
        for (size_t i = 0; i < count; i += stride, done++)
            if (probed_rthroughput(table, names[i], -1) <= 0)
                exit(EXIT_FAILURE);
    return (clock_monotonic() - started_s) * 1e9 / (double)done;
}

int main(int argc, char **argv)
{
    probed_form form;
    size_t count = 0;

    clock_monotonic(); /* its first call is slow */

    double started_s = clock_monotonic();
    probed_table *table = probed_table_open(NULL, NULL);
    if (argc != 2 || probed_rthroughput(table, argv[1], -1) < 0)
        return EXIT_FAILURE;

    double first_s = clock_monotonic() - started_s;
    for (size_t i = 0; count < FORMS_MAX && probed_table_at(table, i, &form, sizeof form); i++)
        if (!form.unavailable)
            snprintf(names[count++], sizeof *names, "%s", form.name);

    double all_ns = lookup_ns(table, count, 1);
    printf("%.0f %.1f %.1f\n", first_s * 1e9, all_ns, lookup_ns(table, count, 1 + count / FEW));
    probed_table_close(table);
    return EXIT_SUCCESS;
}
