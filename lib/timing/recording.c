#include "lib/timing/recording.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

void recording_write(FILE *out, const char *key, const struct reading *reading)
{
    const char *quote = strchr(key, ',') ? "\"" : "";

    fprintf(out, "%.2f,%d,%s%s%s,%g,%g,%g,%g,%g,%g,%g,%g,%g\n", reading->at_ms, reading->cpu, quote,
            key, quote, reading->ns, reading->before.cycle_ns, reading->after.cycle_ns,
            reading->before.nop_ns, reading->after.nop_ns, reading->before.window_ns,
            reading->after.window_ns, reading->before.dense_ns, reading->after.dense_ns);
}

/* Each field reader leaves *at after the field's separator. */
static bool read_number(const char **at, double *number)
{
    char *end;

    *number = strtod(*at, &end);
    if (end == *at || *end == '\0' || !strchr(",\r\n", *end))
        return false;
    *at = end + 1;
    return true;
}

static bool read_key(const char **at, char key[RECORDING_KEY_SIZE])
{
    bool quoted = **at == '"';
    const char *start = *at + quoted;
    size_t length = strcspn(start, quoted ? "\"\n" : ",\n");

    if (length >= RECORDING_KEY_SIZE || !text_starts(start + length, quoted ? "\"," : ","))
        return false;
    memcpy(key, start, length);
    key[length] = '\0';
    *at = start + length + quoted + 1;
    return true;
}

static bool read_line(const char *at, char key[RECORDING_KEY_SIZE], struct reading *reading)
{
    float *times[] = {&reading->ns,
                      &reading->before.cycle_ns,
                      &reading->after.cycle_ns,
                      &reading->before.nop_ns,
                      &reading->after.nop_ns,
                      &reading->before.window_ns,
                      &reading->after.window_ns,
                      &reading->before.dense_ns,
                      &reading->after.dense_ns};
    const size_t required = COUNT(times) - 2; /* older recordings lack the dense kernel */
    double number;

    if (!read_number(&at, &reading->at_ms) || !read_number(&at, &number) || !read_key(&at, key))
        return false;
    reading->cpu = (int)number;
    reading->before.dense_ns = reading->after.dense_ns = 0;
    for (size_t i = 0; i < COUNT(times) && (i != required || at[-1] == ','); i++) {
        if (!read_number(&at, &number))
            return false;
        *times[i] = (float)number;
    }
    return true;
}

bool recording_read(const char **text, char key[RECORDING_KEY_SIZE], struct reading *reading)
{
    while (**text) {
        char line[2 * RECORDING_KEY_SIZE] = "";
        size_t length = strcspn(*text, "\n");

        length += (*text)[length] == '\n';
        if (length < sizeof line)
            memcpy(line, *text, length);
        *text += length;
        if (read_line(line, key, reading))
            return true;
    }
    return false;
}
