"""Builds probed's libraries and programs into the package, so that it needs no other probed."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[2]
SUFFIX = "1.dylib" if sys.platform == "darwin" else "so.1"
PROGRAMS = ["daemon/probed", "daemon/probed-worker"]
LIBRARIES = [f"client/libprobed.{SUFFIX}", f"client/libprobed-code.{SUFFIX}"]
OPTIONS = ["-Dtests=disabled", "-Dllvm=disabled", "-Ddebug=false", "-Doptimization=2"]


def compile_into(bundle: Path) -> None:
    targets = [*PROGRAMS, "client/probed:shared_library", "client/probed-code:shared_library"]
    with tempfile.TemporaryDirectory() as build:
        subprocess.run(["meson", "setup", build, ROOT, *OPTIONS], check=True)
        subprocess.run(["meson", "compile", "-C", build, *targets], check=True)
        bundle.mkdir(exist_ok=True)
        for name in PROGRAMS + LIBRARIES:
            shutil.copy(Path(build, name), bundle)


class BuildWithLibraries(build_py):
    def run(self) -> None:
        super().run()
        try:
            compile_into(Path(self.build_lib, "probed/_native"))
        except (OSError, subprocess.CalledProcessError) as cause:
            raise SystemExit(
                f"cannot build probed's libraries: {cause}\n"
                "The package needs probed's whole source tree, and what docs/install.md lists."
            ) from cause


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(cmdclass={"build_py": BuildWithLibraries}, distclass=PlatformDistribution)
