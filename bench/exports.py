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

from common import BUILD, HERE, once, verdict

SOURCES = HERE / "exports"
KERNELS = "squares moments axpy stencil lookup sparse_dot clamp maximum histogram hash".split()
LENGTHS = (8, 16, 100, 1000, 4096)
FAST = "-O3 -march=native -ffast-math"
BASELINES = ("-O2", "-O3 -march=native", FAST)
MIB = 1 << 20

# Turns are far shorter than a time slice, so that the best of them was not disturbed.
TURN_S = 30e-6
TURNS = 8
COPY_ROUNDS = 8

# The same short loop can differ by 15% between addresses, so each library is loaded at several.
PLACEMENTS = 15
ROUNDS_PER_PLACEMENT = 3

Kernel = list[int]  # its address in each placement


class Bench:
    def __init__(self, directory: Path, profile: Path) -> None:
        self.directory = directory
        self.profile = profile
        self.built = 0
        self.timer = ctypes.CDLL(str(self.build("cc", "turn.c", "-O2 -shared -fPIC")))
        self.timer.turn_s.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
        self.timer.checksum.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
        self.timer.turn_s.restype = self.timer.checksum.restype = ctypes.c_double

    def export(self, *words: str) -> str:
        command = [str(BUILD / "client/probectl"), "export", "--profile", str(self.profile)]
        return subprocess.check_output([*command, *words], text=True).strip()

    def build(self, compiler: str, source: str, flags: str) -> Path:
        self.built += 1
        path = self.directory / f"built{self.built}"
        includes = [f"-I{HERE.parent}", f"-I{self.directory}"]
        words = [compiler, *flags.split(), *includes, str(SOURCES / source), "-o", str(path), "-lm"]
        subprocess.check_call(words)
        return path

    def kernels(self, compiler: str, flags: str) -> list[ctypes.CDLL]:
        """Aligned, so that a change in one kernel's size does not shift the others' loops."""
        path = self.build(compiler, "kernels.c", f"{flags} -falign-functions=64 -shared -fPIC")
        return [ctypes.CDLL(shutil.copy(path, f"{path}.{i}")) for i in range(PLACEMENTS)]

    def one_round(self, kernels: tuple[int, int], n: int) -> float:
        """After over before, from the best of their alternating turns."""
        calls = math.ceil(TURN_S / min(self.timer.turn_s(kernels[0], n, 20) for _ in range(3)))
        best = [math.inf, math.inf]
        for side in (0, 1, 1, 0) * (TURNS // 2):
            best[side] = min(best[side], self.timer.turn_s(kernels[side], n, calls))
        return best[1] / best[0]

    def time_ratios(self, cases: list[tuple[Kernel, Kernel, int]]) -> list[float]:
        """The median of each case's rounds, which are spread over the whole run."""
        for before, after, n in cases:
            sums = [self.timer.checksum(kernel[0], n) for kernel in (before, after)]
            if not math.isclose(sums[0], sums[1], rel_tol=1e-4):
                raise SystemExit("a kernel gave another result under the exported flags")
        rounds = [
            [self.one_round((before[place], after[place]), n) for before, after, n in cases]
            for place in list(range(PLACEMENTS)) * ROUNDS_PER_PLACEMENT
        ]
        return [statistics.median(ratios) for ratios in zip(*rounds)]

    def compare(self, pairs: dict[str, tuple[Kernel, Kernel]]) -> dict[str, dict[int, float]]:
        """Prints and returns the time ratios, by name and length."""
        ratios = iter(self.time_ratios([(*pair, n) for pair in pairs.values() for n in LENGTHS]))
        table = {name: {n: next(ratios) for n in LENGTHS} for name in pairs}
        print(f"  {'time against the baseline, by elements':48}", *(f"{n:6}" for n in LENGTHS))
        for name, row in table.items():
            print(f"  {name:48}", *(f"{ratio:6.2f}" for ratio in row.values()))
        return table


def find(libraries: list[ctypes.CDLL], name: str) -> Kernel:
    return [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for library in libraries]


def long_loops(bench: Bench) -> None:
    bench.export("c-header", "--output", str(bench.directory / "costs.h"))
    pairs = {}
    for compiler in ("gcc", "clang"):
        plain = bench.kernels(compiler, f"{FAST} -include costs.h")
        tuned = bench.kernels(compiler, f"{FAST} {bench.export(compiler, '--long-loops')}")
        for name in ("squares", "moments"):
            pairs[f"{compiler} --long-loops, {name}"] = find(plain, name), find(tuned, name)
        pairs[f"{compiler} pragma, squares"] = (
            find(plain, "squares"),
            find(plain, "squares_with_pragma"),
        )
    print(f"Long-loop options, against {FAST}")
    table = bench.compare(pairs)
    for name, target in (("gcc --long-loops, squares", 2.5), ("clang pragma, squares", 1.1)):
        gain = 1 / table[name][4096]
        verdict(f"{name} of 4096", f"{gain:.2f}x", f"{target}x", gain >= target)


def whole_build(bench: Bench, compiler: str) -> None:
    flags = bench.export(compiler)
    pairs = {}
    for baseline in BASELINES:
        plain, tuned = (bench.kernels(compiler, f"{baseline} {extra}") for extra in ("", flags))
        for name in KERNELS:
            pairs[f"{baseline}, {name}"] = find(plain, name), find(tuned, name)
    print(f"\nDefault flags for {compiler}: {flags}")
    table = bench.compare(pairs)
    worst, name, n = max((row[n], name, n) for name, row in table.items() for n in row)
    figure = f"{worst - 1:+.1%} ({name} of {n})"
    verdict(f"slowest kernel under {compiler}'s default flags", figure, "+5%", worst <= 1.05)


def copies(bench: Bench) -> None:
    tunables = bench.export("glibc")
    program = bench.build("cc", "copy.c", "-O3 -march=native")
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
        print("A ratio above 1 is a loss.\n")
        long_loops(bench)
        whole_build(bench, "gcc")
        whole_build(bench, "clang")
        copies(bench)


if __name__ == "__main__":
    main()
