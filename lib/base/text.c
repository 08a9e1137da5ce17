#include "lib/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUGGESTION_LENGTH_MAX = 64,
    SUGGESTION_DISTANCE_MAX = 3, /* further off, a guess confuses more than it helps */
};

bool text_copy(char *out, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);

    memmove(out, text, length);
    bool whole = text[length] == '\0';
    out[length] = '\0';
    return whole;
}

bool text_format(char *out, size_t size, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(out, size, format, args);
    va_end(args);
    return length >= 0 && (size_t)length < size;
}

bool text_append(char *out, size_t size, const char *format, ...)
{
    size_t used = strlen(out);
    va_list args;

    va_start(args, format);
    int length = vsnprintf(out + used, size - used, format, args);
    va_end(args);
    return length >= 0 && (size_t)length < size - used;
}

/* The length of the printable UTF-8 character at the start of text, or 0. */
static size_t printable_length(const unsigned char *text, size_t available)
{
    /* Below these, a sequence is overlong or, for two bytes, a C1 control. */
    static const uint32_t lowest[] = {0, 0, 0xa0, 0x800, 0x10000};

    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;

    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] >= 0xf8 || length > available)
        return 0;
    uint32_t point = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= lowest[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

void text_clean(char *out, size_t size, const char *text, size_t length)
{
    size_t at = 0;

    /* Nearly all of it is plain ASCII, and every key of every request passes through here. */
    for (size_t end = size_min(length, size - 1); at < end && text[at] >= ' ' && text[at] <= '~';
         at++)
        out[at] = text[at];
    while (at < length) {
        size_t character = printable_length((const unsigned char *)text + at, length - at);
        size_t step = size_max(character, 1);

        if (at + step >= size)
            break;
        memmove(out + at, character ? text + at : "?", step);
        at += step;
    }
    out[at] = '\0';
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);

    return length >= tail && text_equal(text + length - tail, suffix);
}

bool text_to_number(const char *text, double *number)
{
    char *end;

    *number = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*number);
}

int text_index(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] && text_equal(word, words[i]))
            return (int)i;
    return -1;
}

/* One row at a time. */
size_t text_distance(const char *a, const char *b)
{
    size_t b_length = strnlen(b, SUGGESTION_LENGTH_MAX);
    size_t row[SUGGESTION_LENGTH_MAX + 1];

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)*a) != b[j - 1]);

            diagonal = row[j];
            row[j] = size_min(replaced, size_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t length = strlen(candidate);
    size_t limit = size_min(SUGGESTION_DISTANCE_MAX, (typed_length + 1) / 3);

    if (length > SUGGESTION_LENGTH_MAX || length > typed_length + limit ||
        typed_length > length + limit)
        return;
    size_t distance = text_distance(suggestion->typed, candidate);
    if (distance <= limit && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
