#!/usr/bin/env python3
"""What the plugin does to whole builds: of probed, and of the stb image libraries (libstb-dev).

Usage: plugin_builds.py [CLANG]. With $PROBED_RUN_DIR or $PROBED_PROFILE set, it uses that table.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from common import HERE, PROBECTL, daemon_with_table, verdict


def cpu_seconds(*command: str | Path) -> float:
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - sum(before[2:4])


def build_probed(clang: str, flag: str, folder: Path) -> float:
    options = "-Dtests=disabled", "-Dllvm=disabled", "-Doptimization=3"
    setup = "env", f"CC={clang}", f"CFLAGS=-march=native {flag}", "meson", "setup"
    cpu_seconds(*setup, folder, HERE.parent, *options)
    return cpu_seconds("ninja", "-C", folder)


def check_library(clang: str, flag: str, folder: Path) -> None:
    paths = folder / "plain.so", folder / "tuned.so"
    words = clang, "-O3", "-march=native", "-shared", "-fPIC", HERE / "resize.c"
    seconds = [cpu_seconds(*words, "-o", paths[0]), cpu_seconds(*words, flag, "-o", paths[1])]
    sizes = [int(subprocess.check_output(["size", path]).split()[6]) for path in paths]
    plain, tuned = (ctypes.CDLL(str(path)).work for path in paths)
    if plain() != tuned():
        raise SystemExit("the two builds give different pictures")
    rounds = [[timeit.timeit(each, number=1) for each in (plain, tuned)] for _ in range(30)]
    before, after = (min(each[side] for each in rounds) for side in (0, 1))
    print(f"      stb: speed {before / after:.2f}x, code size {sizes[1] / sizes[0]:.2f}x,", end=" ")
    print(f"build time {seconds[1] / seconds[0]:.2f}x")


def main(clang: str = "clang-22") -> None:
    with daemon_with_table(), tempfile.TemporaryDirectory() as name:
        export = [PROBECTL, "export", "clang", "--plugin", "--settled", "--compiler", clang]
        flag = subprocess.check_output(export, text=True).strip()
        check_library(clang, flag, Path(name))
        plain = build_probed(clang, "", Path(name, "plain"))
        ratio = build_probed(clang, flag, Path(name, "tuned")) / plain
        verdict("a build of probed", f"{ratio:.2f}x the CPU time", "1.25x", ratio <= 1.25)


if __name__ == "__main__":
    main(*sys.argv[1:])
