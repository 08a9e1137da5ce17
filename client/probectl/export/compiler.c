#include "client/probectl/export/compiler.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

enum { WORDS_MAX = 32 };

static const char FAMILY_SOURCE[] = "#if defined __clang__\nfamily_clang __clang_major__\n"
                                    "#elif defined __GNUC__\nfamily_gcc\n#endif\n";

/* Some options are checked only once there is a function to generate. */
static const char TRIAL_SOURCE[] = "int f(int x);\nint f(int x) { return x + 1; }\n";
static const char TRIAL_OPTIONS[] = "-O2 -S -o /dev/null -x c -";

static bool run(const struct compiler *compiler, const char *options, const char *source,
                struct child_result *outcome, probed_error *error)
{
    struct text line = format("%s %s", compiler->target.chars, options);
    const char *words[WORDS_MAX] = {compiler->program};
    char *rest = NULL;

    for (size_t i = 1; i + 1 < WORDS_MAX && words[i - 1]; i++)
        words[i] = strtok_r(i == 1 ? line.chars : NULL, " ", &rest);
    return child_run(words, source, outcome) ||
           FAIL_ERRNO(error, "cannot run the compiler \"%s\" (--compiler names another)",
                      compiler->program);
}

static bool run_or_fail(const struct compiler *compiler, const char *options, const char *source,
                        struct child_result *outcome, probed_error *error)
{
    char line[sizeof(struct text)];

    if (!run(compiler, options, source, outcome, error))
        return false;
    text_clean(line, sizeof line, outcome->output, strcspn(outcome->output, "\n"));
    return outcome->succeeded ||
           FAIL(error, PROBED_ERROR_SYSTEM, "%s does not work as a C compiler for %s: %s",
                compiler->program, compiler->arch.chars, *line ? line : "it failed silently");
}

/* From a target triple or from uname, as one plain word. */
static struct text arch_name(const char *text)
{
    int length = (int)strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
    struct text name = format("%.*s", length, text);

    if (text_equal(name.chars, "arm64"))
        return format("aarch64");
    return text_equal(name.chars, "amd64") ? format("x86_64") : name;
}

static bool check_family(struct compiler *compiler, const char *family, probed_error *error)
{
    const char *other = text_equal(family, "gcc") ? "clang" : "gcc";
    struct child_result outcome;

    if (!run_or_fail(compiler, "-E -P -x c -", FAMILY_SOURCE, &outcome, error))
        return false;

    const char *clang = strstr(outcome.output, "family_clang");
    compiler->version = clang ? (unsigned)strtoul(clang + strlen("family_clang"), NULL, 10) : 0;
    if (strstr(outcome.output, format("family_%s", other).chars))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s is a %s, not a %s; use \"export %s\"",
                    compiler->program, other, family, other);
    return strstr(outcome.output, format("family_%s", family).chars) ||
           FAIL(error, PROBED_ERROR_SYSTEM, "%s is neither gcc nor clang", compiler->program);
}

/* One clang compiles for every architecture, and one GCC for only one. */
static bool choose_target(struct compiler *compiler, const char *family, probed_error *error)
{
    struct child_result outcome;

    if (!run_or_fail(compiler, "-dumpmachine", "", &outcome, error))
        return false;

    struct text arch = arch_name(child_last_line(&outcome)); /* a wrapper may print first */
    if (text_equal(arch.chars, compiler->arch.chars))
        return true;
    compiler->target = format("--target=%s", compiler->arch.chars);
    return text_equal(family, "clang") || FAIL(error, PROBED_ERROR_SYSTEM,
                                               "%s compiles for %s, but the profile is of %s; name "
                                               "a cross compiler with --compiler",
                                               compiler->program, arch.chars, compiler->arch.chars);
}

bool compiler_open(struct compiler *compiler, const char *program, const char *family,
                   const char *arch, probed_error *error)
{
    struct child_result outcome;

    *compiler = (struct compiler){.program = program, .arch = arch_name(arch)};
    if (!*compiler->arch.chars)
        return FAIL(error, PROBED_ERROR_DAMAGED, "the profile does not name its architecture");
    if (!check_family(compiler, family, error) || !choose_target(compiler, family, error) ||
        !run_or_fail(compiler, TRIAL_OPTIONS, TRIAL_SOURCE, &outcome, error))
        return false;
    text_copy(compiler->chatter, sizeof compiler->chatter, outcome.output);
    return true;
}

bool compiler_try(const struct compiler *compiler, const char *options, bool *accepted,
                  probed_error *error)
{
    struct child_result outcome;

    if (!run(compiler, format("%s %s", options, TRIAL_OPTIONS).chars, TRIAL_SOURCE, &outcome,
             error))
        return false;
    *accepted = outcome.succeeded && text_equal(outcome.output, compiler->chatter);
    return true;
}

bool compiler_check_flag(const struct compiler *compiler, const char *flag, probed_error *error)
{
    const char *words[] = {compiler->program, flag, "-O2", "-S", "-o/dev/null", "-xc", "-", NULL};
    struct child_result outcome = {0};
    char line[sizeof(struct text)];

    if (child_run(words, TRIAL_SOURCE, &outcome) && outcome.succeeded)
        return true;
    text_clean(line, sizeof line, outcome.output, strcspn(outcome.output, "\n"));
    return FAIL(error, PROBED_ERROR_SYSTEM, "%s fails with the plugin: %s", compiler->program,
                line);
}

bool compiler_emits(const struct compiler *compiler, const char *options, const char *source,
                    const char *mnemonic, bool *emits, probed_error *error)
{
    struct child_result outcome;

    if (!run(compiler, format("%s -S -o - -x c -", options).chars, source, &outcome, error))
        return false;
    *emits = !outcome.succeeded || strstr(outcome.output, mnemonic);
    return true;
}
