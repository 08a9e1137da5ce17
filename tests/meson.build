unit = static_library('unit', 'unit/unit.c', dependencies: [check, core])

names = ['advice', 'climate', 'curve', 'frame', 'gpu_kernels', 'gpu_roster', 'gpu_trial', 'merge',
         'profile', 'roofline', 'sampler', 'schema', 'search', 'text', 'tick', 'week']
if os == 'linux'
  names += ['quota', 'topology']
endif

foreach name : names
  test(name, executable('unit-' + name, 'unit' / name + '.c', link_with: unit,
                        c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
                        dependencies: [check, probes, daemon]),
       suite: 'unit', timeout: 300)
endforeach

# For the integration tests, which scripts/test runs with pytest.
executable('client-shared', 'tools/client.c', include_directories: includes, link_with: libprobed)
executable('client-static', 'tools/client.c', libprobed_static, include_directories: includes,
           dependencies: msgpack)
executable('watcher', 'tools/watcher.c', include_directories: includes, link_with: libprobed)
executable('foldable', 'tools/foldable.c', dependencies: [probes, core])
if os == 'linux'
  subdir('gpu/cuda')
  subdir('gpu/metal')
  shared_module('sleeper', 'tools/sleeper.c', dependencies: cc.find_library('dl'),
                override_options: ['b_sanitize=none'])
endif

if get_option('fuzz')
  subdir('fuzz')
endif
