#include "lib/probes/probe.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/base/text.h"
#include "lib/profile/groups.h"
#include "lib/profile/metric.h"

#define FORMAT_KEY(key, format)                 \
    do {                                        \
        va_list args;                           \
        va_start(args, format);                 \
        vsnprintf(key, KEY_SIZE, format, args); \
        va_end(args);                           \
    } while (0)

void probe_put(struct probe *probe, struct estimate estimate, const char *key_format, ...)
{
    struct figure figure = {.value = estimate.value,
                            .error = estimate.error,
                            .noisy = estimate.noisy,
                            .origin = ORIGIN_MEASURED};

    FORMAT_KEY(figure.key, key_format);
    draft_put_figure(&probe->report, &figure);
}

void probe_put_fact(struct probe *probe, double value, const char *key_format, ...)
{
    struct figure figure = {.value = value, .origin = ORIGIN_REPORTED};

    FORMAT_KEY(figure.key, key_format);
    draft_put_figure(&probe->report, &figure);
}

void probe_put_gap(struct probe *probe, enum gap_code code, const char *message,
                   const char *key_format, ...)
{
    struct gap gap = {.code = code};

    FORMAT_KEY(gap.key, key_format);
    text_copy(gap.message, sizeof gap.message, message);
    draft_put_gap(&probe->report, &gap);
}

void probe_put_note(struct probe *probe, const char *text, const char *key_format, ...)
{
    struct note note = {0};

    FORMAT_KEY(note.key, key_format);
    text_copy(note.text, sizeof note.text, text);
    if (*text)
        draft_put_note(&probe->report, &note);
}

void probe_put_wrong_result(struct probe *probe, const char *key)
{
    probe_put_gap(probe, GAP_FAILED, "the kernel computed a wrong result", "%s", key);
}

size_t probe_team_size(const struct probe *probe, const struct cores *cores)
{
    return probe->quota.cores < (double)cores->count ? size_max((size_t)probe->quota.cores, 1)
                                                     : cores->count;
}

void probe_check_load(struct probe *probe)
{
    probe->disturbed |= load_disturbs(&probe->load, load_take(&probe->load));
}

/* The counter and a unit's generation are the same under any load. */
void probe_mark_disturbed(struct probe *probe)
{
    FIGURES_EACH(figure, &probe->report) {
        const struct metric *metric = metric_find(figure->key);

        if (probe->disturbed && metric && !metric->stable && figure->origin == ORIGIN_MEASURED &&
            !key_has_prefix(figure->key, "cpu.tick") && !text_ends(figure->key, ".generation")) {
            figure->noisy = true;
            figure->error = fmax(figure->error, DISTURBED_ERROR * figure->value);
        }
    }
}
