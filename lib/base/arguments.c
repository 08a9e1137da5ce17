#include "lib/base/arguments.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#include "lib/base/text.h"

/* getopt_long's result for row 0, clear of the characters that it returns itself. */
enum { FIRST_ROW = 256 };

static bool refuse_unknown(const char *argument, const struct option_spec *specs, size_t count,
                           probed_error *error)
{
    char name[64];
    struct suggestion suggestion = {.typed = name};

    text_copy(name, sizeof name, argument + strspn(argument, "-"));
    name[strcspn(name, "=")] = '\0';
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&suggestion, specs[i].name);
    if (suggestion.best)
        return FAIL(error, PROBED_ERROR_BAD_PARAMS, "unknown option %s; did you mean --%s?",
                    argument, suggestion.best);
    return FAIL(error, PROBED_ERROR_BAD_PARAMS, "unknown option %s; --help lists them", argument);
}

/* An abbreviation that works today would break when a later release adds an option. */
static bool is_spelled_out(const char *argument, const char *name)
{
    return strcspn(argument + 2, "=") == strlen(name);
}

bool arguments_parse(int argc, char **argv, const struct option_spec *specs, size_t count,
                     struct arguments *arguments, probed_error *error)
{
    struct option options[OPTIONS_MAX + 1] = {0};

    assert(count <= OPTIONS_MAX);
    for (size_t i = 0; i < count; i++)
        options[i] = (struct option){.name = specs[i].name,
                                     .has_arg = specs[i].argument ? required_argument : no_argument,
                                     .val = FIRST_ROW + (int)i};

    /* With "-", words come back in order, as 1. They are gathered over the arguments now read. */
    *arguments = (struct arguments){.words = argv + 1};
    while (optind < argc) {
        char *argument = argv[optind];

        if (text_equal(argument, "-h"))
            argument = argv[optind] = (char *)"--help";
        int found = getopt_long(argc, argv, "-:", options, NULL);
        if (found == -1)
            break;
        if (found == 1) {
            arguments->words[arguments->word_count++] = argument;
            continue;
        }

        int row = (found >= FIRST_ROW ? found : optopt) - FIRST_ROW;
        if (row < 0 || !is_spelled_out(argument, specs[row].name))
            return refuse_unknown(argument, specs, count, error);
        if (found == '?')
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "--%s takes no value", specs[row].name);
        if (found == ':' || (specs[row].argument && !*optarg))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "--%s needs a value: --%s %s",
                        specs[row].name, specs[row].name, specs[row].argument);
        arguments->values[row] = specs[row].argument ? optarg : "";
    }
    while (optind < argc)
        arguments->words[arguments->word_count++] = argv[optind++];
    return true;
}

bool arguments_number(const char *name, const char *text, double low, double high, double *number,
                      probed_error *error)
{
    if (!text || (text_to_number(text, number) && *number >= low && *number <= high))
        return true;
    return FAIL(error, PROBED_ERROR_BAD_PARAMS, "--%s takes a number from %g to %g, not \"%s\"",
                name, low, high, text);
}

void arguments_print_help(FILE *out, const struct option_spec *specs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char usage[64];

        text_format(usage, sizeof usage, "--%s %s", specs[i].name,
                    specs[i].argument ? specs[i].argument : "");
        fprintf(out, "  %-22s %s\n", usage, specs[i].help);
    }
}
