/* Which machine this is, and which boot of it. */
#pragma once

#include "lib/host/os.h"
#include "lib/profile/table.h"
#include "lib/table/form_table.h"

/* Raise it when stable figures are measured or rounded so that they come out differently. */
#define MACHINE_METHOD "2"

struct machine {
    char id[17]; /* a hash of the CPU's identity: figures carry over only while it stays the same */
    char gpu_id[17]; /* the same for GPU figures */
    char boot_id[BOOT_ID_SIZE];
    char arch[32];
    char os[128];
    struct cpu_identity cpu;
};

void machine_read(const char *sysfs, struct machine *machine);

/* Puts the `machine` section of a profile into the table. It names no host or user. */
void machine_describe(const struct machine *machine, struct table *table);

/* The same for an instruction table that is not settled. */
struct form_table_info machine_table_info(const struct machine *machine, double started_at);
