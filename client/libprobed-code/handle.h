/* What stands behind a probed_table. */
#pragma once

#include "client/libprobed/options.h"
#include "probed_code.h"
#include "proto/form_file.h"

struct probed_table {
    struct form_file file;
};
