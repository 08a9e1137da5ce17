/* probectl: reads the command line, opens the source, and turns errors into exit statuses. */
#include <ctype.h>

#include "client/probectl/command.h"
#include "lib/base/text.h"

enum { EXIT_NO_DAEMON = 3 };

#define FLAG_BIT(flag) (UINT64_C(1) << (flag))
#define WAIT_FLAGS (FLAG_BIT(FLAG_WAIT) | FLAG_BIT(FLAG_SETTLED) | FLAG_BIT(FLAG_TIMEOUT))
#define COMMON_FLAGS (FLAG_BIT(FLAG_JSON) | WAIT_FLAGS | FLAG_BIT(FLAG_RUN_DIR))
#define FILE_FLAGS (COMMON_FLAGS | FLAG_BIT(FLAG_PROFILE))
#define WRITE_FLAGS (FILE_FLAGS & ~FLAG_BIT(FLAG_JSON))
#define EXPORT_FLAGS                                                           \
    (FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_COMPILER) | FLAG_BIT(FLAG_PLUGIN) | \
     FLAG_BIT(FLAG_LONG_LOOPS))
#define CODE_FLAGS (FLAG_BIT(FLAG_HEX) | FLAG_BIT(FLAG_FUNCTION) | FLAG_BIT(FLAG_KIND))
#define TIME_FLAGS (FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_TIMEOUT) | FLAG_BIT(FLAG_RUN_DIR))
#define WORK_FLAGS (FLAG_BIT(FLAG_DEVICE + 1) - FLAG_BIT(FLAG_FLOPS))
#define OPENS_SOURCE FLAG_BIT(FLAG_COUNT) /* no option: it does so itself, if it needs one */
#define COVERS_TABLE FLAG_BIT(FLAG_COUNT + 1)
#define NEEDS_TABLE FLAG_BIT(FLAG_COUNT + 2)

static const struct option_spec specs[FLAG_COUNT] = {
    [FLAG_JSON] = {"json", NULL, "print JSON"},
    [FLAG_CSV] = {"csv", NULL, "print CSV"},
    [FLAG_HEX] = {"hex", NULL, "read machine code as hex, one block a line"},
    [FLAG_FUNCTION] = {"function", "GLOB", "only the loops of these functions"},
    [FLAG_WAIT] = {"wait", NULL, "first wait until there is a profile and no run is under way"},
    [FLAG_SETTLED] = {"settled", NULL, "like --wait, and also until the stable figures are final"},
    [FLAG_TIMEOUT] = {"timeout", "S", "give up waiting after S seconds"},
    [FLAG_PROFILE] = {"profile", "FILE",
                      "read a saved profile or JSON export, not the daemon ($PROBED_PROFILE)"},
    [FLAG_RUN_DIR] = {"run-dir", "DIR", "where the daemon's socket is ($PROBED_RUN_DIR)"},
    [FLAG_KIND] = {"kind", "NAME", "the kind of core, as cpu:1 (cpu)"},
    [FLAG_LIMIT] = {"limit", "N", "how many runs (20)"},
    [FLAG_OUTPUT] = {"output", "FILE", "replace this file in one step, and print nothing"},
    [FLAG_COMPILER] = {"compiler", "PROGRAM", "gcc, clang: the one to write flags for"},
    [FLAG_PLUGIN] = {"plugin", NULL, "clang: load the pass that tunes each loop for this chip"},
    [FLAG_LONG_LOOPS] = {"long-loops", NULL, "gcc: add flags that pay only in long loops"},
    [FLAG_FLOPS] = {"flops", "N", "operations, as 2e9 or 2G"},
    [FLAG_BYTES] = {"bytes", "N", "bytes loaded and stored, as 64MiB"},
    [FLAG_WORKING_SET] = {"working-set", "N", "the distinct bytes among them (all)"},
    [FLAG_TYPE] = {"type", "TYPE",
                   "f32, f64, f16, bf16, i8, i32, or a matrix type such as f16_f32"},
    [FLAG_THREADS] = {"threads", "N", "how many share the work (1)"},
    [FLAG_HOST_TO_DEVICE] = {"host-to-device", "N", "bytes to copy to a GPU first (0)"},
    [FLAG_DEVICE_TO_HOST] = {"device-to-host", "N", "bytes to copy back from it (0)"},
    [FLAG_DEVICE] = {"device", "NAME", "where it runs, as cpu:1 or gpu (cpu)"},
    [FLAG_HELP] = {"help", NULL, "show this and exit"},
    [FLAG_VERSION] = {"version", NULL, "show the version and exit"},
};

