/* Bounded strings. Every function terminates what it writes. */
#pragma once

#include "lib/base/base.h"

/* These return false if the text had to be cut. */
bool text_copy(char *out, size_t size, const char *text);
PRINTF(3, 4) bool text_format(char *out, size_t size, const char *format, ...);
PRINTF(3, 4) bool text_append(char *out, size_t size, const char *format, ...);

/*
 * Copies text from outside, with '?' for control characters and bytes that are not UTF-8, and cuts
 * it between characters. The result is safe in JSON and on a terminal.
 */
void text_clean(char *out, size_t size, const char *text, size_t length);

/* Strips white space from both ends, in place. */
char *text_trim(char *text);

bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);

/* Whether the whole text is one finite number. */
bool text_to_number(const char *text, double *number);

/* The index of a word in a list, or -1. */
int text_index(const char *word, const char *const *words, size_t count);

/* Levenshtein's, from a text in any case to the first 64 characters of one in lower case. */
size_t text_distance(const char *typed, const char *lower);

/* Finds what a mistyped word was meant to be: offer each candidate, then read `best`. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
