#include "client/probectl/code/assembler.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/probectl/format.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "proto/paths.h"

/* A macro can make any amount of work. */
enum { TOOL_CPU_S = 2, EXIT_NOT_FOUND = 127 };
#define TOOL_FILE_BYTES (4 * MIB)
#define TOOL_MEMORY_BYTES (1024 * MIB)

/* Within 32 bits, where `time` can map pages. */
#define ABSOLUTE_BASE "0x20000000"

enum { SOURCE, OBJECT, OUTPUT, PATH_COUNT };

struct workspace {
    const char *arch;
    char directory[PATH_SIZE];
    char paths[PATH_COUNT][PATH_SIZE];
};

static void limit(int resource, rlim_t most)
{
    setrlimit(resource, &(struct rlimit){most, most});
}

static void become(const struct workspace *workspace, const char *const *words)
{
    int output = open(workspace->paths[OUTPUT], O_WRONLY | O_CREAT | O_TRUNC, 0600);

    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    setenv("LC_ALL", "C", 1);
    limit(RLIMIT_CPU, TOOL_CPU_S);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_FSIZE, TOOL_FILE_BYTES);
    limit(RLIMIT_AS, TOOL_MEMORY_BYTES);
    execvp(words[0], (char *const *)words);
    _exit(EXIT_NOT_FOUND);
}

/* The first error, as "line 3: no such instruction". */
static bool fail_with_message(const struct workspace *workspace, const char *program,
                              probed_error *error)
{
    char output[4 * KIB] = "";
    char shown[sizeof error->message];

    file_read_text(output, sizeof output, "%s", workspace->paths[OUTPUT]);

    const char *message = strstr(output, "rror: ");
    const char *line = message;
    if (!message)
        return FAIL(error, PROBED_ERROR_LIMIT, "%s ran out of time or room on it", program);
    while (line > output && line[-1] != '\n')
        line--;
    message += strlen("rror: ");
    text_clean(shown, sizeof shown, message, strcspn(message, "\n"));
    return text_starts(line, LISTING_NAME ":")
               ? FAIL(error, PROBED_ERROR_BAD_PARAMS, "line %lu: %s",
                      strtoul(line + sizeof LISTING_NAME, NULL, 10), shown)
               : FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s: %s", program, shown);
}

/* The first word is the tool's plain name, and is replaced. */
static bool run_tool(const struct workspace *workspace, const char **words, probed_error *error)
{
    struct text program = text_equal(workspace->arch, PROBED_ARCH)
                              ? format("%s", words[0])
                              : format("%s-linux-gnu-%s", workspace->arch, words[0]);
    int status = 0;

    words[0] = program.chars;
    pid_t child = fork();
    if (child == 0)
        become(workspace, words);
    words[0] = NULL;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return FAIL_ERRNO(error, "cannot run %s", program.chars);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND)
        return FAIL(error, PROBED_ERROR_UNAVAILABLE,
                    "cannot run %s; install binutils, or give machine code with --hex",
                    program.chars);
    return status == 0 || fail_with_message(workspace, program.chars, error);
}

static bool take_code(const struct workspace *workspace, uint8_t *bytes, size_t *size,
                      probed_error *error)
{
    struct file_content object;
    uint32_t length = 0;

    if (!file_read(workspace->paths[OBJECT], TOOL_FILE_BYTES, &object, error))
        return false;

    size_t head = strlen(LISTING_MARKER) + sizeof length;
    const uint8_t *marker =
        memmem(object.data, object.size, LISTING_MARKER, strlen(LISTING_MARKER));
    size_t left = marker ? object.size - (size_t)(marker - (uint8_t *)object.data) : 0;
    if (left >= head)
        memcpy(&length, marker + strlen(LISTING_MARKER), sizeof length);

    bool ok = (left >= head + length || FAIL(error, PROBED_ERROR_DAMAGED,
                                             "the assembler's output does not hold the code")) &&
              (length <= BLOCK_BYTES_MAX ||
               FAIL(error, PROBED_ERROR_LIMIT, "a block has at most %d bytes", BLOCK_BYTES_MAX));
    if (ok)
        memcpy(bytes, marker + head, *size = length);
    free(object.data);
    return ok;
}

