/* Prints what the cpu group reports of hwloc's machine: a key and its value or reason on each line.
 */
#include <stdio.h>

#include "lib/probes/cpu/facts.h"
#include "tests/tools/expect.h"

int main(void)
{
    static const struct tick tick = {{"none", NULL}, 1000000000, 1, 0};
    struct topology topology;

    EXPECT(topology_load(&topology, NULL));

    struct probe probe = {.topology = &topology, .tick = &tick, .quota.cores = 1000};
    for (size_t rank = 0; rank < topology.kind_count; rank++)
        facts_report(&probe, rank);
    FIGURES_EACH(figure, &probe.report)
        printf("%s %.12g\n", figure->key, figure->value);
    NOTES_EACH(note, &probe.report)
        printf("%s %s\n", note->key, note->text);
    GAPS_EACH(gap, &probe.report)
        printf("%s %s\n", gap->key, gap->message);
    draft_free(&probe.report);
    topology_free(&topology);
    return EXIT_SUCCESS;
}
