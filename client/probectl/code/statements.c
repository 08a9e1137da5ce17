#include "client/probectl/code/statements.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "client/probectl/code/registers.h"
#include "lib/base/text.h"

#define BLANKS " \t\f\v"

static const struct {
    const char *word;
    enum statement_kind kind;
} markers[] = {{"LLVM-MCA-BEGIN", STATEMENT_BEGIN},
               {"LLVM-MCA-END", STATEMENT_END},
               {"OSACA-BEGIN", STATEMENT_BEGIN},
               {"OSACA-END", STATEMENT_END}};

static const char AMBIGUOUS[] = "a ';' may start a comment or another instruction here; start a "
                                "comment with '#', or give the instruction a line of its own";
static const char PREPROCESSOR[] =
    "this needs the C preprocessor; assemble it with your compiler, and pass the object file";

struct splitter {
    struct statements *out;
    const char *whole; /* the text, unchanged */
    const char *at;
    char *start, *end; /* of the statement that is being copied */
    unsigned line;
    bool is_x86, semicolon_comments, after_semicolon;
    bool saw_comment, saw_separator; /* of which only a ';' could be the start */
    bool saw_semicolon;
};

size_t symbol_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.$@?", text[length])))
        length++;
    return length;
}

bool statement_is(const char *text, const char *word)
{
    size_t length = strcspn(word, "*");

    return strncasecmp(text, word, length) == 0 && (word[length] || !symbol_length(text + length));
}

bool statement_is_any(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (statement_is(text, words[i]))
            return true;
    return false;
}

const char *statement_operands(const char *text)
{
    text += symbol_length(text);
    return text + strspn(text, BLANKS);
}

bool statement_is_branch(const char *text)
{
    static const char *const words[] = {"call", "callq", "b",    "b.*", "bl",  "beq",
                                        "bne",  "cbz",   "cbnz", "tbz", "tbnz"};

    return (statement_is(text, "j*") && symbol_length(text) <= strlen("jrcxz")) ||
           statement_is_any(text, words, COUNT(words));
}

static void add(struct splitter *splitter, enum statement_kind kind, const char *text)
{
    struct statement statement = {text, splitter->line, kind, splitter->after_semicolon};

    write_raw(&splitter->out->list, &statement, sizeof statement);
}

/* Ends the text that is being copied. */
static char *take(struct splitter *splitter)
{
    char *text = splitter->start;

    *splitter->end++ = '\0';
    splitter->start = splitter->end;
    return text_trim(text);
}

static void add_copy(struct splitter *splitter, enum statement_kind kind, const char *text,
                     size_t length)
{
    memcpy(splitter->end, text, length);
    splitter->end += length;
    add(splitter, kind, take(splitter));
}

static void add_statement(struct splitter *splitter, char *text)
{
    char *second = text + (statement_operands(text) - text);

    if (!*text || (*text != '.' && statement_is(second, "endp")))
        return;
    if (*text != '.' && statement_is(second, "proc")) {
        text[symbol_length(text)] = '\0';
        add(splitter, STATEMENT_FUNCTION, text);
    } else {
        add(splitter, *text == '.' || *second == '=' ? STATEMENT_DIRECTIVE : STATEMENT_INSTRUCTION,
            text);
    }
}

static void end_statement(struct splitter *splitter)
{
    char *text = take(splitter);

    for (;;) {
        bool is_quoted = *text == '"' && strchr(text + 1, '"');
        size_t length =
            is_quoted ? (size_t)(strchr(text + 1, '"') + 1 - text) : symbol_length(text);
        char *colon = text + length + strspn(text + length, BLANKS);

        if (length == 0 || *colon != ':')
            break;
        text[length - is_quoted] = '\0';
        add(splitter, is_quoted ? STATEMENT_FUNCTION : STATEMENT_LABEL, text + is_quoted);
        text = text_trim(colon + 1);
    }
    add_statement(splitter, text);
}

/* The index of the marker that a comment's text starts with, or -1. */
static int find_marker(const char **text)
{
    *text += strspn(*text, BLANKS "#;/*");
    for (size_t i = 0; i < COUNT(markers); i++)
        if (text_starts(*text, markers[i].word))
            return (int)i;
    return -1;
}

