/* Getting a daemon's instruction table. */
#pragma once

#include "proto/form_file.h"

/* The published file, or else by the socket, in the first run directory that has either. */
bool form_fetch(const char *chosen_dir, double deadline, struct form_file *file,
                probed_error *error);
