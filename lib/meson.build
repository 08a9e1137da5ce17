# What libprobed needs of lib/. It may not use libm.
client_sources = files(
  'base/error.c', 'base/file.c', 'base/text.c',
  'profile/explain.c', 'profile/key.c', 'profile/metric.c', 'profile/profile.c',
  'profile/profile_build.c', 'profile/roofline.c', 'profile/table.c', 'profile/words.c',
  'table/peek.c',
  'host/child.c', 'host' / os / 'client.c', 'host' / os / 'identity.c',
)

# What libprobed-code adds to that.
code_sources = files(
  'isa/aarch64/decode.c', 'isa/block.c', 'isa/instruction.c', 'isa/loops.c',
  'isa/loop_path.c', 'isa/trace.c',
  'table/cost.c', 'table/form_builder.c', 'table/form_search.c', 'table/form_table.c',
  'table/model.c', 'table/upgrade.c', 'host' / os / 'memory.c',
  'predict/counts.c', 'predict/dependencies.c', 'predict/explain.c', 'predict/graph.c',
  'predict/correction.c', 'predict/memory.c', 'predict/modes.c', 'predict/predict.c',
  'predict/steps.c', 'predict/units.c', 'predict/waits.c',
)
if generates and arch == 'x86_64'
  code_sources += files('isa/x86_64/branch.c', 'isa/x86_64/decode.c', 'isa/x86_64/name.c')
else
  code_sources += files('isa/no_zydis.c')
endif

core_sources = files(
  'base/arguments.c', 'base/encoding.c', 'base/hex.c', 'base/terminal.c',
  'profile/advice.c', 'profile/derive.c', 'profile/groups.c', 'profile/merge.c',
  'profile/plausibility.c', 'profile/rates.c', 'profile/rounding.c', 'table/form_rules.c',
  'timing/cycles.c',
  'learn/check.c', 'learn/observation.c', 'learn/parameters.c', 'learn/uses.c', 'learn/weights.c',
  'host/load.c', 'host/machine.c', 'host/supervisor.c',
  'host' / os / 'affinity.c', 'host' / os / 'load.c', 'host' / os / 'machine.c',
  'host' / os / 'parent.c', 'host' / os / 'peer.c', 'host' / os / 'perf.c',
  'host' / os / 'sensors.c', 'host' / os / 'service.c', 'host' / os / 'speculation.c',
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
  'probes/cpu/check.c', 'probes/cpu/form.c', 'probes/cpu/lane.c', 'probes/cpu/lookup.c',
  'probes/cpu/operation.c', 'probes/cpu/operations_lane.c', 'probes/cpu/operations_whole.c',
  'host' / os / 'cpu_flags.c',
)

# Kernels in C are measuring instruments: no build type or sanitizer may change them.
instrument = ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']
cpu_kernels = static_library('cpu-kernels', 'probes/cpu/isa' / isa + '.c', 'probes/cpu/scalar.c',
  include_directories: includes, override_options: instrument)
kernels = static_library('kernels', 'probes/memory/stream' / stream + '.c', 'probes/memory/chase.c',
  'timing/buster.c', include_directories: includes, override_options: instrument)

# The sampler, which libprobed-code has too. It needs those CPU kernels and libm.
sampler_sources = form_sources + files(
  'probes/cpu/calibration.c', 'probes/timer.c', 'timing/counter' / counter + '.c',
  'timing/calibrator.c', 'timing/contention.c', 'timing/cycles.c', 'timing/estimate.c',
  'timing/readings.c', 'timing/recording.c', 'timing/sampler.c', 'timing/stopwatch.c',
  'timing/tick.c', 'timing/turns.c',
)

subdir('probes/gpu')

if generates
  subdir('isa' / arch)
  blocks_sources = isa_sources + files(
    'isa/data.c', 'isa/guard.c', 'host' / os / 'sandbox.c', 'run/blocks.c', 'run/cases.c',
    'run/footprint.c', 'run/layout.c', 'run/pages.c', 'run/rehearsal.c',
    'host' / os / 'signal_stack.c')
  instructions_sources = files(
    'isa/filler.c', 'isa/kernel.c', 'isa/period.c', 'isa/recipes.c',
    'learn/body.c', 'learn/choices.c', 'learn/fillers.c', 'learn/loops.c', 'learn/mixes.c',
    'learn/trials.c', 'learn/vocabulary' / arch + '.c', 'run/experiments.c',
    'run/chunk.c', 'run/evaluate.c', 'probes/instructions/forms.c',
    'probes/instructions/instructions.c', 'probes/instructions/job.c',
    'probes/instructions/learn.c')
else
  blocks_sources = files('run/unsupported.c')
  instructions_sources = files('probes/instructions/unsupported.c')
endif

# Timing any machine code, which probectl does too.
blocks = declare_dependency(
  link_with: static_library('blocks', blocks_sources, sampler_sources, link_whole: cpu_kernels,
                            include_directories: includes, dependencies: [zydis, seccomp]),
  dependencies: [libm, zydis, seccomp],
)

topology = declare_dependency(
  link_with: static_library('topology', 'host/kinds.c', 'host/topology.c', 'host' / os / 'design.c',
                            include_directories: includes, dependencies: hwloc),
  dependencies: hwloc,
)

probes_sources = instructions_sources + units + gpu_sources + files(
  'host' / os / 'gpus.c', 'host' / os / 'quota.c', 'timing/shared.c',
  'probes/probe.c', 'probes/measuring_context.c', 'probes/team.c',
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
                            dependencies: [hwloc, threads, khronos]),
  dependencies: [blocks, topology, threads, libdl],
)
