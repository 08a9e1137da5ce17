uses = ['base', 'isa']
sources = files('cost.c', 'form_builder.c', 'form_rules.c', 'form_search.c', 'form_table.c',
  'model.c', 'peek.c', 'upgrade.c')
