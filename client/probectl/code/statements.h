/*
 * Splits assembly into labels, statements and markers, and drops only its comments. What each
 * statement means is for the assembler to say.
 */
#pragma once

#include "lib/base/error.h"
#include "proto/writer.h"

enum statement_kind {
    STATEMENT_LABEL,
    STATEMENT_FUNCTION, /* a label that only a function has, such as "hash(char const*)" */
    STATEMENT_INSTRUCTION,
    STATEMENT_DIRECTIVE,
    STATEMENT_BEGIN, /* of a marked region; its text is the region's name */
    STATEMENT_END,
    STATEMENT_REFUSED, /* its text says why */
};

struct statement {
    const char *text;
    unsigned line;
    enum statement_kind kind;
    bool after_semicolon;
};

struct statements {
    const struct statement *each;
    size_t count;
    unsigned doubtful_line; /* of a comment after ';' that reads like an instruction, or 0 */
    bool may_have_comments; /* what follows each ';' was taken as code, and could be a comment */

    struct writer list;
    char *text;
};

/*
 * A ';' separates statements for GNU as, and starts a comment for NASM, MASM and Apple. The text
 * decides, unless `semicolon_comments` is set. Release the result even if this fails.
 */
bool statements_split(struct statements *statements, const char *text, bool is_x86,
                      bool semicolon_comments, probed_error *error);
void statements_free(struct statements *statements);

/* Whether its first word is this one, in any case. A '*' may end the word. */
bool statement_is(const char *text, const char *word);
bool statement_is_any(const char *text, const char *const *words, size_t count);

/* What follows the first word. */
const char *statement_operands(const char *text);

bool statement_is_branch(const char *text);

/* Of the symbol, register or number that starts here. */
size_t symbol_length(const char *text);
