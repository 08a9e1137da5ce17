client_sources += files(
  'codec.c', 'connection.c', 'frame.c', 'inbox.c', 'paths.c', 'profile_file.c', 'quality.c',
  'rpc.c', 'user_cache.c', 'value.c', 'writer.c',
)
code_sources += files('form_codec.c', 'form_fetch.c', 'form_file.c')
core_sources += files('answers.c', 'form_answers.c', 'json.c', 'json_read.c',
                      'saved_profile.c', 'waiting.c')

# The fuzzers link the same objects as the programs, which ignore the coverage that they count.
fuzz_args = get_option('fuzz') ? ['-fsanitize=fuzzer-no-link,float-cast-overflow'] : []

# All that the programs share.
core = declare_dependency(
  link_with: static_library('core', client_sources, code_sources, core_sources,
                            include_directories: includes,
                            c_args: fuzz_args, dependencies: [msgpack, jansson, zydis]),
  include_directories: includes,
  dependencies: [msgpack, jansson, iconv, libm, threads, zydis],
)
