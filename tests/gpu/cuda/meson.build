# For tests/integration/test_gpu_cuda.py. The double is a tool, so it is built for speed.
foreach name : ['cuda', 'nvidia-ml']
  shared_library(name, name == 'cuda' ? ['libcuda.c', 'parse.c', 'execute.c'] : 'libnvml.c',
                 soversion: '1', include_directories: includes, dependencies: libm,
                 c_args: '-fvisibility=default',
                 override_options: ['b_sanitize=none', 'optimization=2'])
endforeach

executable('print-ptx', 'print_ptx.c', dependencies: [core, probes])
