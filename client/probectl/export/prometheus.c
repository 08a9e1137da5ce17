/*
 * Prometheus's text format: a gauge for each unit, with the key as a label, so that a new key needs
 * no new name. Samples have no timestamps, which node_exporter's textfile collector refuses.
 */
#include <inttypes.h>
#include <math.h>

#include "client/probectl/export/export.h"
#include "client/probectl/format.h"
#include "lib/base/text.h"

static const struct family {
    const char *unit;
    double to_base_unit;
    const char *name, *help;
} families[] = {
    {"cycles", 1, "cost_cycles", "Latencies, reciprocal throughputs and penalties."},
    {"add=100", 0.01, "cost_ratio", "Latencies against a 64-bit add, which is 1."},
    {"ns", 1e-9, "time_seconds", "Times, in seconds even where the key ends in _ns."},
    {"GHz", 1e9, "frequency_hertz", "Clocks."},
    {"bytes", 1, "size_bytes", "Sizes of caches, memory and thresholds."},
    {"bits", 0.125, "width_bytes", "Vector widths, in bytes even where the key ends in bits."},
    {"GB/s", 1e9, "bandwidth_bytes_per_second", "Bandwidths."},
    {"GFLOPS", 1e9, "float_operations_per_second", "Peaks. A multiply-add is two operations."},
    {"GOPS", 1e9, "integer_operations_per_second", "Peaks. A multiply-add is two operations."},
    {"Gop/s", 1e9, "kernel_steps_per_second", "Rates of GPU kernels."},
    {"ops/cycle", 1, "operations_per_cycle", "What one core's units allow."},
    {"fraction", 1, "share_ratio", "Fractions from 0 to 1."},
    {"count", 1, "quantity", "Numbers of cores, ways, accumulators and the like."},
    {"bool", 1, "flag", "1 for yes and 0 for no."},
    {NULL, 1, "other", "Figures in a unit that this probectl does not know, unconverted."},
};

static const char *const machine_labels[] = {"arch",      "cpu_id", "cpu_name",
                                             "microcode", "os",     "probed_version"};

/* Its heading is written with its first sample, so that an empty family leaves no trace. */
struct gauge {
    FILE *out;
    const char *name, *help;
    bool announced;
    size_t label_count;
};

static void begin_sample(struct gauge *gauge)
{
    if (!gauge->announced)
        fprintf(gauge->out, "# HELP probed_%s %s\n# TYPE probed_%s gauge\n", gauge->name,
                gauge->help, gauge->name);
    gauge->announced = true;
    gauge->label_count = 0;
    fprintf(gauge->out, "probed_%s", gauge->name);
}

/* A profile's text is UTF-8 without control characters, so two escapes are enough. */
static void put_label(struct gauge *gauge, const char *name, const char *text)
{
    if (!*text)
        return;
    fprintf(gauge->out, "%c%s=\"", gauge->label_count++ ? ',' : '{', name);
    for (; *text; text++)
        fprintf(gauge->out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    fputc('"', gauge->out);
}

static void end_sample(struct gauge *gauge, double value)
{
    fprintf(gauge->out, "%s %.15g\n", gauge->label_count ? "}" : "", value);
}

static void put_single(FILE *out, const char *name, const char *help, double value)
{
    struct gauge gauge = {.out = out, .name = name, .help = help};

    begin_sample(&gauge);
    end_sample(&gauge, value);
}

static void put_device(struct gauge *gauge, const char *key)
{
    char device[DEVICE_SIZE];

    key_device(key, device);
    put_label(gauge, "device", device);
}

static const struct family *family_of(const char *unit)
{
    const struct family *family = families;

    while (family->unit && !text_equal(family->unit, unit))
        family++;
    return family;
}

static void put_family(const struct export_job *job, const struct family *family)
{
    struct gauge gauge = {.out = job->out, .name = family->name, .help = family->help};

    for (size_t i = 0; i < profile_count(job->profile); i++) {
        probed_record record = profile_record(job->profile, i);

        if (family_of(record.unit) != family)
            continue;
        begin_sample(&gauge);
        put_device(&gauge, profile_key(job->profile, i));
        put_label(&gauge, "key", profile_key(job->profile, i));
        put_label(&gauge, "unit", family->unit ? "" : record.unit);
        end_sample(&gauge, record.value * family->to_base_unit);
    }
}

static void put_summary(const struct export_job *job)
{
    struct profile_summary summary = profile_summary(job->profile);
    struct gauge info = {.out = job->out,
                         .name = "info",
                         .help = "The machine, and its stable figures' fingerprint."};
    double newest = 0;
    double noisy = 0;

    begin_sample(&info);
    put_label(&info, "fingerprint", format("%016" PRIx64, summary.fingerprint).chars);
    for (size_t i = 0; i < COUNT(machine_labels); i++)
        put_label(&info, machine_labels[i],
                  profile_text(job->profile, format("machine.%s", machine_labels[i]).chars));
    end_sample(&info, 1);

    for (size_t i = 0; i < profile_count(job->profile); i++) {
        probed_record record = profile_record(job->profile, i);

        newest = fmax(newest, record.measured_at);
        noisy += record.noisy;
    }
    put_single(job->out, "generation", "Rises with each publication.", (double)summary.generation);
    put_single(job->out, "settled", "0 while a stable figure is pending or noisy.",
               summary.settled);
    put_single(job->out, "noisy_figures", "How many figures had no clean sample.", noisy);
    if (newest > 0)
        put_single(job->out, "measured_timestamp_seconds", "The newest figure's time.", newest);
}

static void put_device_names(const struct export_job *job)
{
    struct gauge gauge = {.out = job->out, .name = "device_info", .help = "Each device's name."};
    struct profile_note note;

    for (size_t i = 0; profile_note(job->profile, i, &note); i++) {
        if (!text_equal(key_rest(note.key), "name"))
            continue;
        begin_sample(&gauge);
        put_device(&gauge, note.key);
        put_label(&gauge, "name", note.text);
        end_sample(&gauge, 1);
    }
}

/* Without their messages, which quote readings and would start a new series at every run. */
static void put_gaps(const struct export_job *job)
{
    struct gauge gauge = {.out = job->out,
                          .name = "unavailable",
                          .help = "Keys that are absent or were not renewed."};
    struct profile_gap gap;

    for (size_t i = 0; profile_gap(job->profile, i, &gap); i++) {
        begin_sample(&gauge);
        put_label(&gauge, "code", gap_names[gap.code]);
        put_label(&gauge, "prefix", gap.prefix);
        end_sample(&gauge, 1);
    }
}

bool export_prometheus(const struct export_job *job, probed_error *error)
{
    (void)error;
    put_summary(job);
    put_device_names(job);
    put_gaps(job);
    for (size_t i = 0; i < COUNT(families); i++)
        put_family(job, &families[i]);
    return true;
}
