unit = static_library('unit', 'unit/unit.c', 'unit/simulator.c', dependencies: [check, core])

names = ['advice', 'calibrator', 'thermal', 'curve', 'cycles', 'explain', 'fit', 'form_table', 'frame', 'gpu_kernels',
         'gpu_device_list', 'gpu_scaling', 'gpu_trial', 'graph', 'merge', 'profile', 'rates', 'roofline', 'replay', 'sampler',
         'search', 'spells', 'store', 'text', 'tick', 'turns', 'week']
if generates
  names += ['evaluate', 'guard', 'kernel']
endif
if generates and arch == 'x86_64' and os == 'linux'
  names += ['inspect']
endif
if os == 'linux'
  names += ['peaks', 'quota', 'topology']
endif

foreach name : names
  test(name, executable('unit-' + name, 'unit' / name + '.c', link_with: unit,
                        c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
                        dependencies: [check, probes, daemon, commands]),
       suite: 'unit', timeout: 300)
endforeach

# For the integration tests, which scripts/test runs with pytest.
executable('client-shared', 'tools/client.c', include_directories: includes, link_with: libprobed)
executable('client-static', 'tools/client.c', libprobed_static, include_directories: includes,
           dependencies: msgpack)
executable('watcher', 'tools/watcher.c', include_directories: includes, link_with: libprobed)
executable('contract', 'tools/contract.c', include_directories: includes, link_with: libprobed)
executable('table-client', 'tools/table_client.c', include_directories: includes,
           link_with: libprobed_code)
executable('code-client', 'tools/code_client.c', include_directories: includes,
           link_with: libprobed_code)
executable('cramped', 'tools/cramped.c', include_directories: includes,
           link_with: [libprobed, libprobed_code],
           dependencies: threads, # A sanitizer's frames are several times larger.
           c_args: '-DSTACK_BYTES=@0@'.format(get_option('b_sanitize') == 'none' ? 16384 : 1048576))
executable('llvm-client', 'tools/llvm_client.c', dependencies: libprobed_llvm)
executable('make-table', 'tools/make_table.c', dependencies: core)
executable('replay-model', 'tools/replay_model.c', dependencies: core)
if generates
  executable('check-generated', 'tools/check_generated.c', dependencies: probes)
  executable('check-blocks', 'tools/check_blocks.c', dependencies: probes)
endif
if os == 'linux'
  executable('describe-topology', 'tools/describe_topology.c', dependencies: probes)
  executable('foldable', 'tools/foldable.c', dependencies: probes)
  if generates
    executable('confined', 'tools/confined.c', dependencies: probes)
  endif
  plain = ['b_sanitize=none', 'optimization=1', 'debug=true']
  executable('hot-program', 'tools/hot_program.c', dependencies: threads, override_options: plain,
             link_with: shared_library('hot', 'tools/hot_library.c', override_options: plain))
  executable('forbid-sampling', 'tools/forbid_sampling.c', dependencies: seccomp)
  subdir('gpu/cuda')
  subdir('gpu/metal')
  shared_module('sleeper', 'tools/sleeper.c', dependencies: cc.find_library('dl'),
                override_options: ['b_sanitize=none'])
  if get_option('b_sanitize').contains('address')
    shared_module('unconfined', 'tools/unconfined.c', override_options: ['b_sanitize=none'])
  endif
  if cc.has_function('__libc_malloc')
    executable('faults', 'tools/faults.c', include_directories: includes, link_with: libprobed,
               link_whole: static_library('saboteur', 'tools/saboteur.c',
                                          include_directories: includes,
                                          override_options: ['b_sanitize=none']))
  endif
  # Sanitizers do not mix, and a fork among threads can deadlock in their allocators.
  if get_option('b_sanitize') == 'none'
    executable('racer', 'tools/racer.c', include_directories: includes, link_with: libprobed,
               dependencies: threads)
    if cc.has_link_argument('-fsanitize=thread')
      executable('racer-tsan', 'tools/racer.c', libprobed_sources, proto_sources,
                 folder_sources['profile'], dependencies: core, override_options: ['optimization=0'],
                 c_args: '-fsanitize=thread', link_args: '-fsanitize=thread')
    endif
  endif
endif

if get_option('fuzz')
  subdir('fuzz')
endif
