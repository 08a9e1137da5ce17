# Preloaded by test_gpu_metal.py. Its objc_msgSend is written for these two.
if arch in ['x86_64', 'aarch64']
  shared_module('fake-metal', 'runtime.c', 'classes.c', 'shader.c', 'send_' + arch + '.S',
                c_args: ['-DSTDLIB_DIR="@0@"'.format(meson.current_source_dir()),
                         '-fvisibility=default'],
                include_directories: includes, dependencies: cc.find_library('dl'),
                override_options: ['b_sanitize=none'])
endif
