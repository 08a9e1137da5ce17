#include "client/probectl/format.h"

#include <math.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/terminal.h"
#include "lib/base/text.h"

struct text format(const char *format, ...)
{
    struct text text;
    va_list args;

    va_start(args, format);
    vsnprintf(text.chars, sizeof text.chars, format, args);
    va_end(args);
    return text;
}

struct text paint(enum style style, struct text text)
{
    static const int codes[] = {
        [STYLE_HEADING] = 1, [STYLE_FAINT] = 2, [STYLE_DOUBT] = 33, [STYLE_CHART] = 36};
    const char *refused = getenv("NO_COLOR");

    if (!*text.chars || (refused && *refused) || !terminal_is_capable(STDOUT_FILENO))
        return text;
    return format("\033[%dm%.240s\033[0m", codes[style], text.chars);
}

struct text format_field(const msgpack_object *map, const char *name)
{
    struct text text;

    value_text(value_field(map, name), text.chars, sizeof text.chars);
    return text;
}

struct text format_number(double value)
{
    return format("%.15g", value);
}

struct text format_amount(double value, const char *unit)
{
    if (text_equal(unit, "bytes"))
        return format_bytes(value);
    if (text_equal(unit, "bool"))
        return format("%s", value != 0 ? "yes" : "no");
    if (text_equal(unit, "add=100") || text_equal(unit, "count") || text_equal(unit, "fraction"))
        return format_number(value);
    return format(text_equal(unit, "cycles") && value < 10 ? "%.2f %s" : "%.15g %s", value, unit);
}

struct text format_record(probed_record record)
{
    struct text amount = format_amount(record.value, record.unit);

    return record.noisy ? paint(STYLE_DOUBT, format("~%s", amount.chars)) : amount;
}

struct text format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;

    for (; bytes >= 1000 && unit + 1 < COUNT(units); unit++)
        bytes /= 1024;
    return format("%.3g %s", bytes, units[unit]);
}

struct text format_duration(double seconds)
{
    if (seconds < 100)
        return format("%.0f s", fmax(seconds, 0));
    if (seconds < 100 * 60)
        return format("%.0f min", seconds / 60);
    return seconds < 48 * 3600 ? format("%.0f h", seconds / 3600)
                               : format("%.0f days", seconds / 86400);
}

struct text format_local_time(double unix_time)
{
    struct text text = {"?"};
    time_t whole = fabs(unix_time) < 1e11 ? (time_t)unix_time : 0;
    struct tm parts;

    if (localtime_r(&whole, &parts))
        strftime(text.chars, sizeof text.chars, "%Y-%m-%d %H:%M:%S", &parts);
    return text;
}

struct text format_thermal(const msgpack_object *state, const msgpack_object *celsius)
{
    struct text text;

    value_text(state, text.chars, sizeof text.chars);
    return celsius ? format("%s, %.0f C", text.chars, value_number(celsius)) : text;
}
