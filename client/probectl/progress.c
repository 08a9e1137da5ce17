#include "client/probectl/progress.h"

#include <unistd.h>

#include "client/probectl/format.h"
#include "lib/base/clock.h"

#define ERASE_LINE "\r\033[K"

struct progress progress_start(void)
{
    return (struct progress){.visible = is_terminal(STDERR_FILENO), .started_s = clock_monotonic()};
}

void progress_show(const struct progress *progress, const msgpack_object *status)
{
    struct text activity = format_field(status, "activity");
    struct text line = format("%4.1f s  %.50s", clock_monotonic() - progress->started_s,
                              *activity.chars ? activity.chars : "waiting for a run");

    /* Cut short, since a line that wraps cannot be erased. */
    if (progress->visible)
        fprintf(stderr, ERASE_LINE "%.*s",
                (int)size_min(sizeof line.chars, terminal_width(STDERR_FILENO) - 1), line.chars);
}

void progress_end(const struct progress *progress)
{
    if (progress->visible)
        fputs(ERASE_LINE, stderr);
}
