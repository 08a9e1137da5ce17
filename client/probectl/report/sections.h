/* The parts of the report. One that is about a device writes nothing if it has no such figures. */
#pragma once

#include "client/probectl/report/page.h"
#include "client/probectl/source.h"

const char *report_machine_name(const struct page *page);
void report_summary(struct page *page);

typedef void report_device_fn(struct page *page, const char *device);

report_device_fn report_core_roofline;
report_device_fn report_all_cores_roofline;
report_device_fn report_gpu_roofline;
report_device_fn report_memory_curve;
report_device_fn report_advice;
report_device_fn report_instructions;
report_device_fn report_matrix_rates;
report_device_fn report_gpu_rates;

void report_forms(struct page *page, const struct form_table *forms);
void report_history(struct page *page, struct source *source);
void report_unavailable(struct page *page);
void report_every_figure(struct page *page);
