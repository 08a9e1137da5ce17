# What libprobed needs of lib/. It may not use libm.
client_sources = files(
  'base/error.c', 'base/file.c', 'base/text.c',
  'profile/explain.c', 'profile/key.c', 'profile/metric.c', 'profile/profile.c',
  'profile/profile_build.c', 'profile/roofline.c', 'profile/table.c', 'profile/words.c',
  'host' / os / 'client.c',
)

# What libprobed-code adds to that.
code_sources = files(
  'isa/instruction.c',
  'model/cost.c', 'model/form_builder.c', 'model/form_search.c', 'model/form_table.c',
)

core_sources = files(
  'base/arguments.c', 'base/terminal.c',
  'profile/advice.c', 'profile/derive.c', 'profile/merge.c', 'profile/rounding.c',
  'profile/plausibility.c', 'model/form_rules.c',
  'host/load.c', 'host' / os / 'load.c',
  'host/machine.c', 'host' / os / 'machine.c', 'host' / os / 'process.c',
  'host' / os / 'sensors.c', 'host' / os / 'service.c',
)

counter = fs.is_file('timing/counter' / arch + '.c') ? arch : 'portable'
isa = get_option('isa') == 'native' and fs.is_file('probes/cpu/isa' / arch + '.c') ? arch : 'portable'
stream = fs.is_file('probes/memory/stream' / arch + '.c') ? arch : 'portable'
units = files('probes/matrix/units' / (arch in ['aarch64', 'x86_64'] ? arch : 'portable') + '.c')
if arch == 'aarch64'
  units += files('probes/matrix/units/aarch64/apple_amx.c',
                 'probes/matrix/units/aarch64/apple_amx_modes.c',
                 'probes/matrix/units/aarch64/sme.c')
endif

# With one ISA file, these need only libc.
form_sources = files(
  'probes/cpu/form.c', 'probes/cpu/lane.c', 'probes/cpu/operation.c',
  'probes/cpu/operations_lane.c', 'probes/cpu/operations_whole.c',
  'host' / os / 'cpu_flags.c',
)

# Kernels in C are measuring instruments: no build type or sanitizer may change them.
kernels = static_library('kernels', 'probes/cpu/isa' / isa + '.c', 'probes/cpu/scalar.c',
  'probes/memory/stream' / stream + '.c', 'probes/memory/chase.c', 'timing/buster.c',
  include_directories: includes,
  override_options: ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
)

subdir('probes/gpu')

generator_sources = files('isa/data.c', 'isa/guard.c', 'isa/kernel.c', 'isa/period.c',
                          'isa/recipes.c', 'host' / os / 'sandbox.c')
if generates
  subdir('isa' / arch)
  instructions_sources = isa_sources + generator_sources + files(
    'probes/instructions/chunk.c', 'probes/instructions/evaluate.c',
    'probes/instructions/instructions.c')
else
  instructions_sources = files('probes/instructions/unsupported.c')
endif

probes_sources = instructions_sources + form_sources + units + gpu_sources + files(
  'host/topology.c', 'host' / os / 'gpus.c', 'host' / os / 'quota.c',
  'timing/counter' / counter + '.c',
  'timing/contention.c', 'timing/cycles.c', 'timing/estimate.c', 'timing/readings.c',
  'timing/recording.c', 'timing/sampler.c', 'timing/shared.c', 'timing/stopwatch.c',
  'timing/tick.c',
  'probes/probe.c', 'probes/station.c', 'probes/team.c',
  'probes/cpu/cpu.c', 'probes/cpu/facts.c', 'probes/cpu/instructions.c', 'probes/cpu/mispredict.c',
  'probes/cpu/peaks.c',
  'probes/matrix/matrix.c', 'probes/matrix/peaks.c', 'probes/matrix/search.c',
  'probes/matrix/sweep.c', 'probes/matrix/unit.c',
  'probes/memory/arena.c', 'probes/memory/caches.c', 'probes/memory/cold.c',
  'probes/memory/curve.c', 'probes/memory/dram.c', 'probes/memory/memory.c',
  'probes/memory/stream.c', 'probes/memory/threads.c', 'probes/memory/timing.c',
)
probes = declare_dependency(
  link_with: static_library('probes', probes_sources, link_whole: kernels,
                            include_directories: includes,
                            dependencies: [hwloc, threads, khronos, zydis, seccomp]),
  dependencies: [hwloc, threads, libm, libdl, zydis, seccomp],
)
