"""scripts/common.sh, with stand-ins for the package managers."""

import shutil

import pytest
from harness import ROOT, output

NAMES = "meson libuv1-dev libzycore-dev python3-pytest"


@pytest.mark.parametrize(
    "manager, command",
    [
        ("dnf", "install -y meson libuv-devel python3-pytest"),
        ("zypper", "--non-interactive install meson libuv-devel python3-pytest"),
        ("pacman", "-S --needed --noconfirm meson libuv python-pytest"),
        ("apk", "add meson libuv-dev py3-pytest"),
        ("brew", "install meson libuv python"),
    ],
)
def test_each_manager_gets_its_own_names(tmp_path, manager, command):
    for name, body in {manager: 'echo "$@"', "id": "echo 0"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "awk").symlink_to(shutil.which("awk"))
    script = f". scripts/common.sh; install_packages {NAMES}"
    assert output("/bin/sh", "-c", script, cwd=ROOT, env={"PATH": str(tmp_path)}) == command + "\n"
