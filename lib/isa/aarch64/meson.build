isa_sources = files('emit.c', 'list.c', 'repeat.c', 'run.c')
