/*
 * Flags for GCC and clang. They only tune. None selects instructions, as -march does by fusing
 * multiplies with adds, and none permits reordering, as LLVM's -force-vector-width does.
 */
#include <math.h>
#include <string.h>

#include "client/probectl/export/compiler.h"
#include "client/probectl/export/export.h"
#include "lib/base/text.h"

/* GCC's own limit on unrolling, which also limits its accumulators. */
enum { GCC_UNROLL_TIMES = 8 };

/* Each gives the number for its flag, or NaN for no flag. */
typedef double amount_fn(const struct profile *profile, const char *key);

static double as_is(const struct profile *profile, const char *key)
{
    return profile_value(profile, key, NAN);
}

static double in_kib(const struct profile *profile, const char *key)
{
    return floor(as_is(profile, key) / KIB);
}

static double if_yes(const struct profile *profile, const char *key)
{
    return as_is(profile, key) == 1 ? 1 : NAN;
}

static double beyond_first(const struct profile *profile, const char *key)
{
    return as_is(profile, key) > 1 ? as_is(profile, key) - 1 : NAN;
}

static double if_beyond_unrolling(const struct profile *profile, const char *key)
{
    return as_is(profile, key) > GCC_UNROLL_TIMES ? as_is(profile, key) : NAN;
}

#define BITS "advice.vector.bits"
#define GATHER "advice.gather.loses"
#define ACCUMULATORS "advice.reduction.f32.accumulators"

enum reach { WHOLE_BUILD, LONG_LOOPS };

/*
 * No width or interleave gains at every length, so a whole build keeps the compiler's own.
 * The first spelling that works is used. A # in it stands for the amount.
 */
/* clang-format off */
static const struct candidate {
    const char *family;
    const char *arch; /* NULL for any */
    enum reach reach;
    amount_fn *amount;
    const char *key;
    const char *spellings[3];
} candidates[] = {
    {"gcc", "x86_64", LONG_LOOPS, as_is, BITS, {"-mprefer-vector-width=#"}},
    {"gcc", "x86_64", WHOLE_BUILD, if_yes, GATHER,
     {"-mno-gather", "-mtune-ctrl=^use_gather,^use_gather_2parts,^use_gather_4parts", "-mtune-ctrl=^use_gather"}},
    {"gcc", NULL, WHOLE_BUILD, in_kib, "cpu.l1d.size", {"--param=l1-cache-size=#"}},
    {"gcc", NULL, WHOLE_BUILD, as_is, "cpu.l1d.line_size", {"--param=l1-cache-line-size=#"}},
    {"gcc", NULL, WHOLE_BUILD, in_kib, "cpu.l2.size", {"--param=l2-cache-size=#"}},
    {"gcc", NULL, LONG_LOOPS, beyond_first, ACCUMULATORS,
     {"-funroll-loops -fvariable-expansion-in-unroller --param=max-variable-expansions-in-unroller=#"}},
    {"gcc", NULL, LONG_LOOPS, if_beyond_unrolling, ACCUMULATORS, {"--param=max-unroll-times=#"}},

    {"clang", "x86_64", WHOLE_BUILD, if_yes, GATHER, {"-mno-gather", "-Xclang -target-feature -Xclang -fast-gather"}},
};
/* clang-format on */

static struct text spell(const char *spelling, double amount)
{
    const char *mark = strchr(spelling, '#');

    return mark ? format("%.*s%.0f%s", (int)(mark - spelling), spelling, amount, mark + 1)
                : format("%s", spelling);
}

static const char GATHER_SOURCE[] = "void f(float *restrict out, const float *x, const int *at)\n"
                                    "{ for (int i = 0; i < 4096; i++) out[i] = 3 * x[at[i]]; }\n";

/* clang 14 accepts its switch, and then ignores it if AVX-512 is on. */
static bool stops_gathers(const struct export_job *job, const struct compiler *compiler,
                          const char *options, bool *stops, probed_error *error)
{
    bool has_avx512 = !isnan(as_is(job->profile, "cpu.gather.i32x16.rthroughput"));
    bool remain = true;
    bool ok = compiler_emits(
        compiler, format("-O3 -march=skylake%s %s", has_avx512 ? "-avx512" : "", options).chars,
        GATHER_SOURCE, "\tvgather", &remain, error);

    *stops = !remain;
    return ok;
}

static bool offer(const struct export_job *job, const struct compiler *compiler,
                  const struct candidate *candidate, probed_error *error)
{
    double amount = candidate->amount(job->profile, candidate->key);
    struct text options = {""};
    const char *fault = "";

    if (!isfinite(amount))
        return true;
    for (size_t i = 0; i < COUNT(candidate->spellings) && candidate->spellings[i]; i++) {
        options = spell(candidate->spellings[i], amount);

        bool accepted = false;
        bool works = true;
        if (!compiler_try(compiler, options.chars, &accepted, error) ||
            (accepted && text_equal(candidate->key, GATHER) &&
             !stops_gathers(job, compiler, options.chars, &works, error)))
            return false;
        fault = accepted ? "still uses gathers under" : "does not accept";
        if (accepted && works) {
            fprintf(job->out, "%s%s", ftell(job->out) > 0 ? " " : "", options.chars);
            return true;
        }
    }
    fprintf(stderr, "probectl: note: %s %s %s, so it is left out\n", compiler->program, fault,
            options.chars);
    return true;
}

static bool export_flags(const struct export_job *job, const char *family, probed_error *error)
{
    struct compiler compiler;

    if (!compiler_open(&compiler, job->compiler ? job->compiler : family, family,
                       profile_text(job->profile, "machine.arch"), error))
        return false;
    for (size_t i = 0; i < COUNT(candidates); i++) {
        const struct candidate *candidate = &candidates[i];

        if (text_equal(candidate->family, family) &&
            (!candidate->arch || text_equal(candidate->arch, compiler.arch.chars)) &&
            (candidate->reach == WHOLE_BUILD || job->long_loops) &&
            !offer(job, &compiler, candidate, error))
            return false;
    }
    fputc('\n', job->out);
    return true;
}

bool export_gcc(const struct export_job *job, probed_error *error)
{
    return export_flags(job, "gcc", error);
}

bool export_clang(const struct export_job *job, probed_error *error)
{
    return export_flags(job, "clang", error);
}
