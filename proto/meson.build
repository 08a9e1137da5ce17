client_sources += files(
  'codec.c', 'connection.c', 'frame.c', 'inbox.c', 'paths.c', 'profile_file.c', 'rpc.c', 'value.c',
  'writer.c',
)
core_sources += files('answers.c', 'json.c', 'json_read.c')

# All that the programs share.
core = declare_dependency(
  link_with: static_library('core', client_sources, core_sources, include_directories: includes,
                            dependencies: [msgpack, jansson]),
  include_directories: includes,
  dependencies: [msgpack, jansson, iconv, libm, threads],
)
