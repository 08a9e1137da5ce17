/* A file handed to probectl: the import, its checks, and all that is then written from it. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/probectl/command.h"
#include "client/probectl/load.h"
#include "lib/base/text.h"
#include "lib/profile/metric.h"
#include "lib/profile/plausibility.h"
#include "proto/codec.h"
#include "tests/fuzz/fuzz.h"

enum { TAG_DEPTH_MAX = 16 };

static void check_json(const struct profile *profile, char *text)
{
    struct document document = {0};
    struct draft draft = {0};

    REQUIRE(document_parse(&document, text, strlen(text), NULL));
    REQUIRE(codec_read_draft(&document.message.root, &draft, NULL));
    REQUIRE(draft.figures.count == profile_count(profile));
    draft_free(&draft);
    document_free(&document);
}

static void check_csv(const struct profile *profile, char *text)
{
    size_t commas = 0, lines = 0;
    bool quoted = false;

    for (; *text; text++) {
        quoted ^= *text == '"';
        commas += !quoted && *text == ',';
        lines += !quoted && *text == '\n';
        REQUIRE(quoted || *text != ',' || text[1] != '=');
    }
    REQUIRE(!quoted && lines == profile_count(profile) + 1 && commas == 8 * lines);
}

/* Outside its quotes, a line has nothing that a shell would act on. */
static void check_env(const struct profile *profile, char *text)
{
    bool quoted = false;

    (void)profile;
    for (; *text; text++) {
        if (!quoted && text_starts(text, "\\'"))
            text++;
        else if (*text == '\'')
            quoted = !quoted;
        else
            REQUIRE(quoted ? *text != '\n' : !strchr("$`\"\\;&|<>()*?~#", *text));
    }
}

/* Elements close in order, and no coordinate is out of all range. */
__attribute__((no_sanitize("coverage"))) static void check_html(const struct profile *profile,
                                                                char *text)
{
    const char *open[TAG_DEPTH_MAX];
    size_t depth = 0;

    (void)profile;
    text = strstr(text, "<body>");
    REQUIRE(text);
    for (char *end; (text = strchr(text, '<')) && !text_starts(text, "</html>"); text = end + 1) {
        end = strchr(text, '>');
        REQUIRE(end);
        *end = '\0';
        REQUIRE(!strchr(text + 1, '<'));
        if (text_starts(text, "<line") || text_starts(text, "<poly") ||
            text_starts(text, "<rect") || text_starts(text, "<circle") ||
            text_starts(text, "<text"))
            REQUIRE(!strstr(text, "nan") && !strstr(text, "inf"));
        if (text[1] == '/')
            REQUIRE(depth > 0 && text_starts(open[--depth], text + 2));
        else if (end[-1] != '/' && !text_equal(text, "<br") && !text_equal(text, "<wbr"))
            REQUIRE(depth < TAG_DEPTH_MAX && (open[depth++] = text + 1));
    }
    REQUIRE(text && depth == 0);
}

/* The gcc and clang exports are left out, since they run a compiler. */
static const struct output {
    command_fn *command;
    char *word;
    void (*check)(const struct profile *profile, char *text);
} outputs[] = {
    {command_export, "json", check_json}, {command_export, "csv", check_csv},
    {command_export, "env", check_env},   {command_export, "c-header", NULL},
    {command_export, "glibc", NULL},      {command_export, "prometheus", NULL},
    {command_show, NULL, NULL},           {command_status, NULL, NULL},
    {command_report, "-", check_html},
};

/* The commands take a path, so the profile goes into a file that is only in memory. */
static int file_fd;
static char file_path[32];

static void run(const struct output *output, const struct profile *profile)
{
    const char *flags[FLAG_COUNT] = {[FLAG_PROFILE] = file_path};
    char *word = output->word;
    struct invocation invocation = {
        .source.connection.fd = -1, .flags = flags, .words = &word, .word_count = word != NULL};
    FILE *real_out = stdout, *real_err = stderr;
    probed_error error = {0};
    char *text;
    size_t size;

    /* glibc lets the standard streams be assigned. */
    stdout = stderr = open_memstream(&text, &size);
    bool ok = (output->command == command_export || command_open_source(&invocation, &error)) &&
              output->command(&invocation, &error);
    fclose(stdout);
    stdout = real_out;
    stderr = real_err;
    source_close(&invocation.source);

    REQUIRE(fuzz_is_printable(text, size, "\r\n"));
    if (!ok) {
        require_clear_error(&error);
        REQUIRE(strstr(error.message, "would both be named"));
    } else if (output->check) {
        output->check(profile, text);
    }
    free(text);
}

/* Whoever edits a file can also compute its integrity key, so the table gets a right one. */
static void use(const struct draft *draft, size_t choice)
{
    probed_error error;
    struct profile *profile = profile_build(draft, 1, true, NULL);

    REQUIRE(profile);
    size_t size = profile_size(profile);
    if (profile_from_bytes(profile, size, &error)) {
        REQUIRE(ftruncate(file_fd, (off_t)size) == 0);
        REQUIRE(pwrite(file_fd, profile, size, 0) == (ssize_t)size);
        run(&outputs[choice % COUNT(outputs)], profile);
    } else {
        require_clear_error(&error);
    }
    free(profile);
}

static void audit(struct draft *draft)
{
    struct draft broken = {0};

    plausibility_filter(draft, NULL, &broken);
    FIGURES_EACH(figure, draft) {
        const struct metric *metric = metric_find(figure->key);

        REQUIRE(metric && text_equal(figure->unit, metric->unit));
        REQUIRE(figure->value >= metric->low && figure->value <= metric->high);
        REQUIRE(figure->error >= 0 && isfinite(figure->error));
    }
    GAPS_EACH(gap, &broken)
        REQUIRE(*gap->message && draft_figure(&broken, gap->key));
    draft_free(&broken);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    file_fd = memfd_create("profile", 0);
    REQUIRE(file_fd >= 0);
    text_format(file_path, sizeof file_path, "/proc/self/fd/%d", file_fd);
    return 0;
}

/* Each input gets one of the outputs, as all would take ten times as long. Its size chooses. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *bytes = fuzz_copy(data, size);
    struct document document = {0};
    struct draft draft = {0};
    struct profile *intact = NULL;
    probed_error error = {0};

    if (document_parse(&document, bytes, size, &error)) {
        intact = codec_read_profile(&document.message.root, &error);
        if (codec_read_draft(&document.message.root, &draft, NULL)) {
            use(&draft, size);
            audit(&draft);
        }
    }
    if (intact)
        REQUIRE(profile_from_bytes(intact, profile_size(intact), NULL));
    else
        require_clear_error(&error);
    free(intact);
    draft_free(&draft);
    document_free(&document);
    free(bytes);
    return 0;
}