static bool assemble(const struct workspace *workspace, uint8_t *bytes, size_t *size,
                     probed_error *error)
{
    /* By default an AArch64 assembler refuses most extensions. */
    const char *words[] = {
        "as",
        "-o",
        workspace->paths[OBJECT],
        workspace->paths[SOURCE],
        text_equal(workspace->arch, "aarch64") ? "-march=armv8.6-a+sve+crypto+sha3+fp16" : NULL,
        NULL};

    return run_tool(workspace, words, error) && take_code(workspace, bytes, size, error);
}

static bool write_source(const struct workspace *workspace, struct assembly_text source,
                         struct dialect dialect, probed_error *error)
{
    FILE *out = fopen(workspace->paths[SOURCE], "w");

    if (out)
        listing_write(out, source, dialect);
    return (out && fclose(out) == 0) ||
           FAIL_ERRNO(error, "cannot write %s", workspace->paths[SOURCE]);
}

/* From objdump's list of relocations. A thread-local symbol cannot be defined here. */
static size_t define_kind(const struct workspace *workspace, FILE *list, FILE *out, bool absolute)
{
    /* Far enough apart for any field, and on AArch64 within the reach of every branch. */
    size_t spacing = text_equal(workspace->arch, "x86_64") ? 64 * KIB + 64 : 64;
    char line[KIB];
    char type[64];
    char name[512];
    size_t count = 0;

    rewind(list);
    while (fgets(line, sizeof line, list)) {
        if (sscanf(line, "%*x %63s %511[^-+ \n]", type, name) != 2 || !strchr(type, '_') ||
            strstr(type, "TPOFF") || strstr(type, "TLS") || text_starts(name, "_GLOBAL_OFFSET") ||
            absolute != (text_starts(type, "R_X86_64_32") || text_equal(type, "R_X86_64_64")))
            continue;
        count++;
        fprintf(out, ".ifndef %s\n.set %s, %s + %zu\n.endif\n", name, name,
                absolute ? ABSOLUTE_BASE : "probed_end", count * spacing);
    }
    return count;
}

/*
 * Left undefined, every symbol would assemble as address 0 or as the next instruction. Each gets a
 * place of its own. Returns whether there were any.
 */
static bool define_symbols(const struct workspace *workspace)
{
    const char *words[] = {"objdump", "-r", workspace->paths[OBJECT], NULL};
    FILE *list = run_tool(workspace, words, NULL) ? fopen(workspace->paths[OUTPUT], "r") : NULL;
    FILE *out = list ? fopen(workspace->paths[SOURCE], "a") : NULL;
    size_t count = 0;

    if (out) {
        count += define_kind(workspace, list, out, true);
        count += define_kind(workspace, list, out, false);
    }
    if (list)
        fclose(list);
    return out && fclose(out) == 0 && count > 0;
}

static bool try_dialect(const struct workspace *workspace, struct assembly_text source,
                        bool semicolon_comments, uint8_t *bytes, size_t *size, probed_error *error)
{
    struct dialect dialect = {text_equal(workspace->arch, "x86_64"), semicolon_comments};

    if (!write_source(workspace, source, dialect, error) ||
        !assemble(workspace, bytes, size, error))
        return false;

    /* If a symbol cannot be defined, the first code stands. */
    if (define_symbols(workspace))
        assemble(workspace, bytes, size, NULL);
    return true;
}

bool assembler_run(const char *arch, struct assembly_text source, uint8_t bytes[BLOCK_BYTES_MAX],
                   size_t *size, probed_error *error)
{
    static const char *const names[] = {"block.s", "block.o", "output"};
    const char *parent = paths_environment("TMPDIR");
    struct workspace workspace = {.arch = arch};
    probed_error failure;

    text_format(workspace.directory, PATH_SIZE, "%s/probectl.XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(workspace.directory))
        return FAIL_ERRNO(error, "cannot create %s", workspace.directory);
    for (size_t i = 0; i < COUNT(names); i++)
        text_format(workspace.paths[i], PATH_SIZE, "%s/%s", workspace.directory, names[i]);

    bool ok = try_dialect(&workspace, source, false, bytes, size, &failure) ||
              (failure.code == PROBED_ERROR_BAD_PARAMS && memchr(source.text, ';', source.size) &&
               try_dialect(&workspace, source, true, bytes, size, NULL));
    for (size_t i = 0; i < COUNT(names); i++)
        unlink(workspace.paths[i]);
    rmdir(workspace.directory);
    if (!ok)
        *error = failure;
    return ok;
}
