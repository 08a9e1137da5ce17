uses = ['base', 'isa', 'table']
sources = files('correction.c', 'counts.c', 'dependencies.c', 'explain.c', 'graph.c', 'memory.c',
  'modes.c', 'predict.c', 'steps.c', 'units.c', 'waits.c')
