/* What one experiment showed. A model is learned from these and the table alone. */
#pragma once

#include <stdio.h>

#include "lib/table/model.h"

enum experiment_kind {
    EXPERIMENT_FILLER, /* a resource's filler alone. A step is one instruction. */
    EXPERIMENT_MIX,    /* a form, and then so many of a resource's fillers that they set the pace */
    EXPERIMENT_TRIAL,  /* a parameter's block */
    EXPERIMENT_BASELINE, /* and the one to compare it with */
    EXPERIMENT_LOOP,     /* generated code, like a program's */
    EXPERIMENT_KIND_COUNT,
};

enum observed {
    OBSERVED_NOISY, /* or not yet run */
    OBSERVED_CLEAN,
    OBSERVED_FAILED, /* it has no time, which is not a time of 0 */
    OBSERVED_COUNT,
};

struct observation {
    const char *name; /* of the form or the parameter; "" for a loop */
    const uint8_t *code;
    float cycles;
    uint16_t size; /* of the code, in a trial, a baseline or a loop */
    uint8_t kind, state;
    uint8_t resource, width, filler_count; /* of a filler or a mix */
};

extern const char *const experiment_names[EXPERIMENT_KIND_COUNT];
extern const char *const observed_names[OBSERVED_COUNT];

#define OBSERVATIONS_HEADER "experiment,state,cycles,resource,width,fillers,code,name\n"
#define OBSERVATIONS_SUFFIX ".observations"

/* As a line of CSV. */
void observation_write(FILE *out, const struct observation *observation);

size_t observations_count(const struct observation *observations, size_t count,
                          enum observed state);
