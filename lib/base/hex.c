#include "lib/base/hex.h"

#include <ctype.h>

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10);
}

bool hex_parse(const char *text, size_t length, uint8_t *bytes, size_t capacity, size_t *size,
               probed_error *error)
{
    *size = 0;
    for (size_t at = 0; at < length;) {
        bool prefixed =
            at + 1 < length && (text[at] == '0' || text[at] == '\\') && (text[at + 1] | ' ') == 'x';
        size_t start = at + (prefixed ? 2 : 0);
        size_t end = start;

        if (isspace((unsigned char)text[at]) || text[at] == ',' || text[at] == '[' ||
            text[at] == ']') {
            at++;
            continue;
        }
        while (end < length && isxdigit((unsigned char)text[end]) &&
               !(text[end] == '0' && end + 1 < length && (text[end + 1] | ' ') == 'x'))
            end++;
        if (end == start || (end < length && isalpha((unsigned char)text[end])))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "column %zu is not a hex digit", end + 1);
        if ((end - start) % 2 && !(prefixed && end - start == 1))
            return FAIL(error, PROBED_ERROR_BAD_PARAMS, "an odd number of hex digits at column %zu",
                        at + 1);
        if ((end - start + 1) / 2 > capacity - *size)
            return FAIL(error, PROBED_ERROR_LIMIT, "a block has at most %zu bytes", capacity);
        for (at = start; at < end; at++) {
            unsigned high = at + 1 < end ? digit_value(text[at++]) : 0;

            bytes[(*size)++] = (uint8_t)(high << 4 | digit_value(text[at]));
        }
    }
    return true;
}
