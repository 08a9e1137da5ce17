/* Compiles a kernel as C++, against the metal_stdlib beside this file, and runs its threads. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/hash.h"
#include "tests/gpu/metal/fake.h"

#define STATEMENTS_PER_S 1e9
#define LAUNCH_S 1e-6

/* Keeps the grids small for kernels that stream, since some run in full. */
enum { BULK_SLOWDOWN = 64 };

enum { PATH_SIZE = 4096 };

struct shader {
    void (*run)(void *const *slots, uint32_t thread, uint32_t group_size, bool only_to_barrier);
    unsigned loop_statements;
    bool is_victim, has_barrier, writes_output;
};

/* The kernel's parameters get their values by their attributes, as Metal's do. */
static void write_program(const char *path, const char *source)
{
    static const char declaration[] = "\n    GROUP ";
    const char *shared = strstr(source, declaration);
    FILE *file = fopen(path, "w");
    const char *separator = "";

    require(file, "cannot write to METAL_CACHE");
    /* One macro cannot both qualify a pointer and make an array outlast its thread. */
    if (shared)
        fprintf(file, "%.*s\n    static%s", (int)(shared - source), source, shared + 1);
    else
        fputs(source, file);
    fputs("\nvoid fake::call(const attributes &get) { probe(", file);
    for (const char *at = source; (at = strstr(at, "[[")); at += 2, separator = ", ")
        fprintf(file, "%sget.%.*s", separator, (int)strcspn(at + 2, "]"), at + 2);
    fputs("); }\n", file);
    fclose(file);
}

static bool run_clang(char *source, char *library, const char *log, bool has_bfloat, bool optimises)
{
    /* clang-format off */
    char *words[] = {
        "clang", "-xc++", "-std=c++14", "-nostdinc", "-nostdlib", "-shared", "-fPIC",
        "-fno-exceptions", "-Wall", "-Werror", "-Wno-unknown-attributes", "-Wno-unused",
        optimises ? "-O1" : "-O0",
        has_bfloat ? "-D__METAL_VERSION__=310" : "-D__METAL_VERSION__=230",
        "-I", STDLIB_DIR, "-o", library, source, NULL};
    /* clang-format on */
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int status = 1;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    require(posix_spawnp(&pid, words[0], &actions, NULL, words, environ) == 0, "cannot run clang");
    posix_spawn_file_actions_destroy(&actions);
    waitpid(pid, &status, 0);
    return status == 0;
}

static const char *read_log(const char *path)
{
    static char log[4096];
    FILE *file = fopen(path, "r");

    require(file, "clang left no log");
    log[fread(log, 1, sizeof log - 1, file)] = '\0';
    fclose(file);
    return log;
}

static struct shader describe(const char *source)
{
    const char *victim = getenv("METAL_VICTIM");
    const char *loop = strstr(source, "do {");
    const char *end = loop ? strstr(loop, "} while") : NULL;
    struct shader shader = {.is_victim = victim && strstr(source, victim),
                            .has_barrier = strstr(source, "BARRIER();") &&
                                           strstr(source, "threadgroup_barrier("),
                            .writes_output = end && strstr(end, "output")};

    for (const char *at = loop; at < end; at++)
        shader.loop_statements += *at == ';';
    if (strstr(source, "*)bulk)"))
        shader.loop_statements *= BULK_SLOWDOWN;
    return shader;
}

const struct shader *shader_compile(const char *source, bool has_bfloat, const char **log)
{
    struct shader shader = describe(source);
    bool breaks = shader_has_fault(&shader, "compile");
    uint64_t hash = fnv_text(fnv_u64(FNV_START, 2 * breaks + has_bfloat), source);
    char paths[3][PATH_SIZE];
    static const char *const suffixes[] = {"metal", "so", "log"};

    for (size_t i = 0; i < COUNT(paths); i++)
        snprintf(paths[i], PATH_SIZE, "%s/%" PRIx64 ".%s", getenv("METAL_CACHE"), hash,
                 suffixes[i]);
    if (access(paths[1], F_OK) != 0) {
        write_program(paths[0], breaks ? "\n#error no such luck\n" : source);
        /* Kernels that write the bulk memory run in full, so their speed matters. */
        if (!run_clang(paths[0], paths[1], paths[2], has_bfloat, !shader.writes_output)) {
            *log = read_log(paths[2]);
            return NULL;
        }
    }

    void *library = dlopen(paths[1], RTLD_NOW | RTLD_LOCAL);
    struct shader *kept = malloc(sizeof *kept);
    require(library && kept, "cannot load a compiled kernel");
    shader.run = (__typeof__(shader.run))dlsym(library, "run_thread");
    *kept = shader;
    return kept;
}

bool shader_has_fault(const struct shader *shader, const char *word)
{
    return shader->is_victim && has_fault(word);
}

double dispatch_seconds(const struct dispatch *dispatch)
{
    double threads = (double)dispatch->groups * dispatch->group_size;
    uint32_t trips = shader_has_fault(dispatch->shader, "folded") ? 1 : dispatch->inline_words[0];

    return LAUNCH_S + threads * trips * dispatch->shader->loop_statements / STATEMENTS_PER_S;
}

static void run_threads(const struct dispatch *dispatch, uint32_t begin, uint32_t end)
{
    const struct shader *shader = dispatch->shader;
    uint32_t size = dispatch->group_size;

    for (uint32_t thread = begin; thread < end; thread++) {
        if (shader->has_barrier && (thread == begin || thread % size == 0))
            for (uint32_t peer = 0; peer < size; peer++)
                shader->run(dispatch->slots, thread - thread % size + peer, size, true);
        shader->run(dispatch->slots, thread, size, false);
    }
}

void dispatch_catch_up(struct dispatch *dispatch, char *memory, size_t offset, size_t bytes)
{
    const struct shader *shader = dispatch->shader;
    uint32_t threads = dispatch->groups * dispatch->group_size;

    if (shader->writes_output != (memory == dispatch->slots[SLOT_OUTPUT]))
        return;
    if (shader->writes_output) {
        run_threads(dispatch, offset / 4, size_min((offset + bytes) / 4, threads));
    } else {
        /* Nothing tells which thread writes where. */
        run_threads(dispatch, 0, threads);
        dispatch->groups = 0;
    }
    if (shader_has_fault(shader, "wrong"))
        memory[offset] ^= 1;
}
