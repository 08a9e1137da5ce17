uses = []
sources = files('arguments.c', 'encoding.c', 'error.c', 'file.c', 'hex.c', 'key.c', 'terminal.c',
  'text.c', 'words.c')
