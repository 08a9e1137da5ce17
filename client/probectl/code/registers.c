#include "client/probectl/code/registers.h"

#include <regex.h>
#include <string.h>

#include "lib/base/text.h"

#define X86 "[re]?([abcd]x|[sd]i|[sb]p)|[abcd][lh]|([sd]i|[sb]p)l|r[0-9]{1,2}[dwb]?|[xyz]mm[0-9]+"

enum { NAMED, NEAR, PATTERN_COUNT };

/* The second leaves out words such as "res" and "end", which variables are called. */
static const char *const patterns[PATTERN_COUNT] = {
    [NAMED] = "^(" X86 "|[kxwvqdshbzp][0-9]{1,2}(\\..*)?)$",
    [NEAR] =
        "^(" X86 "|[re][a-z]x|[re]x[a-z]|[a-z][abcd]x|[abcd][re]x|[re](i[sd]|p[sb]|s[dx]|d[sp]|"
        "b[di])|[re]([abcd]x|[sd]i)[a-z]|r[0-9]+[a-z]?|e[0-9]+|[xyz]m+[0-9]*|[xyz]?m[xyz]?m[0-9]+)"
        "$"};

static bool matches(size_t which, const char *text, size_t length)
{
    static regex_t compiled[PATTERN_COUNT];
    static bool is_compiled[PATTERN_COUNT];
    char word[16];

    if (length >= sizeof word)
        return false;
    if (!is_compiled[which])
        is_compiled[which] =
            regcomp(&compiled[which], patterns[which], REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
    text_copy(word, length + 1, text);
    return is_compiled[which] && regexec(&compiled[which], word, 0, NULL, 0) == 0;
}

bool register_is_named(const char *text, size_t length)
{
    return matches(NAMED, text, length);
}

bool register_is_near(const char *name)
{
    return matches(NEAR, name, strlen(name));
}
