libprobed_sources = files('libprobed/attempts.c', 'libprobed/lookup.c', 'libprobed/measure.c',
                          'libprobed/open.c', 'libprobed/options.c', 'libprobed/watch.c')
libraries = {
  'probed': {
    'sources': libprobed_sources, 'dependencies': [],
    'description': 'The measured costs of this machine',
  },
  'probed-code': {
    'sources': files('libprobed/options.c', 'libprobed-code/branches.c', 'libprobed-code/predict.c',
                     'libprobed-code/table.c', 'libprobed-code/timer.c'),
    'dependencies': [libm, zydis],
    'description': 'The cost of instructions and code on this machine',
  },
}

shared = {}
static = {}
unsealed = {}
foreach name, library : libraries
  archive = static_library(name + '-unsealed', library['sources'], include_directories: includes,
    dependencies: [msgpack, library['dependencies']], override_options: ['b_lto=false'])
  unsealed += {name: archive}
  shared += {name: shared_library(name, objects: archive.extract_all_objects(recursive: false),
    link_with: all_archives, dependencies: [msgpack, library['dependencies']], version: '1.0.0',
    install: true)}
  static += {name: custom_target(input: [archive, all_archives], output: 'lib@0@.a'.format(name),
    command: [find_program('../scripts/seal-archive'), '@OUTPUT@', find_program('ar'),
              os == 'darwin' ? 'none' : find_program('objcopy'), cc.cmd_array(), '--', '@INPUT@'],
    install: true, install_dir: get_option('libdir'))}
  import('pkgconfig').generate(name: name, description: library['description'],
    libraries: ['-L${libdir}', '-l' + name], requires_private: msgpack.name(),
    libraries_private: library['dependencies'])
endforeach
libprobed = shared['probed']
libprobed_static = static['probed']
libprobed_code = shared['probed-code']
install_headers('../include/probed.h', '../include/probed_code.h')
subdir('llvm')

to_prefix = []
foreach part : get_option('libdir').split('/')
  to_prefix += '..'
endforeach
foreach name : ['probed-config.cmake', 'probed-config-version.cmake']
  configure_file(input: name + '.in', output: name, install_dir: get_option('libdir') / 'cmake/probed',
    configuration: {'version': meson.project_version(), 'llvm_version': major,
                    'to_includedir': '/'.join(to_prefix) / get_option('includedir'),
                    'llvm_headers': llvm['headers'], 'llvm_libdir': llvm['libdir']})
endforeach

probectl_sources = files(
  'probectl/await.c', 'probectl/command.c', 'probectl/csv.c', 'probectl/curve.c', 'probectl/diff.c',
  'probectl/diff_forms.c', 'probectl/fingerprint.c', 'probectl/form_text.c', 'probectl/format.c',
  'probectl/get.c', 'probectl/grid.c', 'probectl/history.c', 'probectl/instructions.c',
  'probectl/load.c', 'probectl/measure.c', 'probectl/overview.c',
  'probectl/roofline.c', 'probectl/save.c', 'probectl/show.c', 'probectl/source.c',
  'probectl/status.c', 'probectl/trend.c', 'probectl/verify.c', 'probectl/waiting.c',
  'probectl/watch.c',
)

probectl_sources += files(
  'probectl/code/answer.c', 'probectl/code/assembler.c', 'probectl/code/disassembly.c',
  'probectl/code/file.c', 'probectl/code/input.c', 'probectl/code/input_block.c',
  'probectl/code/listing_check.c', 'probectl/code/listing_line.c', 'probectl/code/marked.c',
  'probectl/code/predict.c', 'probectl/code/regions.c', 'probectl/code/registers.c',
  'probectl/code/source_file.c', 'probectl/code/statements.c', 'probectl/code/time.c',
)

probectl_sources += files(
  'probectl/program/demangle.c', 'probectl/program/find.c', 'probectl/program/mach_o.c',
  'probectl/program/program.c', 'probectl/program/relocate.c', 'probectl/program/tool.c',
)
probectl_sources += files(
  'probectl/explain/cause.c', 'probectl/explain/evidence.c', 'probectl/explain/explain.c',
  'probectl/explain/facts.c', 'probectl/explain/hot_loops.c', 'probectl/explain/inspect.c',
  'probectl/explain/launch.c', 'probectl/explain/mappings.c', 'probectl/explain/pace.c',
  'probectl/explain/summary.c',
)
if os == 'linux'
  probectl_sources += files('probectl/program/dwarf.c', 'probectl/program/elf.c')
else
  probectl_sources += files('probectl/program/no_elf.c')
endif

probectl_sources += files(
  'probectl/export/c_header.c', 'probectl/export/compiler.c', 'probectl/export/csv.c',
  'probectl/export/env.c', 'probectl/export/export.c', 'probectl/export/flags.c',
  'probectl/export/glibc.c', 'probectl/export/json.c', 'probectl/export/prometheus.c',
  'probectl/export/plugin.c', 'probectl/export/symbols.c',
)

probectl_sources += files(
  'probectl/report/forms.c',
  'probectl/report/history.c', 'probectl/report/instructions.c', 'probectl/report/memory.c',
  'probectl/report/page.c', 'probectl/report/plot.c', 'probectl/report/report.c',
  'probectl/report/roofline.c', 'probectl/report/summary.c', 'probectl/report/tables.c',
)
probectl_sources += custom_target(input: 'probectl/report/report.css', output: 'report_css.c',
                                  capture: true, command: [embed, 'embedded_report_css', '@INPUT@'])
probectl_sources += custom_target(input: 'probectl/report/forms.js', output: 'forms_js.c',
                                  capture: true, command: [embed, 'embedded_forms_js', '@INPUT@'])

commands = declare_dependency(
  link_with: static_library('commands', probectl_sources,
                            dependencies: [probes, elfutils]),
  dependencies: [probes, elfutils],
)
probectl = executable('probectl', 'probectl/main.c', dependencies: commands, install: true)
