# Built as a user would build a hot loop.
executable('roofline', 'roofline.c', include_directories: includes, link_with: libprobed,
           dependencies: libm, override_options: ['optimization=3'],
           c_args: cc.get_supported_arguments('-march=native', '-ffp-contract=fast', '-funroll-loops'))

# plugin_builds.py builds this itself.
static_library('resize', 'resize.c', build_by_default: false)

# For explain.py.
executable('causes', 'causes.c', dependencies: libm, override_options: ['optimization=3'],
           c_args: cc.get_supported_arguments('-march=native', '-fno-math-errno'))

# For speed.py.
executable('load', 'load.c', dependencies: core)
executable('echo', 'echo.c', dependencies: core)
executable('open', 'open.c', include_directories: includes, link_with: libprobed,
           dependencies: libdl)
executable('predict', 'predict.c', include_directories: includes, link_with: libprobed_code)
executable('lookup', 'lookup.c', include_directories: includes, link_with: libprobed_code)
# For timer.py.
executable('timer', 'timer.c', include_directories: includes, link_with: libprobed_code,
           dependencies: libm)
# loops.py builds these itself. Here they get their warnings, and their flags for the linter.
if arch == 'x86_64'
  static_library('calls', 'calls/kernels.c', 'calls/stopwatch.c', build_by_default: false,
                 c_args: ['-mno-red-zone', '-Wno-missing-prototypes', '-Wno-vla'])
endif
