#include "lib/base/encoding.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static bool starts(const char *text, size_t size, const char *bom)
{
    return size >= strlen(bom) && memcmp(text, bom, strlen(bom)) == 0;
}

/* As Windows PowerShell writes a redirected file. */
static bool convert_utf16(const char *text, size_t size, char **end, probed_error *error)
{
    size_t room = 2 * size;
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)decoder != -1;
    bool ok = (opened && iconv(decoder, (char **)&text, &size, end, &room) != (size_t)-1) ||
              FAIL_ERRNO(error, "cannot read it as UTF-16");

    if (opened)
        iconv_close(decoder);
    return ok;
}

bool encoding_to_utf8(const char *text, size_t size, struct file_content *utf8, probed_error *error)
{
    bool is_utf16 = starts(text, size, "\xff\xfe") || starts(text, size, "\xfe\xff");
    size_t skipped = starts(text, size, "\xef\xbb\xbf") ? 3 : 0;
    char *start = malloc((1 + is_utf16) * size + 1);
    char *end = start;

    if (!start)
        return FAIL_MEMORY(error);
    if (is_utf16 && !convert_utf16(text, size, &end, error)) {
        free(start);
        return false;
    }
    if (!is_utf16 && size > skipped)
        end = (char *)memcpy(start, text + skipped, size - skipped) + size - skipped;
    *end = '\0';
    *utf8 = (struct file_content){start, (size_t)(end - start)};
    return true;
}
