#include "lib/base/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/base/text.h"

bool terminal_is_capable(int fd)
{
    const char *name = getenv("TERM");

    return name && !text_equal(name, "dumb") && isatty(fd);
}

size_t terminal_width(int fd)
{
    struct winsize size;

    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

void terminal_show_status(const char *text)
{
    char line[80];

    /* Cut short, since a line that wraps cannot be erased. */
    text_clean(line, size_min(sizeof line, terminal_width(STDERR_FILENO)), text, strlen(text));
    if (terminal_is_capable(STDERR_FILENO))
        fprintf(stderr, "\r\033[K%s", line);
}
