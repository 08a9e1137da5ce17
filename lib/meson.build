# Each folder is a static library. Its meson.build sets:
#   uses         the other folders that it may include. The compiler is shown no others.
#   sources
#   instruments  kernels in C, which no build type or sanitizer may change
#   needs        the outside libraries whose headers it includes
# A program takes only the objects that it refers to, and names the outside libraries that those need.

# The fuzzers link the same objects as the programs, which ignore the coverage that they count.
fuzz_args = get_option('fuzz') ? ['-fsanitize=fuzzer-no-link,float-cast-overflow'] : []

archives = {}
folder_sources = {}
foreach folder : ['base', 'host', 'timing', 'profile', 'isa', 'table', 'predict', 'learn', 'run', 'probes']
  instruments = []
  needs = []
  subdir(folder)

  run_command(find_program('../scripts/link-folders'), meson.current_build_dir() / 'seen' / folder,
              meson.current_source_dir(), folder, uses, check: true)
  seen = [declare_dependency(compile_args: '-I' + meson.current_build_dir() / 'seen' / folder,
                             include_directories: '../include')]
  foreach outside : needs
    seen += declare_dependency(dependencies: outside).partial_dependency(compile_args: true,
                                                                         includes: true)
  endforeach

  objects = []
  if instruments.length() > 0
    objects = static_library(folder + '-instruments', instruments, dependencies: seen,
      implicit_include_directories: false,
      override_options: ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
    ).extract_all_objects(recursive: false)
  endif
  archives += {folder: static_library(folder, sources, objects: objects, dependencies: seen,
    implicit_include_directories: false, override_options: ['b_lto=false'],
    c_args: folder in ['timing', 'run', 'probes'] ? [] : fuzz_args)}
  folder_sources += {folder: sources}
endforeach
