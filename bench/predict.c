/* For blocks.py: the nanoseconds that probed_predict() takes for the code on standard input. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "probed_code.h"

enum { ROUNDS = 20, CALLS = 50 };

int main(void)
{
    static unsigned char code[PROBED_BLOCK_BYTES_MAX];
    size_t size = fread(code, 1, sizeof code, stdin);
    probed_table *table = probed_table_open(NULL, NULL);
    probed_block_cost cost;
    double best_s = INFINITY;

    for (int round = 0; round < ROUNDS; round++) {
        double start_s = clock_monotonic();

        for (int i = 0; i < CALLS; i++)
            if (!probed_predict(table, code, size, &cost, sizeof cost, NULL))
                return EXIT_FAILURE;

        double seconds = (clock_monotonic() - start_s) / CALLS;
        best_s = seconds < best_s ? seconds : best_s;
    }
    probed_table_close(table);
    printf("%.0f\n", best_s * 1e9);
    return EXIT_SUCCESS;
}
