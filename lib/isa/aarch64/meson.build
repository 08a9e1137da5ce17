isa_sources = files('decode.c', 'emit.c', 'list.c', 'run.c')
