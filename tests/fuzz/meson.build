fuzz = declare_dependency(
  link_with: static_library('fuzz', 'fuzz.c', 'sample.c', dependencies: core),
  dependencies: core,
  compile_args: fuzz_args,
)
configure_file(input: '../fixtures/format-1.profile', output: '@PLAINNAME@', copy: true)

# Beyond the core, a target compiles what it tests again, with coverage. libFuzzer brings main().
fuzzed_commands = static_library('fuzz-commands', probectl_sources, dependencies: [fuzz, elfutils],
                          override_options: ['optimization=0'], build_by_default: false)
programs = [executable('fuzz-seeds', 'seeds.c', dependencies: fuzz, build_by_default: false)]
foreach name, extra : {'request': [], 'profile': [], 'table': [], 'json': [], 'code': [],
                       'sensors': files('../../daemon/thermal/policy.c')}
  programs += executable('fuzz-' + name, name + '.c', extra, dependencies: [fuzz, libuv, elfutils],
                         link_with: name in ['json', 'code'] ? fuzzed_commands : [],
                         link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
alias_target('fuzzers', programs)
