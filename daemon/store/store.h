/* The database, synchronously. One thread at a time; archive.h keeps it off the loop. */
#pragma once

#include <sqlite3.h>

#include "daemon/run.h"
#include "lib/profile/merge.h"
#include "proto/machine.h"

#define DAY_S 86400.0

/* open.c */

/* Fails as schema_apply() does, or with DAMAGED if the file is corrupt. */
sqlite3 *store_open(const char *path, probed_error *error);

/* Whether the error says that the database is a later release's or another program's. */
bool store_is_refusal(const probed_error *error);

/* For the last time: leaves one whole file, if nobody else has it open. */
void store_close(sqlite3 *db);

/* Renames a corrupt database and its log, to a name that it returns. Nothing is deleted. */
bool store_move_aside(const char *path, char *new_path, size_t size, probed_error *error);

/* read.c */

/* What a daemon starts from. Starts zeroed; the caller frees the state's table. */
struct stored_state {
    struct state state; /* of the given machine; empty if it is new */
    uint64_t generation;
    bool other_machine; /* the last publication was for one */
    bool same_boot;
    struct run last_run;
};

bool store_read_state(sqlite3 *db, const struct machine *machine, struct stored_state *stored,
                      probed_error *error);

/* Writes the result of the `history` method. `key` is "" for every run. */
bool store_history(sqlite3 *db, const char *key, unsigned limit, struct writer *result,
                   probed_error *error);

/* write.c */

/* One transaction: a publication, and the group's results that led to it, if any. */
struct commit {
    struct machine machine;
    uint64_t generation;
    bool has_state; /* false once a later commit has superseded it */
    struct state state;
    struct run run;
    struct findings findings;
    struct commit *next;
};

/* May raise the run's id, if the daemon chose it while it could not read the database. */
bool store_commit(sqlite3 *db, struct commit *commit, probed_error *error);

/* prune.c */

/* How much history is kept. 0 is no limit. */
struct retention {
    double days;
    double mib; /* of the database, less the instruction table */
};

/* Deletes a little of the oldest history, and never the latest run or the published figures. */
bool store_prune(sqlite3 *db, const struct retention *retention, bool *more, probed_error *error);

/* forms.c */

/* An instruction table, and what it is stored under. */
struct stored_table {
    struct form_table *table; /* its information names the machine and the kind */
    char model_id[17];
    char design[KIND_DESIGN_SIZE];
    size_t kind_count;
    bool moved; /* it was found under another machine, name or design */
};

/*
 * Replaces an empty table with the stored one of that CPU and design. Where either design is
 * unknown, the machine and the kind's name decide, and the stored design and count are taken.
 */
bool store_read_forms(sqlite3 *db, struct stored_table *stored, probed_error *error);

/* Writes the forms that differ from the stored ones, and drops changes that are too old. */
bool store_write_forms(sqlite3 *db, const struct stored_table *stored,
                       const struct retention *retention, probed_error *error);
