#include "client/libprobed/attempts.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

/* A caller that has no figures at all gains most from another try. */
static const double FIRST_WITHOUT_RESULT_S = 60, FIRST_S = 3600, LAST_S = 30 * 86400;
static const double GROWTH = 4;

enum { TEXT_SIZE = sizeof(probed_error) + 32 };

struct attempts attempts_read(const char *path)
{
    struct attempts attempts = {0};
    char text[TEXT_SIZE];
    struct stat status;
    char *rest;

    if (stat(path, &status) != 0 || !file_read_text(text, sizeof text, "%s", path))
        return attempts;
    attempts.count = (unsigned)strtoul(text, &rest, 10);
    attempts.quality = (enum quality)size_min(strtoul(rest, &rest, 10), QUALITY_GOOD);
    attempts.elapsed_s = clock_wall() - (double)status.st_mtime;
    rest = text_trim(rest);
    text_clean(attempts.failure.message, sizeof attempts.failure.message, rest, strlen(rest));
    return attempts;
}

bool attempts_write(const char *path, const struct attempts *attempts, probed_error *error)
{
    char text[TEXT_SIZE];

    text_format(text, sizeof text, "%u %u %s\n", attempts->count, (unsigned)attempts->quality,
                attempts->failure.message);
    return file_replace(path, text, strlen(text), error);
}

double attempts_wait_s(const struct attempts *attempts, enum quality quality)
{
    double delay_s = quality == QUALITY_NONE ? FIRST_WITHOUT_RESULT_S : FIRST_S;

    /* A result that has since been deleted or damaged is no fault of the last attempt. */
    if (attempts->count == 0 || (quality < attempts->quality && quality <= QUALITY_NO_TABLE))
        return 0;
    for (unsigned i = 1; i < attempts->count && delay_s < LAST_S; i++)
        delay_s *= GROWTH;
    delay_s = delay_s < LAST_S ? delay_s : LAST_S;

    /* A clock that was set back must not put it off for ever. */
    bool is_due = attempts->elapsed_s >= delay_s || attempts->elapsed_s <= -LAST_S;
    return is_due ? 0 : delay_s - attempts->elapsed_s;
}
