#include "client/probectl/csv.h"

#include <string.h>

/* A spreadsheet runs a cell that starts like a formula, quoted or not. An apostrophe stops it. */
void csv_put_text(FILE *out, const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    const char *quote = strpbrk(text, "\",;\t\r\n") ? "\"" : "";

    fputs(quote, out);
    if (first && strchr("=+-@", first))
        fputc('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quote, out);
}
