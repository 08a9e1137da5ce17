uses = ['base', 'isa', 'predict', 'table', 'timing']
sources = files('check.c', 'observation.c', 'parameters.c', 'uses.c', 'weights.c')
if generates
  sources += files('body.c', 'choices.c', 'fillers.c', 'loops.c', 'mixes.c', 'trials.c',
                   'vocabulary' / arch + '.c')
endif
