/* Macros for C and C++. Text from the profile goes only into string literals, never a comment. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/probectl/export/export.h"
#include "client/probectl/export/symbols.h"
#include "client/probectl/format.h"
#include "lib/profile/metric.h"

static const struct {
    const char *macro, *key;
} loops[] = {
    {"PROBED_REDUCE_F32", "advice.reduction.f32.accumulators"},
    {"PROBED_REDUCE_F64", "advice.reduction.f64.accumulators"},
    {"PROBED_REDUCE_I32", "advice.reduction.i32.accumulators"},
};

static const char LOOP_HELP[] =
    "\n/*\n"
    " * Put PROBED_REDUCE_<type> just before one long reduction loop, and GCC unrolls it. Several\n"
    " * accumulators also need -ffast-math and `probectl export gcc --long-loops`. Short loops\n"
    " * get slower. For clang the macros are empty, since its plugin leaves a pragma's loop "
    "alone.\n"
    " */\n";

/* A question mark could start a trigraph. Octal escapes end after three digits, unlike hex ones. */
static void put_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at > '~')
            fprintf(out, "\\%03o", *at);
        else
            fprintf(out, "%s%c", strchr("\"\\?", *at) ? "\\" : "", *at);
    }
    fputc('"', out);
}

/* The key decides between integer and double, so that a division means the same on every chip. */
static void put_figure(FILE *out, const struct symbol *symbol)
{
    const struct metric *metric = metric_find(symbol->key);
    struct text number = format_number(symbol->record.value);
    bool whole = metric && metric->rounding == ROUND_WHOLE;

    if (!whole && !strpbrk(number.chars, ".e"))
        number = format("%s.0", number.chars);
    fputs(number.chars[0] == '-' ? format("(%s)", number.chars).chars : number.chars, out);
    if (metric)
        fprintf(out, " /* %s%s%s */", metric->unit, symbol->record.stable ? "" : ", live",
                symbol->record.noisy ? ", noisy" : "");
}

static void put_loop_macro(const struct export_job *job, const char *macro, const char *key)
{
    const struct metric *metric = metric_find(key);
    double accumulators = profile_value(job->profile, key, 0);

    if (accumulators < metric->low || accumulators > metric->high)
        return;
    fprintf(job->out,
            "#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)\n"
            "#define %s _Pragma(\"GCC unroll %.0f\")\n"
            "#else\n"
            "#define %s\n"
            "#endif\n",
            macro, accumulators, macro);
}

bool export_c_header(const struct export_job *job, probed_error *error)
{
    struct symbol *symbols = symbols_collect(job->profile, error);

    if (!symbols)
        return false;
    fprintf(job->out,
            "/* Written by `probectl export c-header`. A figure that is absent has no macro. */\n"
            "#ifndef PROBED_EXPORTED_H\n#define PROBED_EXPORTED_H\n\n"
            "#define PROBED_FINGERPRINT 0x%016" PRIx64 "ULL\n",
            profile_summary(job->profile).fingerprint);
    for (const struct symbol *symbol = symbols; *symbol->name; symbol++) {
        fprintf(job->out, "#define %s ", symbol->name);
        if (symbol->text)
            put_string(job->out, symbol->text);
        else
            put_figure(job->out, symbol);
        fputc('\n', job->out);
    }
    free(symbols);
    fputs(LOOP_HELP, job->out);
    for (size_t i = 0; i < COUNT(loops); i++)
        put_loop_macro(job, loops[i].macro, loops[i].key);
    fputs("\n#endif\n", job->out);
    return true;
}
