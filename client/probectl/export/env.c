/* Variables, for a POSIX shell to evaluate. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/probectl/export/export.h"
#include "client/probectl/export/symbols.h"

/* Between apostrophes, only an apostrophe means anything. */
static void put_quoted(FILE *out, const char *text)
{
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\'", out);
        fputc(*text, out);
    }
    fputc('\'', out);
}

bool export_env(const struct export_job *job, probed_error *error)
{
    struct symbol *symbols = symbols_collect(job->profile, error);

    if (!symbols)
        return false;
    fprintf(job->out, "export PROBED_FINGERPRINT=%016" PRIx64 "\n",
            profile_summary(job->profile).fingerprint);
    for (const struct symbol *symbol = symbols; *symbol->name; symbol++) {
        fprintf(job->out, "export %s=", symbol->name);
        if (symbol->text)
            put_quoted(job->out, symbol->text);
        else
            fprintf(job->out, "%.15g", symbol->record.value);
        fputc('\n', job->out);
    }
    free(symbols);
    return true;
}
