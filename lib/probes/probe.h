/* What a probe group is given, and how it reports. All of lib/probes runs in the worker. */
#pragma once

#include <stdio.h>

#include "lib/host/load.h"
#include "lib/host/quota.h"
#include "lib/host/topology.h"
#include "lib/profile/draft.h"
#include "lib/table/form_table.h"
#include "lib/timing/estimate.h"
#include "lib/timing/tick.h"

struct probe {
    enum scope scope;
    unsigned attempt; /* rises from run to run, so that each starts on another core */
    const struct topology *topology;
    struct quota quota;
    const struct tick *tick;
    const struct draft *known;      /* the current profile */
    const struct form_table *forms; /* the current instruction table, for that group alone */
    struct draft report;

    double wait_s;       /* for undisturbed moments, over all kinds of core */
    const char *resumed; /* clean readings from earlier runs, as a recording; may be NULL */
    FILE *saved;         /* for those that the next run is to resume; may be NULL */
    FILE *recording;     /* for every reading; may be NULL */
    FILE *observations;  /* for those that the model is learned from; may be NULL */
    struct load_meter load;
    bool disturbed; /* other programs ran while live figures were measured */

    const char *program; /* this one, which starts itself again for each GPU driver */
    const char *sysfs;
    double deadline_s;
    struct {
        const char *api; /* the only one to use, or NULL */
        bool software;   /* measure software devices too */
        bool wake;       /* someone asked for this run, so a sleeping GPU may be woken */
    } gpu;

    /* Hands over the report so far. It is then kept even if the worker dies. */
    void (*publish)(struct probe *probe);
    void (*publish_forms)(struct probe *probe, const struct form_table *forms);
    void (*progress)(struct probe *probe, const char *activity);
    /* False if the daemon has something more urgent to measure. */
    bool (*sleep)(struct probe *probe, double seconds);
};

/* One per group. A probe fails only if it can report nothing more; lesser troubles are gaps. */
typedef bool probe_fn(struct probe *probe, probed_error *error);

probe_fn probe_cpu;
probe_fn probe_memory;
probe_fn probe_matrix;
probe_fn probe_gpu;
probe_fn probe_instructions;

/* How many of the cores can work at once within the quota: at least one. */
size_t probe_team_size(const struct probe *probe, const struct cores *cores);

PRINTF(3, 4)
void probe_put(struct probe *probe, struct estimate estimate, const char *key_format, ...);

/* What the system says, as against what was measured. */
PRINTF(3, 4) void probe_put_fact(struct probe *probe, double value, const char *key_format, ...);

PRINTF(4, 5)
void probe_put_gap(struct probe *probe, enum gap_code code, const char *message,
                   const char *key_format, ...);

void probe_put_wrong_result(struct probe *probe, const char *key);

/* An empty text is left out. */
PRINTF(3, 4)
void probe_put_note(struct probe *probe, const char *text, const char *key_format, ...);

/* Ends the load meter's interval, and notes whether other programs disturbed it. */
void probe_check_load(struct probe *probe);

/* If they did, makes the report's live figures noisy. */
void probe_mark_disturbed(struct probe *probe);
