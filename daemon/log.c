#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "lib/base/text.h"

/* systemd names its stream, so that a process whose output was redirected can tell. */
static bool is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];

    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    text_format(ours, sizeof ours, "%llu:%llu", (unsigned long long)status.st_dev,
                (unsigned long long)status.st_ino);
    return text_equal(stream, ours);
}

PRINTF(2, 0) static void log_line(int priority, const char *format, va_list args)
{
    char line[1024];

    vsnprintf(line, sizeof line, format, args);
    if (is_journal())
        fprintf(stderr, "<%d>%s\n", priority, line);
    else
        fprintf(stderr, "probed: %s%s\n", priority == LOG_WARNING ? "warning: " : "", line);
}

#define DEFINE_LOG(name, priority)        \
    void name(const char *format, ...)    \
    {                                     \
        va_list args;                     \
        va_start(args, format);           \
        log_line(priority, format, args); \
        va_end(args);                     \
    }

DEFINE_LOG(log_error, LOG_ERR)
DEFINE_LOG(log_warning, LOG_WARNING)
DEFINE_LOG(log_info, LOG_INFO)

void *allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory) {
        log_error("out of memory");
        _exit(EXIT_FAILURE);
    }
    return memory;
}
