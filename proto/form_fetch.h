/* Getting a daemon's instruction table. */
#pragma once

#include "proto/form_file.h"
#include "proto/value.h"

/* A kind's fields in the answer to `status`, or NULL. */
const msgpack_object *form_status_of(const msgpack_object *status, const char *kind);

/* Fails unless the answer to `status` has that kind, or it is the first. */
bool form_status_expect_kind(const msgpack_object *status, const char *kind, probed_error *error);

/* The published file, or else by the socket, in the first run directory that has either. */
bool form_fetch(const char *chosen_dir, const char *kind, double deadline, struct form_file *file,
                probed_error *error);
