/* The clients that have called `measure`, from their call until the run that answers it. */
#pragma once

#include "daemon/run.h"
#include "daemon/server/server.h"

/* Each list is in the order of the calls. Zeroed, it holds nobody. */
struct callers {
    struct ticket *next;    /* wait for a run to start */
    struct ticket *current; /* for the one under way to end */
    struct ticket *tables;  /* for the instruction tables */
    struct ticket *mixed;   /* for the tables first, and then for a run of `mixed_groups` */
    unsigned mixed_groups;
};

/* Returns the groups to ask the scheduler for now. */
unsigned callers_add(struct callers *callers, unsigned groups, struct ticket *ticket);

/* A run of the profile's groups has started for them. */
void callers_begin_run(struct callers *callers);

/* Answers those whose run this was. If it was discarded, they get the one that replaces it. */
void callers_end_run(struct callers *callers, const struct run *run, bool stored);

/* Answers those who waited for the tables. Returns the groups that the others now wait for. */
unsigned callers_end_tables_run(struct callers *callers, const struct run *run, bool stored);

void callers_refuse(struct callers *callers, const char *why);
