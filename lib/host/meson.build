uses = ['base']
sources = files('child.c', 'kinds.c', 'load.c', 'supervisor.c', 'topology.c')
foreach name : ['affinity', 'client', 'cpu_flags', 'design', 'gpus', 'identity', 'load', 'machine',
  'memory', 'parent', 'peer', 'perf', 'quota', 'sensors', 'service', 'signal_stack', 'speculation']
  sources += files(os / name + '.c')
endforeach
if generates
  sources += files(os / 'sandbox.c')
endif
needs = [hwloc, seccomp]
