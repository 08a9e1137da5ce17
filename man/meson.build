install_man('probectl.1', 'probed.3', 'probed_code.3', 'probed.8')

# So that `man probed_open` works.
foreach library, page : {'libprobed': 'probed.3', 'libprobed-code': 'probed_code.3'}
  foreach function : fs.read('../client' / library / 'symbols.txt').split()
    install_symlink(function + '.3', pointing_to: page, install_dir: get_option('mandir') / 'man3')
  endforeach
endforeach
