/* What each of probectl's commands is given. main.c lists them. */
#pragma once

#include "client/probectl/source.h"
#include "lib/base/arguments.h"

enum flag {
    FLAG_JSON,
    FLAG_CSV,
    FLAG_HEX,
    FLAG_FUNCTION,
    FLAG_WAIT,
    FLAG_SETTLED,
    FLAG_TIMEOUT,
    FLAG_PROFILE,
    FLAG_RUN_DIR,
    FLAG_KIND,
    FLAG_LIMIT,
    FLAG_OUTPUT,
    FLAG_COMPILER,
    FLAG_PLUGIN,
    FLAG_LONG_LOOPS,
    FLAG_FLOPS,
    FLAG_BYTES,
    FLAG_WORKING_SET,
    FLAG_TYPE,
    FLAG_THREADS,
    FLAG_HOST_TO_DEVICE,
    FLAG_DEVICE_TO_HOST,
    FLAG_DEVICE,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT
};

struct invocation {
    struct source source;
    const char *const *flags; /* by enum flag; NULL if absent */
    char **words;             /* after the command's name */
    size_t word_count;
    bool may_be_pinned;                                       /* by $PROBED_PROFILE */
    enum { TABLE_UNUSED, TABLE_COVERED, TABLE_NEEDED } table; /* the instruction table */
    int exit_status; /* of a command that was run for the user */
};

/* An error with the code BAD_PARAMS is wrong usage. */
typedef bool command_fn(struct invocation *invocation, probed_error *error);

command_fn command_status;
command_fn command_get;
command_fn command_fingerprint;
command_fn command_instructions;
command_fn command_predict;
command_fn command_time;
command_fn command_explain;
command_fn command_measure;
command_fn command_history;
command_fn command_watch;
command_fn command_roofline;
command_fn command_show;
command_fn command_export;
command_fn command_report;
command_fn command_save;
command_fn command_verify;
command_fn command_diff;

/* main.c does this for every command but those that first check their words. */
bool command_open_source(struct invocation *invocation, probed_error *error);

/* For a file or a build: refuses a daemon's empty profile, and warns of an unsettled one. */
struct profile *command_profile_to_keep(struct invocation *invocation, probed_error *error);

/* The same for the instruction table, which is NULL if there is none. */
bool command_forms_to_keep(struct invocation *invocation, const struct form_table **forms,
                           probed_error *error);

/* Prints the MessagePack value, and frees it. */
bool command_print_json(struct writer *value, probed_error *error);

/* The command's words as the params of a call. */
struct writer command_words_as_params(const struct invocation *invocation);
