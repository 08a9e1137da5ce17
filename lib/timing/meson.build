uses = ['base']
sources = files('calibrator.c', 'contention.c', 'cycles.c', 'estimate.c', 'readings.c',
  'recording.c', 'sampler.c', 'shared.c', 'stopwatch.c', 'tick.c', 'turns.c')
sources += files('counter' / (fs.is_file('counter' / arch + '.c') ? arch : 'portable') + '.c')
instruments = files('buster.c')
