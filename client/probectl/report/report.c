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
} layout[] = {
    {"cpu", {report_core_roofline, report_memory_curve}},
    {"cpu", {report_all_cores_roofline}},
    {"advice", {report_advice}},
    {"gpu", {report_gpu_roofline, report_gpu_rates}},
    {"cpu", {report_matrix_rates}},
    {"cpu", {report_instructions}},
};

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
            for (size_t i = 0; i < COUNT(layout[row].cards) && layout[row].cards[i]; i++)
                layout[row].cards[i](page, device);
        }
    }
    if (forms)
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
