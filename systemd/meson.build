# Under lib, not libdir: that is where systemd looks, in /usr and /usr/local alike.
prefix = get_option('prefix')
unit_dir = prefix / get_option('systemd_unit_dir')
sysusers_dir = prefix / get_option('sysusers_dir')
doc_dir = prefix / get_option('datadir') / 'doc/probed'
in_home = prefix.startswith('/home/') or prefix.startswith('/root/')

configure_file(input: 'probed.service.in', output: 'probed.service', install_dir: unit_dir,
  configuration: {
    'BIN_DIR': (prefix / get_option('bindir')).replace('%', '%%'),
    'DOC_DIR': doc_dir.replace(' ', '%20').replace('%', '%%'),
    'PROTECT_HOME': in_home ? 'read-only' : 'yes', # or the daemon could not see itself
  })
configure_file(input: 'probed-enable.in', output: 'probed-enable',
  install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x',
  configuration: {
    'LIB_DIR': prefix / get_option('libdir'),
    'UNIT_DIR': unit_dir,
    'SYSUSERS_DIR': sysusers_dir,
  })

install_data('probed.socket', install_dir: unit_dir)
install_data('probed.sysusers', rename: 'probed.conf', install_dir: sysusers_dir)
install_data('probed.default', '../docs/install.md', install_dir: doc_dir)
