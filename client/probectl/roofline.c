#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "client/probectl/command.h"
#include "client/probectl/format.h"
#include "lib/base/text.h"
#include "proto/json.h"

static const struct {
    enum flag flag;
    const char *option, *field;
    bool is_amount;
} fields[] = {
    {FLAG_FLOPS, "flops", "flops", true},
    {FLAG_BYTES, "bytes", "bytes", true},
    {FLAG_WORKING_SET, "working-set", "working_set", true},
    {FLAG_THREADS, "threads", "threads", true},
    {FLAG_HOST_TO_DEVICE, "host-to-device", "host_to_device", true},
    {FLAG_DEVICE_TO_HOST, "device-to-host", "device_to_host", true},
    {FLAG_TYPE, "type", "type", false},
    {FLAG_DEVICE, "device", "device", false},
};

/* Of "", "B", "k", "MB", "Gi", "TiB" and so on; NaN for anything else. A bare "m" could be milli.
 */
static double suffix_factor(const char *suffix)
{
    static const char prefixes[] = "KMGTPE";
    const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;
    bool binary = prefix && tolower((unsigned char)suffix[1]) == 'i';
    const char *unit = suffix + (prefix != NULL) + binary;

    if ((*unit && strcasecmp(unit, "B") != 0) || text_equal(suffix, "m") || text_equal(suffix, "e"))
        return NAN;
    return prefix ? pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1)) : 1;
}

static bool parse_amount(const char *option, const char *text, double *amount, probed_error *error)
{
    char *suffix;

    *amount = strtod(text, &suffix);
    *amount *= suffix_factor(suffix + (*suffix == ' '));
    return (suffix != text && isfinite(*amount) && *amount >= 0) ||
           FAIL(error, PROBED_ERROR_BAD_PARAMS,
                "--%s takes a finite number from 0, such as 4096, 2e9, 2G or 64MiB, not \"%s\"",
                option, text);
}

static bool write_params(const char *const *flags, struct writer *params, probed_error *error)
{
    size_t count = 0;
    double amount;

    for (size_t i = 0; i < COUNT(fields); i++)
        count += flags[fields[i].flag] != NULL;
    write_array(params, 1);
    write_map(params, count);
    for (size_t i = 0; i < COUNT(fields); i++) {
        const char *text = flags[fields[i].flag];

        if (text && !fields[i].is_amount)
            write_text_field(params, fields[i].field, text);
        else if (text && parse_amount(fields[i].option, text, &amount, error))
            write_double_field(params, fields[i].field, amount);
        else if (text)
            return false;
    }
    return true;
}

static struct text format_seconds(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;

    for (; seconds < 1 && unit + 1 < COUNT(units); unit++)
        seconds *= 1000;
    return format("%.4g %s", seconds, units[unit]);
}

static void print_offload(const msgpack_object *result)
{
    double break_even = value_number(value_field(result, "break_even"));

    printf("%s on all the CPU's cores: ",
           format_seconds(value_number(value_field(result, "cpu_seconds"))).chars);
    if (value_true(value_field(result, "offload_pays")))
        puts("offloading pays");
    else if (break_even > 0)
        printf("offloading pays from %.3g times this work\n", break_even);
    else
        puts("offloading does not pay");
}

bool command_roofline(struct invocation *invocation, probed_error *error)
{
    struct writer params = {0};

    if (!write_params(invocation->flags, &params, error)) {
        writer_free(&params);
        return false;
    }
    const msgpack_object *result =
        source_call(&invocation->source, "roofline", &params, SOURCE_TIMEOUT_S, error);
    if (!result)
        return false;
    if (invocation->flags[FLAG_JSON])
        return json_print(stdout, result, JSON_INDENTED, error);
    printf("%s at %.4g GFLOPS, bound by %s\n",
           format_seconds(value_number(value_field(result, "seconds"))).chars,
           value_number(value_field(result, "gflops")), format_field(result, "bound").chars);
    if (value_field(result, "cpu_seconds"))
        print_offload(result);
    return true;
}
