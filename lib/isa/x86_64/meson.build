isa_sources = files('classify.c', 'decode.c', 'emit.c', 'list.c', 'name.c', 'run.c')
