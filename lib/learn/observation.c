#include "lib/learn/observation.h"

const char *const experiment_names[] = {"filler", "mix", "trial", "baseline", "loop"};
const char *const observed_names[] = {"noisy", "clean", "failed"};

void observation_write(FILE *out, const struct observation *observation)
{
    fprintf(out, "%s,%s,", experiment_names[observation->kind], observed_names[observation->state]);
    if (observation->state != OBSERVED_FAILED)
        fprintf(out, "%.4f", observation->cycles);
    if (observation->kind <= EXPERIMENT_MIX)
        fprintf(out, ",%s,%s,%u,", resource_names[observation->resource],
                observation->width == WIDTH_WIDE ? "wide" : "narrow", observation->filler_count);
    else
        fputs(",,,,", out);
    for (size_t i = 0; i < observation->size; i++)
        fprintf(out, "%02x", observation->code[i]);
    fprintf(out, ",\"%s\"\n", observation->name);
}

size_t observations_count(const struct observation *observations, size_t count, enum observed state)
{
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        found += observations[i].state == state;
    return found;
}
