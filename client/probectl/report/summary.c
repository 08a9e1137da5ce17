/* The top of the page: what the machine is, and its headline figures. */
#include <inttypes.h>
#include <math.h>

#include "client/probectl/report/sections.h"
#include "lib/base/text.h"

static const struct {
    const char *key, *label;
} headlines[] = {
    {"cpu.clock.current", "Clock"},
    {"cpu.simd.f32.peak", "f32, one core"},
    {"cpu.simd.f32.peak_all", "f32, all cores"},
    {"mem.read.bandwidth_all", "Memory read, all cores"},
    {"mem.latency_ns", "Memory latency"},
    {"cpu.mispredict.penalty", "Mispredicted branch"},
};

const char *report_machine_name(const struct page *page)
{
    const char *name = page_note(page, "machine", "cpu_name");

    return *name ? name : "Unnamed machine";
}

static void add_fact(struct page *page, const char *text)
{
    if (*text)
        page_add(page, "<li>%s</li>", text);
}

/* Only x86-64's identity has a family and a model. */
static void add_model(struct page *page)
{
    const char *id = page_note(page, "machine", "cpu_id");
    char parts[4][32];

    if (text_equal(page_note(page, "machine", "arch"), "x86_64") &&
        sscanf(id, "%31[^:]:%31[^:]:%31[^:]:%31[^:]", parts[0], parts[1], parts[2], parts[3]) == 4)
        page_add(page, "<li>%s family %s, model %s, stepping %s</li>", parts[0], parts[1], parts[2],
                 parts[3]);
    else
        add_fact(page, id);
}

static void add_cores(struct page *page, const char *device)
{
    probed_record cores = page_find(page, "%s.cores.count", device);

    if (cores.key)
        page_add(page, "<li>%s %s core%s</li>", page_amount(cores, "").chars,
                 page_note(page, device, "core_type"), cores.value == 1 ? "" : "s");
}

static void add_gpu(struct page *page, const char *device)
{
    const char *name = page_note(page, device, "name");

    if (*name)
        page_add(page, "<li>%s%s</li>", name,
                 text_equal(page_note(page, device, "kind"), "software") ? " (software GPU)" : "");
}

static void add_each(struct page *page, const char *class, report_device_fn *add)
{
    char device[DEVICE_SIZE];

    for (size_t number = 0; number < DEVICES_MAX; number++) {
        key_name_device(device, class, number);
        add(page, device);
    }
}

static void add_facts(struct page *page)
{
    probed_record memory = page_find(page, "mem.node.size");
    double newest = 0;

    for (size_t i = 0; i < profile_count(page->profile); i++)
        newest = fmax(newest, profile_record(page->profile, i).measured_at);
    page_add(page, "<ul class=\"facts\">");
    add_model(page);
    add_each(page, "cpu", add_cores);
    if (memory.key)
        page_add(page, "<li>%s%s</li>", page_amount(memory, memory.unit).chars,
                 page_has_key(page, "mem:*") ? " in the first node" : "");
    add_each(page, "gpu", add_gpu);
    add_fact(page, page_note(page, "machine", "arch"));
    add_fact(page, page_note(page, "machine", "os"));
    if (newest > 0)
        add_fact(page, format("measured %.16s", format_local_time(newest).chars).chars);
    page_add(page, "</ul>\n");
}

static void add_ratios(struct page *page)
{
    static const char *const operations[] = {"add", "mul", "shl"};

    if (!page_has_key(page, "cpu.*.i64.ratio"))
        return;
    page_add(page, "<div class=\"ratios\"><dt>Latency of add : mul : shl</dt><dd>");
    for (size_t i = 0; i < COUNT(operations); i++) {
        page_add(page, "%s", i > 0 ? " : " : "");
        page_figure(page, page_find(page, "cpu.%s.i64.ratio", operations[i]), false);
    }
    page_add(page, "</dd></div>\n");
}

static void add_headlines(struct page *page)
{
    bool several_kinds = page_has_key(page, "cpu:*");
    bool several_nodes = page_has_key(page, "mem:*");

    page_add(page, "<dl>");
    add_ratios(page);
    for (size_t i = 0; i < COUNT(headlines); i++) {
        probed_record record = page_find(page, "%s", headlines[i].key);

        if (!record.key)
            continue;
        page_add(page, "<div><dt>%s</dt><dd>", headlines[i].label);
        page_figure(page, record, false);
        page_add(page, " <small>%s</small></dd></div>\n", record.unit);
    }
    page_add(page, "</dl>\n<p>%s%s",
             several_kinds ? "These are for the fastest kind of core. " : "",
             several_nodes ? "Memory is the first node's. " : "");
    page_add(page, "A <span class=\"noisy\">~</span> or a hollow point is noisy: the machine was "
                   "too busy for a clean sample.</p>\n");
}

void report_summary(struct page *page)
{
    struct profile_summary summary = profile_summary(page->profile);

    page_add(page,
             "<header><div class=\"top\"><h1>%s</h1>\n"
             "<p><b>probed</b> fingerprint <code>%s</code>%s</p></div>\n",
             report_machine_name(page), format("%016" PRIx64, summary.fingerprint).chars,
             summary.settled ? ", settled" : ", not settled");
    add_facts(page);
    add_headlines(page);
    page_add(page, "</header>\n");
}
