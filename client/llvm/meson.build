# A plugin for each LLVM that is installed, and the library for the newest of them.
libprobed_llvm = disabler()
wanted = get_option('llvm').disable_auto_if(meson.is_cross_build() or not generates)
llvms = {}
llvm = {'headers': '', 'libdir': ''}
major = ''
foreach name : wanted.disabled() ? [] : get_option('llvm_config')
  config = find_program(name, required: false)
  if config.found()
    said = run_command(config, '--version', '--includedir', '--libdir', check: true).stdout().split('\n')
    major = said[0].split('.')[0]
    if major.to_int() in [19, 20, 21, 22] and fs.is_file(said[1] / 'llvm/Passes/PassBuilder.h')
      llvms += {major: {'headers': said[1], 'libdir': said[2]}}
    endif
  endif
endforeach
wanted = wanted.require(llvms.keys() != [], error_message: 'found no headers of LLVM 19 to 22')
if wanted.disabled() or not add_languages('cpp', required: wanted, native: false)
  subdir_done()
endif

cpp = meson.get_compiler('cpp')
chip = static_library('chip', 'chip.c', include_directories: includes, dependencies: msgpack,
                      link_with: [unsealed['probed-code'], unsealed['probed'], all_archives])
llvm_options = ['cpp_std=c++17', 'cpp_rtti=false', 'cpp_eh=none', 'debug=false', 'optimization=1',
                'b_ndebug=true', 'b_sanitize=none']
private = cpp.get_supported_link_arguments('-Wl,--exclude-libs,ALL')
foreach major : llvms.keys()
  llvm = llvms[major]
  llvm_args = ['-isystem', llvm['headers'], '-fvisibility=hidden', '-fvisibility-inlines-hidden',
               '-DPROBED_VERSION="@0@"'.format(meson.project_version())]

  # As one unit, since reading LLVM's headers is most of the work.
  pass = static_library('pass-' + major, 'candidate.cpp', 'emit.cpp', 'extract.cpp', 'frequency.cpp',
    'pass.cpp', 'plan.cpp', 'rewrite.cpp', 'trial.cpp', 'variant.cpp', include_directories: includes,
    cpp_args: llvm_args, link_with: chip, override_options: llvm_options + ['unity=on', 'unity_size=16'])

  # It takes LLVM from the program that loads it.
  shared_module('probed-llvm-' + major, 'plugin.cpp', name_prefix: '', name_suffix: 'so',
    include_directories: includes, cpp_args: llvm_args, link_with: pass, link_args: private,
    override_options: llvm_options, install: true, install_dir: plugin_dir, install_tag: 'llvm')
endforeach

libllvm = cpp.find_library('LLVM', dirs: llvm['libdir'], required: wanted)
if libllvm.found()
  library = shared_library('probed-llvm', 'library.cpp', include_directories: includes,
    cpp_args: llvm_args, link_with: pass, link_args: private, dependencies: libllvm,
    override_options: llvm_options, soversion: major, install: true,
    install_rpath: llvm['libdir'].startswith('/usr/lib') ? '' : llvm['libdir'])
  libprobed_llvm = declare_dependency(link_with: library, dependencies: libllvm,
    include_directories: includes, compile_args: ['-isystem', llvm['headers']])
  install_headers('../../include/probed_llvm.h')
  import('pkgconfig').generate(name: 'probed-llvm', description: 'LLVM\'s -O3, tuned for this machine',
    libraries: ['-L${libdir}', '-lprobed-llvm', '-L' + llvm['libdir'], '-lLLVM'],
    extra_cflags: '-I' + llvm['headers'], variables: {'llvm_version': major})
endif