/* clang-format off */
static const struct command {
    const char *name;
    const char *usage;
    size_t words_min, words_max;
    uint64_t flags;
    command_fn *run;
    const char *help, *example;
} commands[] = {
    {"status", "", 0, 0, FILE_FLAGS, command_status,
     "the chip and its main figures, on one screen", "--wait"},
    {"get", "KEY...", 1, SIZE_MAX, FILE_FLAGS, command_get,
     "figures by key or glob; one exact key prints the bare number", "cpu.l1d.latency"},
    {"fingerprint", "[KEY...]", 0, SIZE_MAX, FILE_FLAGS, command_fingerprint,
     "a cache key over all stable figures, or over these", "--settled 'cpu.*.latency'"},
    {"show", "[GROUP]", 0, 1, FILE_FLAGS, command_show,
     "all figures in tables: cpu, memory, matrix, gpu, advice", "memory"},
    {"instructions", "[PATTERN]", 0, SIZE_MAX, FILE_FLAGS | FLAG_BIT(FLAG_CSV) | FLAG_BIT(FLAG_KIND) | NEEDS_TABLE, command_instructions,
     "the costs of instruction forms, by name, mnemonic or glob", "'vfmadd*ps ymm*'"},
    {"predict", "[FILE]", 0, 1, FILE_FLAGS | CODE_FLAGS | NEEDS_TABLE, command_predict,
     "the cycles of some assembly, or of each loop in a binary", "--function 'blur*' image.o"},
    {"time", "[FILE]", 0, 1, TIME_FLAGS | CODE_FLAGS | OPENS_SOURCE, command_time,
     "the same, measured by running the code; needs no daemon", "loop.s"},
    {"explain", "-- COMMAND...", 1, SIZE_MAX, FILE_FLAGS | FLAG_BIT(FLAG_KIND) | NEEDS_TABLE, command_explain,
     "run a command, and say what limits each of its hot loops", "-- xz -k big.tar"},
    {"measure", "[GROUP...]", 0, SIZE_MAX, COMMON_FLAGS, command_measure,
     "measure now: cpu, memory, matrix, gpu, instructions", "cpu memory"},
    {"history", "[KEY]", 0, 1, COMMON_FLAGS | FLAG_BIT(FLAG_LIMIT), command_history,
     "past runs, or one figure over time", "--limit 5 cpu.clock.current"},
    {"watch", "", 0, 0, COMMON_FLAGS, command_watch,
     "a line for each new profile, until Ctrl-C", "--json"},
    {"roofline", "", 0, 0, FILE_FLAGS | WORK_FLAGS, command_roofline,
     "the time for some --flops and --bytes, and what bounds it", "--flops 2G --bytes 64MiB"},
    {"export", "FORMAT", 1, 1, WRITE_FLAGS | EXPORT_FLAGS | OPENS_SOURCE, command_export,
     "json, csv, env, c-header, gcc, clang, glibc or prometheus", "clang --plugin --compiler clang-22"},
    {"report", "[FILE]", 0, 1, WRITE_FLAGS | COVERS_TABLE, command_report,
     "one self-contained HTML page", "report.html"},
    {"save", "FILE", 1, 1, WRITE_FLAGS | COVERS_TABLE, command_save,
     "save the profile and the instruction table, to use with --profile", "--settled builder.profile"},
    {"verify", "FILE", 1, 1, FLAG_BIT(FLAG_JSON) | OPENS_SOURCE, command_verify,
     "check that a profile is undamaged and its figures are plausible", "builder.profile"},
    {"diff", "A [B]", 1, 2, FILE_FLAGS | OPENS_SOURCE | COVERS_TABLE, command_diff,
     "the figures in which two profiles differ; without B, A and this machine", "builder.profile"},
};
/* clang-format on */

static bool do_nothing(struct invocation *invocation, probed_error *error)
{
    (void)invocation;
    (void)error;
    return true;
}

/* For --wait or --settled alone. */
static const struct command only_wait = {"waiting", "", 0, 0, WRITE_FLAGS, do_nothing, "", ""};

static void print_help(FILE *out)
{
    fputs("Usage: probectl COMMAND [OPTION]...\nAsks probed about this machine.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, "  %s %-*s %s\n", commands[i].name, 22 - (int)strlen(commands[i].name),
                commands[i].usage, commands[i].help);
    fputs("\n\"probectl COMMAND --help\" shows a command's options, and --version the version.\n"
          "Exit status: 0 done, 1 failed, 2 wrong usage, 3 no daemon.\n",
          out);
}

