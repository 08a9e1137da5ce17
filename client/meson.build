libprobed_sources = client_sources + files('libprobed/lookup.c', 'libprobed/open.c',
                                          'libprobed/watch.c')

libprobed = shared_library('probed', libprobed_sources,
  include_directories: includes, dependencies: msgpack, version: '1.0.0', install: true)

unsealed = static_library('probed-unsealed', libprobed_sources,
  include_directories: includes, dependencies: msgpack, override_options: ['b_lto=false'])
libprobed_static = custom_target(input: unsealed, output: 'libprobed.a',
  command: [find_program('../scripts/seal-archive'), '@OUTPUT@', '@INPUT@', find_program('ar'),
            os == 'darwin' ? 'none' : find_program('objcopy'), cc.cmd_array()],
  install: true, install_dir: get_option('libdir'))

install_headers('../include/probed.h')
import('pkgconfig').generate(libprobed, description: 'The measured costs of this machine',
                             requires_private: msgpack.name())

probectl_sources = files(
  'probectl/command.c', 'probectl/curve.c', 'probectl/diff.c', 'probectl/fingerprint.c',
  'probectl/format.c', 'probectl/waiting.c',
  'probectl/get.c', 'probectl/grid.c', 'probectl/history.c', 'probectl/load.c', 'probectl/main.c',
  'probectl/measure.c', 'probectl/overview.c', 'probectl/roofline.c',
  'probectl/save.c', 'probectl/show.c', 'probectl/source.c', 'probectl/status.c',
  'probectl/trend.c', 'probectl/verify.c', 'probectl/watch.c',
)

probectl_sources += files(
  'probectl/export/c_header.c', 'probectl/export/compiler.c', 'probectl/export/csv.c',
  'probectl/export/env.c', 'probectl/export/export.c', 'probectl/export/flags.c',
  'probectl/export/glibc.c', 'probectl/export/json.c', 'probectl/export/prometheus.c',
  'probectl/export/symbols.c',
)

probectl_sources += files(
  'probectl/report/history.c', 'probectl/report/instructions.c', 'probectl/report/memory.c',
  'probectl/report/page.c', 'probectl/report/plot.c', 'probectl/report/report.c',
  'probectl/report/roofline.c', 'probectl/report/summary.c', 'probectl/report/tables.c',
)
probectl_sources += custom_target(input: 'probectl/report/report.css', output: 'report_css.c',
                                  capture: true, command: [embed, 'embedded_report_css', '@INPUT@'])

probectl = executable('probectl', probectl_sources, dependencies: core, install: true)
