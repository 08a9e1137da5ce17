"""What `probectl export` gains and loses. Usage: exports.py [PROFILE]; by default, a fresh one."""

import ctypes
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import HERE, PROBECTL, once, verdict
from turns import LENGTHS, LOOPS, NAMES, Timer, summary

COMPILERS = (("gcc", "gcc-12"), ("clang", "clang-14"), ("clang", "clang-22"))
BASELINES = ("-O3 -march=native", "-O3 -march=native -ffast-math")
MIB = 1 << 20
COPY_ROUNDS = 8

# The same short loop can differ by 15% between addresses, so each library is loaded at several.
PLACEMENTS = 15

Placement = dict[str, int]  # each loop's address


class Bench:
    def __init__(self, directory: Path, profile: Path) -> None:
        self.directory = directory
        self.profile = profile
        self.built = 0
        self.timer = Timer(directory)

    def export(self, *words: str) -> str:
        command = [PROBECTL, "export", "--profile", str(self.profile)]
        return subprocess.check_output([*command, *words], text=True).strip()

    def build(self, compiler: str, source: Path, flags: str) -> Path:
        self.built += 1
        path = self.directory / f"built{self.built}"
        words = [compiler, *flags.split(), f"-I{HERE.parent}", str(source), "-o", str(path), "-lm"]
        subprocess.check_call(words)
        return path

    def load(self, compiler: str, flags: str) -> list[Placement]:
        """Aligned, so that a change in one function's size does not shift the others' loops."""
        path = self.build(
            compiler, LOOPS / "kernels.c", f"{flags} -falign-functions=64 -shared -fPIC"
        )
        libraries = [ctypes.CDLL(shutil.copy(path, f"{path}.{i}")) for i in range(PLACEMENTS)]
        return [
            {name: ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in NAMES}
            for library in libraries
        ]

    def speeds(self, builds: list[list[Placement]], n: int) -> list[dict[str, float]]:
        """For each build, each loop's median speed against the first build."""
        for name in NAMES:
            self.timer.check(name, [build[0][name] for build in builds], n)
        rounds = [
            {name: self.timer.speeds([build[i][name] for build in builds], n) for name in NAMES}
            for i in range(PLACEMENTS)
        ]
        return [
            {name: statistics.median(each[name][i] for each in rounds) for name in NAMES}
            for i in range(len(builds))
        ]


def flags(bench: Bench, family: str, compiler: str) -> None:
    default = bench.export(family, "--compiler", compiler)
    long = bench.export(family, "--compiler", compiler, "--long-loops") if family == "gcc" else ""
    print(f"\n{compiler}\n  default: {default}\n  --long-loops: {long}")
    for baseline in BASELINES:
        builds = [bench.load(compiler, f"{baseline} {extra}") for extra in ("", "", default, long)]
        print(f"Speed against {baseline}")
        for n in LENGTHS:
            _, control, tuned, long_tuned = bench.speeds(builds, n)
            print(f"      identical binaries at {n}: {summary(control)}")
            met = statistics.geometric_mean(tuned.values()) >= 0.99 and min(tuned.values()) >= 0.9
            verdict(f"default at {n}", summary(tuned), "0.99x, worst 0.9x", met)
            if not long:
                continue
            if n == max(LENGTHS):
                met = statistics.geometric_mean(long_tuned.values()) >= 1
                verdict(f"--long-loops at {n}", summary(long_tuned), "1.0x", met)
            else:
                print(f"      --long-loops at {n}: {summary(long_tuned)}")


def copies(bench: Bench) -> None:
    tunables = bench.export("glibc")
    program = bench.build("cc", HERE / "copy.c", "-O3 -march=native")
    threshold = int(tunables.partition("=")[2] or "0", 16)
    just_above = threshold // MIB + 1
    gains = {}
    print(f"\nGLIBC_TUNABLES={tunables}")
    print(f"  {'time against the default':26} touched   fresh  then read")
    for mib in sorted({just_above, 2 * just_above, 64}):
        best = {"before": [math.inf] * 3, "after": [math.inf] * 3}
        for side, value in (("before", ""), ("after", tunables)) * COPY_ROUNDS:
            environment = {**os.environ, "GLIBC_TUNABLES": value}
            times = subprocess.check_output([program, str(mib * MIB)], env=environment).split()
            best[side] = [min(old, float(new)) for old, new in zip(best[side], times)]
        ratios = [after / before for before, after in zip(*best.values())]
        print(f"  {f'{mib} MiB':26}", *(f"{ratio:7.2f}" for ratio in ratios))
        gains[mib] = 1 / ratios[0]
    verdict("64 MiB memcpy into touched memory", f"{gains[64]:.2f}x", "1.5x", gains[64] >= 1.5)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        profile = Path(sys.argv[1]) if sys.argv[1:] else directory / "profile.json"
        if not sys.argv[1:]:
            profile.write_text(json.dumps(once("cpu,memory")))
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        bench = Bench(directory, profile)
        for family, compiler in COMPILERS:
            flags(bench, family, compiler)
        copies(bench)


if __name__ == "__main__":
    main()
