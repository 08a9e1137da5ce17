#include "lib/base/key.h"

#include <string.h>

#include "lib/base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

bool key_is_valid(const char *key)
{
    const char *at = key + strspn(key, LETTERS);

    if (at == key || strlen(key) >= KEY_SIZE)
        return false;
    if (*at == ':' && strspn(at + 1, DIGITS) > 0)
        at += 1 + strspn(at + 1, DIGITS);
    if (at - key >= DEVICE_SIZE)
        return false;
    while (*at == '.') {
        size_t length = strspn(at + 1, LETTERS DIGITS "_");

        if (length == 0)
            return false;
        at += 1 + length;
    }
    return *at == '\0';
}

bool key_has_prefix(const char *key, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(key, prefix, length) == 0 && (key[length] == '\0' || key[length] == '.');
}

/*
 * Only the latest star is ever retried, so no glob takes more than quadratic time. Wildcards right
 * after a star are taken once, so that a retry has to begin with a matching character.
 */
bool key_matches(const char *key, const char *glob)
{
    const char *after_star = NULL;
    const char *retry = NULL;

    while (*key) {
        if (*glob == '*') {
            for (; *glob == '*' || (*glob == '?' && *key); glob++)
                key += *glob == '?';
            after_star = glob;
            retry = key;
        } else if (*glob == *key || *glob == '?') {
            glob++;
            key++;
        } else if (after_star) {
            glob = after_star;
            key = retry = strchr(retry + 1, *glob);
            if (!key)
                return false;
        } else {
            return false;
        }
    }
    return glob[strspn(glob, "*")] == '\0';
}

bool key_matches_any(const char *key, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (globs[i] && key_matches(key, globs[i]))
            return true;
    return false;
}

bool key_is_glob(const char *text)
{
    return strpbrk(text, "*?") != NULL;
}

const char *key_rest(const char *key)
{
    const char *dot = strchr(key, '.');

    return dot ? dot + 1 : "";
}

void key_device(const char *key, char device[DEVICE_SIZE])
{
    text_copy(device, size_min(DEVICE_SIZE, strcspn(key, ".") + 1), key);
}

bool key_in_class(const char *key, const char *class)
{
    return text_starts(key, class) && strcspn(key, ":.") == strlen(class);
}

void key_name_device(char device[DEVICE_SIZE], const char *class, size_t index)
{
    text_copy(device, DEVICE_SIZE, class);
    if (index > 0)
        text_append(device, DEVICE_SIZE, ":%zu", index);
}

bool key_swap_ending(char out[KEY_SIZE], const char *key, const char *from, const char *to)
{
    return text_ends(key, from) &&
           text_format(out, KEY_SIZE, "%.*s%s", (int)(strlen(key) - strlen(from)), key, to);
}
