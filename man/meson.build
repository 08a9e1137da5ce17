install_man('probectl.1', 'probed.3', 'probed_code.3', 'probed.8')
