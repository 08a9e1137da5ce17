project('probed', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
os = host_machine.system()
arch = host_machine.cpu_family()
if not fs.is_dir('lib/host' / os)
  error('probed has no port to ' + os)
endif

worker_dir = get_option('libexecdir') / 'probed'
plugin_dir = get_option('libdir') / 'probed'
up = []
foreach part : get_option('bindir').split('/')
  up += '..'
endforeach

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPROBED_VERSION="@0@"'.format(meson.project_version()),
  '-DPROBED_ARCH="@0@"'.format(arch),
  '-DPROBED_BIN_DIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  '-DPROBED_WORKER_DIR="@0@"'.format('/'.join(up) / worker_dir),
  '-DPROBED_PLUGIN_DIR="@0@"'.format('/'.join(up) / plugin_dir),
  '-fvisibility=hidden',
  '-ffp-contract=off', # equal readings must round to equal figures on every machine
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
                             '-Wformat=2', '-Wundef', '-Wno-format-truncation'),
  language: 'c',
)

# Binding a function at its first call saves every vector register on the caller's stack.
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,now'), language: 'c')

includes = include_directories('.', 'include')
libm = cc.find_library('m', required: false)
threads = dependency('threads')
libuv = dependency('libuv', version: '>= 1.43', include_type: 'system')
msgpack = dependency('msgpack-c', 'msgpack', include_type: 'system')
sqlite = dependency('sqlite3', version: '>= 3.24', include_type: 'system')
hwloc = dependency('hwloc', version: '>= 2.5', include_type: 'system')
jansson = dependency('jansson', include_type: 'system')
iconv = dependency('iconv')
# Whether the instructions group can generate code here. Debian's Zydis has no pkg-config file.
generates = get_option('isa') == 'native' and fs.is_dir('lib/isa' / arch)
zydis = []
if generates and arch == 'x86_64'
  zydis = cc.find_library('Zydis', has_headers: 'Zydis/Encoder.h')
endif
seccomp = os == 'linux' ? dependency('libseccomp', version: '>= 2.5', include_type: 'system') : []
elfutils = []
if os == 'linux'
  elfutils = [dependency('libdw', include_type: 'system'), dependency('libelf', include_type: 'system')]
endif
libdl = cc.find_library('dl', required: false)
embed = find_program('scripts/embed')

subdir('lib')
subdir('proto')
subdir('daemon')
subdir('client')
subdir('examples')
subdir('man')
subdir('completions')
if os == 'darwin'
  subdir('launchd')
endif
if os == 'linux'
  subdir('systemd')
endif

# For scripts/check-hardware, which needs no test library.
executable('check-ops', 'tests/tools/check_ops.c', dependencies: probes)

check = dependency('check', required: get_option('tests'), include_type: 'system')
if check.found()
  subdir('tests')
  if os == 'linux'
    subdir('bench')
  endif
endif
