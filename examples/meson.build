# The examples see only the public header, as a program outside this tree would.
public = declare_dependency(include_directories: '../include',
                            link_with: [libprobed, libprobed_code])

executable('ask', 'ask.c', dependencies: public)

# Not dependency('llvm'), which would have the project need a C++ compiler.
jit = disabler()
wanted = get_option('jit_example').disable_auto_if(meson.is_cross_build())
llvm_config = find_program('llvm-config', required: wanted)
if llvm_config.found()
  llvm_headers = ['-isystem', run_command(llvm_config, '--includedir', check: true).stdout().strip()]
  llvm_libdir = run_command(llvm_config, '--libdir', check: true).stdout().strip()
  libllvm = cc.find_library('LLVM', dirs: llvm_libdir, required: wanted)
  if (libllvm.found() and
      cc.has_header('llvm-c/Transforms/PassBuilder.h', args: llvm_headers, required: wanted))
    # That check reads a signature in front of each function called, which JIT code lacks.
    unchecked = (get_option('b_sanitize') == 'none' ? [] :
                 cc.get_supported_arguments('-fno-sanitize=function'))
    llvm = declare_dependency(compile_args: llvm_headers + unchecked, dependencies: libllvm)
    jit = declare_dependency(dependencies: [public, llvm, libm],
      link_with: static_library('jit', 'jit/choose.c', 'jit/compile.c', 'jit/hints.c', 'jit/host.c',
                                'jit/link.c', 'jit/machine_loops.c', 'jit/plan.c',
                                dependencies: [public, llvm]))
  endif
endif
executable('jit-example', 'jit/cache.c', 'jit/loops.c', 'jit/main.c', dependencies: jit)
