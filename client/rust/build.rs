//! Tells the linker where probed's libraries are.

use std::{env, process::Command};

fn installed_dir() -> Option<String> {
    let output = Command::new("pkg-config")
        .args(["--variable=libdir", "probed-code"])
        .output()
        .ok()?;
    let directory = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| directory.trim().to_owned())
}

fn main() {
    println!("cargo:rerun-if-env-changed=PROBED_LIBRARY_DIR");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    match env::var("PROBED_LIBRARY_DIR").ok().or_else(installed_dir) {
        Some(directory) => println!("cargo:rustc-link-search=native={directory}"),
        None => println!(
            "cargo:warning=pkg-config does not find probed-code; install probed, or set PROBED_LIBRARY_DIR"
        ),
    }
}
