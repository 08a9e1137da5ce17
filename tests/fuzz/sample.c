/* A machine with one figure of each kind that something treats specially. */
#include "lib/base/text.h"
#include "lib/profile/metric.h"
#include "tests/fuzz/fuzz.h"

/* clang-format off */
static const struct {
    const char *key;
    double value;
} figures[] = {
    {"advice.copy.nontemporal_threshold", 4194304}, {"advice.gather.pays", 1},
    {"advice.reduction.f32.accumulators", 8},       {"advice.vector.bits", 256},
    {"cpu.add.i64.latency", 1},                     {"cpu.clock.current", 2.5},
    {"cpu.cores.count", 4},                         {"cpu.cores.usable", 4},
    {"cpu.curve.4096.bandwidth", 200},              {"cpu.curve.4096.latency_ns", 1.5},
    {"cpu.curve.65536.latency_ns", 6},              {"cpu.l1d.read.bandwidth", 200},
    {"cpu.l1d.shared_by", 1},                       {"cpu.l1d.size", 32768},
    {"cpu.l1d.usable", 32768},                      {"cpu.matrix.f16_f32.peak", 900},
    {"cpu.mul.i64.latency", 3},                     {"cpu.mul.i64.rthroughput", 1},
    {"cpu.simd.f32.peak", 80},                      {"cpu.simd.f32.peak_all", 320},
    {"cpu.simd.f32.per_cycle", 32},                 {"cpu.sme.f16_f32.peak", 900},
    {"cpu:1.simd.f32.peak", 30},                    {"gpu.device_to_host.bandwidth", 20},
    {"gpu.f32.peak", 5000},                         {"gpu.host_to_device.bandwidth", 20},
    {"gpu.launch.latency_ns", 8000},                {"gpu.popc.rate", 700},
    {"gpu.read.bandwidth", 500},                    {"mem.node.size", 8e9},
    {"mem.read.bandwidth", 10},                     {"mem.read.bandwidth_all", 30},
};
/* clang-format on */

static const struct gap gaps[] = {
    {.key = "cpu.l3", .code = GAP_UNSUPPORTED, .message = "no such cache"},
    {.key = "gpu.f64", .code = GAP_PENDING, .message = "not measured yet"},
};

static const struct note notes[] = {
    {.key = "gpu.name", .text = "A <b>\"GPU\"</b> ™"},
    {.key = "machine.arch", .text = "x86_64"},
    {.key = "machine.cpu_name", .text = "=Chip's"},
};

void sample_add(struct draft *draft, const char *glob)
{
    for (size_t i = 0; i < COUNT(figures); i++) {
        const struct metric *metric = metric_find(figures[i].key);
        struct figure figure = {.value = figures[i].value,
                                .error = 0.5,
                                .measured_at = 1e9,
                                .origin = ORIGIN_MEASURED,
                                .stable = metric->stable};

        text_copy(figure.key, sizeof figure.key, figures[i].key);
        text_copy(figure.unit, sizeof figure.unit, metric->unit);
        if (key_matches(figure.key, glob))
            draft_put_figure(draft, &figure);
    }
    for (size_t i = 0; i < COUNT(gaps); i++)
        if (key_matches(gaps[i].key, glob))
            draft_put_gap(draft, &gaps[i]);
    for (size_t i = 0; i < COUNT(notes); i++)
        if (key_matches(notes[i].key, glob))
            draft_put_note(draft, &notes[i]);
}

struct form_table *sample_forms(void)
{
    static const struct cost costs[] = {
        {.kind = COST_RTHROUGHPUT, .value = 1000, .error = 10},
        {.kind = COST_LATENCY, .value = 3000, .error = 20},
        {.kind = COST_PATH, .from = PLACE_OP1, .to = PLACE_FLAGS, .value = 3000, .error = 20},
        {.kind = COST_USE, .from = RESOURCE_MULTIPLY, .value = 1000, .error = 250},
        {.kind = COST_IDIOM_RTHROUGHPUT, .value = 250, .error = 5},
    };
    static const struct form_entry entries[] = {
        {"imul r64, r64", "base", costs, 4, 1e9, .message = ""},
        {"xor r32, r32", "base", costs, 5, 1e9, .message = ""},
        {"vaddps zmm{k}, zmm, m512", "avx512f", costs, 1, 1e9, .message = ""},
        {"hlt", "base", .code = GAP_UNSUPPORTED, .message = "privileged"},
    };
    struct form_table_info info = {.arch = "x86_64", .model.measured_at = 1e9};
    struct form_builder builder = {0};

    info.model.rthroughputs[WIDTH_NARROW][RESOURCE_ISSUE] = 250;
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++)
        info.model.parameters[parameter] = 1000;
    info.model.weights[DEMAND_CONSTANT][0] = info.model.weights[DEMAND_OUTPUT][0] = 500;
    for (size_t i = 0; i < COUNT(entries); i++)
        form_builder_add(&builder, &entries[i]);

    struct form_table *table = form_builder_freeze(&builder, &info, NULL);
    form_builder_free(&builder);
    REQUIRE(table);
    return table;
}