static void add_marker(struct splitter *splitter, const char *comment, const char *end)
{
    int marker = find_marker(&comment);

    if (marker < 0 || comment >= end)
        return;
    end_statement(splitter);
    comment += strlen(markers[marker].word);
    add_copy(splitter, markers[marker].kind, comment,
             size_min(strcspn(comment, "\n"), (size_t)(end - comment)));
}

static void skip_line_comment(struct splitter *splitter)
{
    static const char *const conditions[] = {"#if", "#ifdef", "#ifndef", "#define"};
    const char *comment = splitter->at;

    splitter->at += strcspn(comment, "\n");
    if ((comment == splitter->whole || comment[-1] == '\n') &&
        statement_is_any(comment, conditions, COUNT(conditions)))
        add(splitter, STATEMENT_REFUSED, PREPROCESSOR);
    add_marker(splitter, comment, splitter->at);
}

static void skip_block_comment(struct splitter *splitter)
{
    const char *end = strstr(splitter->at + 2, "*/");

    if (!end)
        add(splitter, STATEMENT_REFUSED, "a comment that starts with /* has no end");
    end = end ? end : strchr(splitter->at, '\0');
    add_marker(splitter, splitter->at, end);
    for (; splitter->at < end; splitter->at++) {
        if (*splitter->at == '\n') {
            end_statement(splitter);
            splitter->line++;
        }
    }
    splitter->at += *end ? 2 : 0;
    *splitter->end++ = ' ';
}

/* `loop` reaches only a few lines back. */
static bool defines_label(const char *whole, const char *name)
{
    size_t reach = size_min((size_t)(name - whole), 8 * KIB);
    char label[64];

    return isdigit((unsigned char)*name) ||
           (text_format(label, sizeof label, "%.*s:", (int)symbol_length(name), name) &&
            memmem(name - reach, reach, label, strlen(label)));
}

static bool ends_statement(const char *text)
{
    return strchr("\n;#/", *text); /* which finds the text's end too */
}

/* Whether it could be a statement, and not only words for people. */
static bool reads_like_code(const struct splitter *splitter, const char *text)
{
    static const char *const prefixes[] = {"lock", "rep", "repe", "repz", "repne", "repnz"};
    static const char *const sizes[] = {"byte",    "word",    "dword",  "qword",
                                        "xmmword", "ymmword", "zmmword"};
    const char *operands = statement_operands(text);

    if (*text == '.' || *text == '{' ||
        (symbol_length(text) && *operands == ':' && !isupper(*text)))
        return true;
    if (!isalpha((unsigned char)*text))
        return ends_statement(text);
    if (statement_is(text, "loop"))
        return defines_label(splitter->whole, operands);
    if (statement_is_branch(text) && ends_statement(statement_operands(operands)))
        return true;
    return ends_statement(operands) || strchr("%$[({*-", *operands) ||
           register_is_named(operands, symbol_length(operands)) ||
           statement_is_any(text, prefixes, COUNT(prefixes)) ||
           statement_is_any(operands, sizes, COUNT(sizes)) ||
           strchr(",([", operands[symbol_length(operands)]);
}

static bool has_two_operands(const char *text)
{
    return text[strcspn(text, ",;\n")] == ',';
}

static void pass_semicolon(struct splitter *splitter)
{
    const char *next = splitter->at + 1 + strspn(splitter->at + 1, BLANKS);
    const char *marker = next;
    const char *before = splitter->at;

    while (before > splitter->whole && strchr(BLANKS, before[-1]))
        before--;

    bool starts_line = before == splitter->whole || before[-1] == '\n';
    bool is_spaced = before < splitter->at;
    bool is_code = !starts_line && splitter->at[1] != ';' && reads_like_code(splitter, next);
    if (find_marker(&marker) >= 0) {
        skip_line_comment(splitter);
    } else if (splitter->semicolon_comments) {
        if (is_code && has_two_operands(next) && !is_spaced)
            add(splitter, STATEMENT_REFUSED, AMBIGUOUS);
        else if (is_code && has_two_operands(next) && !splitter->out->doubtful_line)
            splitter->out->doubtful_line = splitter->line;
        skip_line_comment(splitter);
    } else {
        splitter->saw_semicolon = true;
        splitter->saw_comment |= starts_line || (is_spaced && !is_code);
        splitter->saw_separator |= !ends_statement(next) && (!is_spaced || has_two_operands(next));
        end_statement(splitter);
        splitter->after_semicolon = true;
        if (!is_code && statement_is(next, "loop"))
            add(splitter, STATEMENT_REFUSED, AMBIGUOUS);
        splitter->at++;
    }
}

