# bash-completion loads a file by the name of its command.
install_data('probectl.bash', 'probed.bash', rename: ['probectl', 'probed'],
             install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('_probectl', '_probed', install_dir: get_option('datadir') / 'zsh/site-functions')
