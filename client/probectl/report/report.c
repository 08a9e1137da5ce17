/* `probectl report`: the order of the page, and where it goes. */
#include <unistd.h>

#include "client/probectl/command.h"
#include "client/probectl/report/sections.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define DEFAULT_PATH "probed-report.html"

extern const char embedded_report_css[];

/* Each row is written for every device of its class in turn. */
static const struct {
    const char *class;
    report_device_fn *cards[2];
    const char *titles[2], *keys[2]; /* for a note, if the first device has no such card */
} layout[] = {
    {"cpu",
     {report_core_roofline, report_memory_curve},
     {"Roofline, one core", "Memory curve"},
     {"cpu.simd.f32.peak mem.read.bandwidth", "cpu.curve.*"}},
    {"cpu",
     {report_all_cores_roofline},
     {"Roofline, all cores"},
     {"cpu.simd.f32.peak_all mem.read.bandwidth_all"}},
    {"advice", {report_advice}, {"Advice for code generators"}, {"advice.*"}},
    {"gpu", {report_gpu_roofline, report_gpu_rates}, {NULL, "GPU rates"}, {NULL, "gpu.*"}},
    {"cpu", {report_matrix_rates}, {"Matrix unit"}, {"cpu.matrix.*"}},
    {"cpu", {report_instructions}, {"Instructions"}, {"cpu.add.i64.latency"}},
};

/* `keys` has a space between those that the card needs. */
static void add_absence(struct page *page, const char *title, const char *keys)
{
    struct text list = format("%s", keys);
    probed_error reason = {0};
    char *rest = NULL;

    for (char *key = strtok_r(list.chars, " ", &rest); key; key = strtok_r(NULL, " ", &rest))
        if (!page_has_key(page, key))
            profile_explain(page->profile, key, &reason);
    page_open_card(page, "absent", title, NULL);
    page_add(page, "<p>Not shown: %s.</p>\n",
             reason.code == PROBED_ERROR_UNAVAILABLE || reason.code == PROBED_ERROR_NOT_READY
                 ? reason.message
                 : "the profile lacks the figures for it");
    page_close_card(page);
}

static void write_head(struct page *page, bool has_script)
{
    page_add(page, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                   "<meta http-equiv=\"Content-Security-Policy\" "
                   "content=\"default-src 'none'; style-src 'unsafe-inline'");
    if (has_script)
        page_add(page, "; script-src 'unsafe-inline'");
    page_add(page,
             "\">\n"
             "<title>%s · probed</title>\n<style>\n",
             report_machine_name(page));
    write_raw(&page->html, embedded_report_css, strlen(embedded_report_css));
    page_add(page, "</style></head>\n");
}

static void write_page(struct page *page, struct source *source, const struct form_table *forms)
{
    char device[DEVICE_SIZE];

    write_head(page, forms);
    page_add(page, "<body>\n");
    report_summary(page);
    page_add(page, "<main>\n");
    for (size_t row = 0; row < COUNT(layout); row++) {
        for (size_t number = 0; number < DEVICES_MAX; number++) {
            key_name_device(device, layout[row].class, number);
            for (size_t i = 0; i < COUNT(layout[row].cards) && layout[row].cards[i]; i++) {
                size_t before = page->html.size;

                layout[row].cards[i](page, device);
                if (number == 0 && page->html.size == before && layout[row].titles[i])
                    add_absence(page, layout[row].titles[i], layout[row].keys[i]);
            }
        }
    }
    report_forms(page, forms);
    report_history(page, source);
    report_unavailable(page);
    report_every_figure(page);
    page_add(page, "</main></body></html>\n");
}

static bool deliver(const struct writer *html, const char *path, probed_error *error)
{
    if (!path && isatty(STDOUT_FILENO))
        return file_replace(DEFAULT_PATH, html->data, html->size, error) &&
               puts("Wrote " DEFAULT_PATH) >= 0;
    if (path && !text_equal(path, "-"))
        return file_replace(path, html->data, html->size, error);
    return fwrite(html->data, 1, html->size, stdout) == html->size ||
           FAIL_ERRNO(error, "cannot write the output");
}

bool command_report(struct invocation *invocation, probed_error *error)
{
    struct profile *profile = command_profile_to_keep(invocation, error);
    struct page page = {.profile = profile};
    const struct form_table *forms;
    bool ok = profile && command_forms_to_keep(invocation, &forms, error);

    if (ok)
        write_page(&page, &invocation->source, forms);
    ok = ok && (!page.html.failed || FAIL_MEMORY(error)) &&
         deliver(&page.html, invocation->word_count ? invocation->words[0] : NULL, error);
    writer_free(&page.html);
    free(profile);
    return ok;
}
