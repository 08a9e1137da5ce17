/* Which machine this is, and which boot of it. */
#pragma once

#include "lib/host/os.h"
#include "lib/host/topology.h"
#include "lib/profile/draft.h"
#include "lib/table/form_table.h"

/* Raise it when stable figures are measured or rounded so that they come out differently. */
#define MACHINE_METHOD "2"

struct machine {
    char id[17]; /* a hash of the CPU's identity: figures carry over only while it stays the same */
    char gpu_id[17];   /* the same for GPU figures */
    char model_id[17]; /* and for instruction tables: the CPU set is left out */
    char boot_id[BOOT_ID_SIZE];
    char arch[32];
    char os[128];
    struct cpu_identity cpu;
};

/* The kinds of core that we may use, the fastest first. Only a worker can list them. */
struct kind_list {
    size_t count;
    char designs[KINDS_MAX][KIND_DESIGN_SIZE]; /* as in struct core_kind; empty if unknown */
};

void machine_read(const char *sysfs, struct machine *machine);

/* Puts the `machine` section of a profile into the table. It names no host or user. */
void machine_describe(const struct machine *machine, struct draft *draft);

/* An instruction table without forms, for the kind of core with that rank. Release it by free(). */
struct form_table *machine_empty_table(const struct machine *machine, size_t kind,
                                       probed_error *error);
