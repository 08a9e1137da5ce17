isa_sources = files('classify.c', 'emit.c', 'list.c', 'repeat.c', 'run.c')
