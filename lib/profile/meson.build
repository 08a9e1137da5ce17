uses = ['base']
sources = files('advice.c', 'derive.c', 'draft.c', 'explain.c', 'groups.c', 'merge.c', 'metric.c',
  'plausibility.c', 'profile.c', 'profile_build.c', 'rates.c', 'roofline.c', 'rounding.c')
