# The examples see only the public header, as a program outside this tree would.
public = declare_dependency(include_directories: '../include',
                            link_with: [libprobed, libprobed_code])

executable('ask', 'ask.c', dependencies: public)

executable('jit-example', 'jit.c', dependencies: libprobed_llvm)
