uses = ['base', 'host', 'isa', 'learn', 'predict', 'profile', 'run', 'table', 'timing']
sources = files('measuring_context.c', 'probe.c', 'team.c', 'timer.c')
foreach name : ['calibration', 'check', 'cpu', 'facts', 'instructions', 'lane', 'lookup',
  'mispredict', 'op', 'operation', 'operations_lane', 'operations_whole', 'peaks']
  sources += files('cpu' / name + '.c')
endforeach
foreach name : ['arena', 'caches', 'cold', 'curve', 'dram', 'memory', 'stream', 'threads', 'timing']
  sources += files('memory' / name + '.c')
endforeach
foreach name : generates ? ['forms', 'instructions', 'job', 'learn'] : ['unsupported']
  sources += files('instructions' / name + '.c')
endforeach

sources += files('matrix/matrix.c', 'matrix/peaks.c', 'matrix/search.c', 'matrix/sweep.c',
  'matrix/unit.c')
sources += files('matrix/units' / (arch in ['aarch64', 'x86_64'] ? arch : 'portable') + '.c')
if arch == 'aarch64'
  sources += files('matrix/units/aarch64/apple_amx.c', 'matrix/units/aarch64/apple_amx_modes.c',
                   'matrix/units/aarch64/sme.c')
endif

subdir('gpu')
sources += gpu_sources
needs = [hwloc, threads, khronos]

has_ops = get_option('isa') == 'native' and fs.is_file('cpu/ops' / arch + '.c')
has_stream = fs.is_file('memory/stream' / arch + '.c')
instruments = files('cpu/ops' / (has_ops ? arch : 'portable') + '.c', 'cpu/scalar.c',
  'memory/chase.c',
                    'memory/stream' / (has_stream ? arch : 'portable') + '.c')
