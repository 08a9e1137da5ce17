/* A row for each record, by RFC 4180. */
#include "client/probectl/csv.h"
#include "client/probectl/export/export.h"

bool export_csv(const struct export_job *job, probed_error *error)
{
    (void)error;
    fputs("key,value,unit,error,origin,stable,noisy,measured_at,thermal_state\r\n", job->out);
    for (size_t i = 0; i < profile_count(job->profile); i++) {
        probed_record record = profile_record(job->profile, i);

        csv_put_text(job->out, profile_key(job->profile, i));
        fprintf(job->out, ",%.15g,", record.value);
        csv_put_text(job->out, record.unit);
        fprintf(job->out, ",%.15g,%s,%s,%s,%.15g,%s\r\n", record.error, record.origin,
                record.stable ? "true" : "false", record.noisy ? "true" : "false",
                record.measured_at, record.thermal_state);
    }
    return true;
}
