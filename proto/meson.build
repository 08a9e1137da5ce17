proto_sources = files('answers.c', 'codec.c', 'connection.c', 'form_answers.c', 'form_codec.c',
  'form_fetch.c', 'form_file.c', 'frame.c', 'inbox.c', 'json.c', 'json_read.c', 'machine.c',
  'paths.c', 'profile_file.c', 'quality.c', 'rpc.c', 'saved_profile.c', 'user_cache.c', 'value.c',
  'waiting.c', 'writer.c')
archives += {'proto': static_library('proto', proto_sources, include_directories: includes,
  c_args: fuzz_args, override_options: ['b_lto=false'],
  dependencies: [msgpack, jansson.partial_dependency(compile_args: true, includes: true)])}

# Each before those that it uses, as a linker needs them.
all_archives = []
foreach name : ['proto', 'probes', 'run', 'learn', 'predict', 'table', 'isa', 'profile', 'timing',
  'host', 'base']
  all_archives += archives[name]
endforeach

core = declare_dependency(link_with: all_archives, include_directories: includes,
                          dependencies: [msgpack, jansson, iconv, libm, threads, zydis])

# For a program that also measures.
probes = declare_dependency(dependencies: [core, hwloc, seccomp, libdl])
