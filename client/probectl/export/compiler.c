#include "client/probectl/export/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares it nowhere */

enum { WORDS_MAX = 32 };

static const char FAMILY_SOURCE[] = "#if defined __clang__\nfamily_clang\n"
                                    "#elif defined __GNUC__\nfamily_gcc\n#endif\n";

/* Some options are checked only once there is a function to generate. */
static const char TRIAL_SOURCE[] = "int f(int x);\nint f(int x) { return x + 1; }\n";
static const char TRIAL_OPTIONS[] = "-O2 -S -o /dev/null -x c -";

struct outcome {
    bool succeeded;
    char output[COMPILER_OUTPUT_SIZE]; /* the start of both streams */
};

static bool open_pipe(int ends[2])
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool spawn(const char *program, struct text options, int input, int output, pid_t *pid)
{
    char *words[WORDS_MAX] = {(char *)program};
    char *rest = NULL;
    posix_spawn_file_actions_t actions;

    for (size_t i = 1; i + 1 < WORDS_MAX; i++) {
        words[i] = strtok_r(i == 1 ? options.chars : NULL, " ", &rest);
        if (!words[i])
            break;
    }

    int code = posix_spawn_file_actions_init(&actions);
    if (code == 0) {
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && code == 0; fd++)
            code =
                posix_spawn_file_actions_adddup2(&actions, fd == STDIN_FILENO ? input : output, fd);
        if (code == 0)
            code = posix_spawnp(pid, program, &actions, NULL, words, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    errno = code;
    return code == 0;
}

static void read_start(int fd, char *text, size_t size)
{
    size_t done = 0;

    for (ssize_t got = 1; got > 0 && done + 1 < size; done += got > 0 ? (size_t)got : 0)
        got = read(fd, text + done, size - 1 - done);
    text[done] = '\0';
}

/* The source is far smaller than a pipe, so it can be written before there is a reader. */
static bool run(const struct compiler *compiler, const char *options, const char *source,
                struct outcome *outcome, probed_error *error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    int status = 0;
    pid_t pid = 0;
    bool ok = (open_pipe(input) && open_pipe(output) &&
               file_write_all(input[1], source, strlen(source)) &&
               spawn(compiler->program, format("%s %s", compiler->target.chars, options), input[0],
                     output[1], &pid)) ||
              FAIL_ERRNO(error, "cannot run the compiler \"%s\" (--compiler names another)",
                         compiler->program);

    close_end(&input[0]);
    close_end(&input[1]);
    close_end(&output[1]);
    if (ok)
        read_start(output[0], outcome->output, sizeof outcome->output);
    close_end(&output[0]);
    ok = ok && (waitpid(pid, &status, 0) == pid ||
                FAIL_ERRNO(error, "cannot wait for %s", compiler->program));
    outcome->succeeded = ok && WIFEXITED(status) && WEXITSTATUS(status) == 0;
    return ok;
}

static bool run_or_fail(const struct compiler *compiler, const char *options, const char *source,
                        struct outcome *outcome, probed_error *error)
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

static bool check_family(const struct compiler *compiler, const char *family, probed_error *error)
{
    const char *other = text_equal(family, "gcc") ? "clang" : "gcc";
    struct outcome outcome;

    if (!run_or_fail(compiler, "-E -P -x c -", FAMILY_SOURCE, &outcome, error))
        return false;
    if (strstr(outcome.output, format("family_%s", other).chars))
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s is a %s, not a %s; use \"export %s\"",
                    compiler->program, other, family, other);
    return strstr(outcome.output, format("family_%s", family).chars) ||
           FAIL(error, PROBED_ERROR_SYSTEM, "%s is neither gcc nor clang", compiler->program);
}

/* The last line, since a wrapper may print first. */
static const char *last_line(char *text)
{
    const char *trimmed = text_trim(text);
    const char *line_end = strrchr(trimmed, '\n');

    return line_end ? line_end + 1 : trimmed;
}

/* One clang compiles for every architecture, and one GCC for only one. */
static bool choose_target(struct compiler *compiler, const char *family, probed_error *error)
{
    struct outcome outcome;

    if (!run_or_fail(compiler, "-dumpmachine", "", &outcome, error))
        return false;

    struct text arch = arch_name(last_line(outcome.output));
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
    struct outcome outcome;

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
    struct outcome outcome;

    if (!run(compiler, format("%s %s", options, TRIAL_OPTIONS).chars, TRIAL_SOURCE, &outcome,
             error))
        return false;
    *accepted = outcome.succeeded && text_equal(outcome.output, compiler->chatter);
    return true;
}
