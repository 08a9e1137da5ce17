uses = ['base', 'host', 'isa', 'learn', 'predict', 'table', 'timing']
if generates
  sources = files('blocks.c', 'cases.c', 'chunk.c', 'evaluate.c', 'experiments.c', 'footprint.c',
    'layout.c', 'pages.c', 'rehearsal.c')
else
  sources = files('unsupported.c')
endif
