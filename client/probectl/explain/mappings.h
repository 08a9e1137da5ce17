/* Which file each process has at each address. */
#pragma once

#include "client/probectl/program/program.h"
#include "lib/host/perf.h"

struct binary {
    char *path;
    uint64_t inode;
    uint64_t version; /* from its time and size, since an overwritten file keeps its inode */
    bool is_read;
    probed_error failure;   /* why it has no program, or zeroed */
    struct program program; /* read when a sample first falls in it */
    size_t sample_count;
    struct binary *next;
};

/* Zeroed, it is empty. */
struct mappings {
    struct binary *binaries;
    void *binary_tree, *process_tree; /* for tsearch() */
};

/* Takes any record but a sample. False if there is no memory. */
bool mappings_update(struct mappings *mappings, const struct perf_record *record);

struct code_address {
    struct binary *binary;
    size_t section, offset;
};

/* False if the address is in no file's code. */
bool mappings_find(struct mappings *mappings, pid_t pid, uint64_t address,
                   struct code_address *found);

void mappings_free(struct mappings *mappings);
