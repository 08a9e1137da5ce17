uses = ['base', 'host']
sources = files('aarch64/decode.c', 'block.c', 'instruction.c', 'loop_path.c', 'loops.c', 'trace.c')
if generates and arch == 'x86_64'
  sources += files('x86_64/branch.c', 'x86_64/classify.c', 'x86_64/decode.c', 'x86_64/name.c')
else
  sources += files('no_zydis.c')
endif
if generates
  sources += files('data.c', 'filler.c', 'guard.c', 'kernel.c', 'period.c', 'recipes.c',
                   arch / 'emit.c', arch / 'list.c', arch / 'repeat.c', arch / 'run.c')
endif
needs = [zydis]
