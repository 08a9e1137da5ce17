/* Prints ns to open the instruction table and look up a form, and for each further lookup. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "probed_code.h"

enum { ROUNDS = 20, FORMS_MAX = 20000 };

int main(int argc, char **argv)
{
    static char names[FORMS_MAX][64];
    probed_form form;
    size_t count = 0;
    size_t found = 0;

    clock_monotonic(); /* its first call is slow */

    double started_s = clock_monotonic();
    probed_table *table = probed_table_open(NULL, NULL);
    if (argc != 2 || probed_rthroughput(table, argv[1], -1) < 0)
        return EXIT_FAILURE;

    double first_s = clock_monotonic() - started_s;
    for (size_t i = 0; count < FORMS_MAX && probed_table_at(table, i, &form, sizeof form); i++)
        if (!form.unavailable)
            snprintf(names[count++], sizeof *names, "%s", form.name);

    started_s = clock_monotonic();
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < count; i++)
            found += probed_rthroughput(table, names[i], -1) > 0;
    printf("%.0f %.1f\n", first_s * 1e9, (clock_monotonic() - started_s) * 1e9 / (double)found);
    probed_table_close(table);
    return found == ROUNDS * count ? EXIT_SUCCESS : EXIT_FAILURE;
}
