/* The protocol's `profile` result, which probectl reads back wherever it takes a file. */
#include "proto/json.h"

#include "client/probectl/export/export.h"
#include "proto/answers.h"

bool export_json(const struct export_job *job, probed_error *error)
{
    struct writer value = {0};
    bool ok = answer_profile(job->profile, NULL, &value, error) &&
              json_print_bytes(job->out, &value, error);

    writer_free(&value);
    return ok;
}
