gpu_sources = files(
  'apis.c', 'c_source.c', 'device.c', 'evaluate.c', 'gpu.c', 'kernels.c', 'library.c', 'program.c',
  'device_list.c', 'scaling.c', 'process.c', 'process_main.c', 'survey.c', 'trial.c',
  'api/metal/metal.c', 'api/metal/objc.c', 'api/metal/source.c',
)

# Metal reaches every GPU of a Mac. The others need only headers, since drivers are opened at run time.
khronos = []
if os != 'darwin'
  foreach name : ['OpenCL-Headers', 'SPIRV-Headers']
    khronos += dependency(name, method: 'pkg-config', required: false,
                          include_type: 'system').partial_dependency(compile_args: true)
  endforeach
  foreach header : ['CL/cl.h', 'vulkan/vulkan_core.h', 'spirv/unified1/spirv.h']
    if not cc.has_header(header, dependencies: khronos)
      error('<@0@> is missing: install the OpenCL, Vulkan and SPIR-V headers'.format(header))
    endif
  endforeach
  gpu_sources += files(
    'api/cuda/cuda.c', 'api/cuda/ptx.c', 'api/cuda/tensor.c',
    'api/opencl.c',
    'api/vulkan/dispatch.c', 'api/vulkan/memory.c', 'api/vulkan/module.c', 'api/vulkan/spirv.c',
    'api/vulkan/result.c', 'api/vulkan/vulkan.c',
  )
endif