static void print_command_help(const struct command *command)
{
    printf("Usage: probectl %s [OPTION]...%s%s\n%c%s.\n\nOptions:\n", command->name,
           *command->usage ? " " : "", command->usage, toupper(*command->help), command->help + 1);
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (command->flags & FLAG_BIT(flag))
            arguments_print_help(stdout, &specs[flag], 1);
    printf("\nExample:\n  probectl %s %s\n", command->name, command->example);
}

static const struct command *find_command(const char *name, probed_error *error)
{
    struct suggestion suggestion = {.typed = name};

    for (size_t i = 0; i < COUNT(commands); i++) {
        if (text_equal(name, commands[i].name))
            return &commands[i];
        suggestion_offer(&suggestion, commands[i].name);
    }
    if (suggestion.best)
        error_set(error, PROBED_ERROR_BAD_PARAMS, "no command \"%s\"; did you mean %s?", name,
                  suggestion.best);
    else
        error_set(error, PROBED_ERROR_BAD_PARAMS, "no command \"%s\"; --help lists them", name);
    return NULL;
}

static bool check_usage(const struct command *command, const struct invocation *invocation,
                        probed_error *error)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (invocation->flags[flag] && !(command->flags & FLAG_BIT(flag)))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "%s does not take --%s", command->name,
                        specs[flag].name);
    return (invocation->word_count >= command->words_min &&
            invocation->word_count <= command->words_max) ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS, "usage: probectl %s%s%s", command->name,
                *command->usage ? " " : "", command->usage);
}

static bool help(const struct arguments *arguments, probed_error *error)
{
    size_t at = arguments->word_count > 0 && text_equal(arguments->words[0], "help");
    const struct command *command =
        at < arguments->word_count ? find_command(arguments->words[at], error) : NULL;

    if (command)
        print_command_help(command);
    else if (at == arguments->word_count)
        print_help(stdout);
    return command || at == arguments->word_count;
}

static bool run(const struct arguments *arguments, int *exit_status, probed_error *error)
{
    bool named = arguments->word_count > 0;
    const struct command *command = named ? find_command(arguments->words[0], error) : &only_wait;
    struct invocation invocation = {.source.connection.fd = -1,
                                    .flags = arguments->values,
                                    .words = arguments->words + named,
                                    .word_count = arguments->word_count - named};

    if (!command || !check_usage(command, &invocation, error))
        return false;
    invocation.may_be_pinned = command->flags & FLAG_BIT(FLAG_PROFILE);
    invocation.table = command->flags & NEEDS_TABLE    ? TABLE_NEEDED
                       : command->flags & COVERS_TABLE ? TABLE_COVERED
                                                       : TABLE_UNUSED;

    bool ok = (command->flags & OPENS_SOURCE || command_open_source(&invocation, error)) &&
              command->run(&invocation, error);
    source_close(&invocation.source);
    *exit_status = invocation.exit_status;
    return ok;
}

static int report(const probed_error *error)
{
    fflush(stdout);
    fprintf(stderr, "probectl: %s%s\n", error->message,
            error->code == PROBED_ERROR_NOT_READY ? "; --wait waits for it" : "");
    if (error->code == PROBED_ERROR_BAD_PARAMS)
        return EXIT_USAGE;
    return error->code == PROBED_ERROR_NO_DAEMON ? EXIT_NO_DAEMON : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct arguments arguments;
    probed_error error;
    int exit_status = EXIT_SUCCESS;

    if (!arguments_parse(argc, argv, specs, COUNT(specs), &arguments, &error))
        return report(&error);
    if (arguments.values[FLAG_HELP] ||
        (arguments.word_count > 0 && text_equal(arguments.words[0], "help"))) {
        if (!help(&arguments, &error))
            return report(&error);
    } else if (arguments.values[FLAG_VERSION]) {
        puts("probectl " PROBED_VERSION);
    } else if (arguments.word_count == 0 && !arguments.values[FLAG_WAIT] &&
               !arguments.values[FLAG_SETTLED]) {
        print_help(stderr);
        return EXIT_USAGE;
    } else if (!run(&arguments, &exit_status, &error)) {
        int failure = report(&error);

        return exit_status ? exit_status : failure;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        error_set_errno(&error, "cannot write the output");
        return report(&error);
    }
    return exit_status;
}
