#include "lib/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

/* Messages quote paths and requests, and end up on terminals: they are cleaned here, once. */
PRINTF(4, 0)
static void compose(probed_error *error, int code, const char *cause, const char *format,
                    va_list args)
{
    char head[sizeof error->message];
    char whole[2 * sizeof head + 2];

    vsnprintf(head, sizeof head, format, args);
    snprintf(whole, sizeof whole, "%s%s%s", head, cause ? ": " : "", cause ? cause : "");
    text_clean(error->message, sizeof error->message, whole, strlen(whole));
    error->code = code;
}

void error_set(probed_error *error, int code, const char *format, ...)
{
    va_list args;

    if (!error)
        return;
    va_start(args, format);
    compose(error, code, NULL, format, args);
    va_end(args);
}

void error_set_errno(probed_error *error, const char *format, ...)
{
    int cause = errno;
    va_list args;

    if (!error)
        return;
    va_start(args, format);
    compose(error, cause == ENOMEM ? PROBED_ERROR_NO_MEMORY : PROBED_ERROR_SYSTEM, strerror(cause),
            format, args);
    va_end(args);
    errno = cause;
}

void error_prefix(probed_error *error, const char *format, ...)
{
    va_list args;

    if (!error)
        return;
    va_start(args, format);
    compose(error, error->code, error->message, format, args);
    va_end(args);
}
