/* A value for GLIBC_TUNABLES. */
#include <math.h>

#include "client/probectl/export/export.h"
#include "lib/base/text.h"

static const char THRESHOLD_KEY[] = "advice.copy.nontemporal_threshold";

/* glibc ignores a value up to 0x4040. The top is beyond any memory. */
static const double THRESHOLD_MIN_BYTES = 0x4041;
static const double THRESHOLD_MAX_BYTES = 0x1p56;

/* With nothing to set, the output is empty and glibc keeps its own choice. */
bool export_glibc(const struct export_job *job, probed_error *error)
{
    double bytes = profile_value(job->profile, THRESHOLD_KEY, NAN);
    probed_error reason;

    (void)error;
    if (!text_equal(profile_text(job->profile, "machine.arch"), "x86_64")) {
        fputs("probectl: note: no tunables: only x86-64 has a non-temporal threshold\n", stderr);
    } else if (isnan(bytes)) {
        profile_explain(job->profile, THRESHOLD_KEY, &reason);
        fprintf(stderr, "probectl: note: no tunables: %s\n", reason.message);
    } else {
        fprintf(job->out, "glibc.cpu.x86_non_temporal_threshold=%#llx\n",
                (unsigned long long)fmin(fmax(bytes, THRESHOLD_MIN_BYTES), THRESHOLD_MAX_BYTES));
    }
    return true;
}