/* Compiler Explorer prints a function's label demangled, with any characters in it. */
static bool pass_signature(struct splitter *splitter)
{
    const char *line = splitter->at + strspn(splitter->at, BLANKS);
    size_t length = 0;
    bool is_special = false;

    for (; line[length] && !strchr("\n;\"/", line[length]); length++) {
        if (line[length] == '#' && (length == 0 || line[length - 1] != ')'))
            break;
        is_special |= strchr("(<", line[length]) || text_starts(line + length, "::") ||
                      text_starts(line + length, " for ");
    }
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    if (!is_special || line[length - 1] != ':' || *line == '.')
        return false;
    add_copy(splitter, STATEMENT_FUNCTION, line, length - 1);
    splitter->at = line + length;
    return true;
}

/* Of the string or the character constant that starts here; otherwise 1. */
static size_t literal_length(const char *text)
{
    size_t length = 1;

    if (*text == '\'' && text[1] && text[1] != '\n') {
        length += 1 + (text[1] == '\\' && text[2] && text[2] != '\n');
        return length + (text[length] == '\'');
    }
    for (; *text == '"' && text[length] && text[length] != '\n'; length++) {
        if (text[length] == '"')
            return length + 1;
        length += text[length] == '\\' && text[length + 1] && text[length + 1] != '\n';
    }
    return length;
}

/* On AArch64 a '#' within a statement starts a number. */
static bool starts_line_comment(const struct splitter *splitter)
{
    const char *last = splitter->end;

    if (*splitter->at != '#')
        return text_starts(splitter->at, "//");
    while (last > splitter->start && strchr(BLANKS, last[-1]))
        last--;
    return splitter->is_x86 || last == splitter->start || last[-1] == ':';
}

static void split(struct splitter *splitter)
{
    for (pass_signature(splitter); *splitter->at;) {
        if (*splitter->at == '\n') {
            end_statement(splitter);
            splitter->at++;
            splitter->line++;
            splitter->after_semicolon = false;
            pass_signature(splitter);
        } else if (*splitter->at == ';') {
            pass_semicolon(splitter);
        } else if (*splitter->at == '/' && splitter->at[1] == '*') {
            skip_block_comment(splitter);
        } else if ((*splitter->at == '#' || *splitter->at == '/') &&
                   starts_line_comment(splitter)) {
            skip_line_comment(splitter);
        } else {
            size_t length = literal_length(splitter->at);

            memcpy(splitter->end, splitter->at, length);
            splitter->end += length;
            splitter->at += length;
        }
    }
    end_statement(splitter);
}

bool statements_split(struct statements *statements, const char *text, bool is_x86,
                      bool semicolon_comments, probed_error *error)
{
    /* Each character becomes at most one, and the last statement needs an end. */
    *statements = (struct statements){.text = malloc(strlen(text) + 2)};
    if (!statements->text)
        return FAIL_MEMORY(error);

    for (bool again = true; again; semicolon_comments = true) {
        struct splitter splitter = {.out = statements,
                                    .whole = text,
                                    .at = text,
                                    .start = statements->text,
                                    .end = statements->text,
                                    .line = 1,
                                    .is_x86 = is_x86,
                                    .semicolon_comments = semicolon_comments};

        statements->list.size = 0;
        split(&splitter);
        again = splitter.saw_comment;
        statements->may_have_comments = splitter.saw_semicolon && !splitter.saw_separator;
    }
    statements->each = (const void *)statements->list.data;
    statements->count = statements->list.size / sizeof *statements->each;
    return !statements->list.failed || FAIL_MEMORY(error);
}

void statements_free(struct statements *statements)
{
    writer_free(&statements->list);
    free(statements->text);
    *statements = (struct statements){0};
}
