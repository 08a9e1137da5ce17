# Another prefix may be installed without root, so there probed-enable copies the job into place.
prefix = get_option('prefix')
plist_dir = prefix == '/usr/local' ? '/Library/LaunchDaemons' : prefix / get_option('datadir') / 'probed'
launchd_paths = {'bindir': prefix / get_option('bindir'), 'plistdir': plist_dir}

configure_file(input: 'probed.plist.in', output: 'probed.plist', configuration: launchd_paths,
               install_dir: plist_dir, install_mode: 'rw-r--r--')
configure_file(input: 'probed-enable.in', output: 'probed-enable', configuration: launchd_paths,
               install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
