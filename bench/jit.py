"""The example JIT's choices against LLVM's own, and against the best of a full sweep.

Usage: jit.py [CLANG], where that clang is no newer than the build's LLVM. With $PROBED_RUN_DIR set,
it uses that daemon.
"""

import ctypes
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import BUILD, PROBECTL, daemon_with_table, verdict
from turns import LENGTHS, LOOPS, NAMES, Timer, summary

SWEEP = [
    (width, interleave, masked)
    for width in (1, 2, 4, 8, 16, 32, 64)
    for interleave in (1, 2, 4, 8)
    for masked in (False, True)
]
SWEEP_ROUNDS = 5
ROUNDS = 25


class Outcome(ctypes.Structure):
    _fields_ = [
        ("own", ctypes.c_void_p),
        ("chosen", ctypes.c_void_p),
        ("choosing_ms", ctypes.c_double),
    ]


class Case(NamedTuple):
    name: str
    length: int
    choosing_ms: float
    kernels: list[int]  # LLVM's own, the same compiled again, the JIT's, and the sweep's best


def element_bits(ir: str, name: str) -> int:
    body = ir[ir.index(f"@{name}(") :].partition("\n}")[0]
    return min(map(int, re.findall(r"(?:load|store) i(8|16)[ ,]", body)), default=32)


def medians(rounds: list[list[float]]) -> list[float]:
    return [statistics.median(each[i] for each in rounds) for i in range(len(rounds[0]))]


def run_loop(jit: ctypes.CDLL, timer: Timer, ir: str, name: str) -> list[Case]:
    text = name.encode(), ir.encode()
    again = jit.jit_variant(*text, 0, 0, False)
    sweep = [jit.jit_variant(*text, *variant) for variant in SWEEP]
    cases = []
    for length in LENGTHS:
        outcome = Outcome()
        arguments = element_bits(ir, name), ctypes.c_uint64(length), ctypes.c_void_p(timer.operands)
        if not jit.jit_choose(*text, *arguments, ctypes.byref(outcome)):
            raise SystemExit("there is no instruction table")
        timer.check(name, [outcome.own, outcome.chosen, *sweep], length)
        speeds = medians([timer.speeds([outcome.own, *sweep], length) for _ in range(SWEEP_ROUNDS)])
        best = speeds.index(max(speeds))
        kernels = [outcome.own, again, outcome.chosen, [outcome.own, *sweep][best]]
        cases.append(Case(name, length, outcome.choosing_ms, kernels))
    return cases


def judge(timer: Timer, cases: list[Case]) -> None:
    """Afresh, so that neither the JIT nor the sweep keeps the luck that made its choice."""
    rounds = [[timer.speeds(case.kernels, case.length) for case in cases] for _ in range(ROUNDS)]
    speeds = [medians([each[i] for each in rounds]) for i in range(len(cases))]

    def column(index: int, length: int | None = None) -> dict[str, float]:
        return {
            f"{case.name} of {case.length}": row[index]
            for case, row in zip(cases, speeds)
            if length in (None, case.length)
        }

    for length in LENGTHS:
        print(f"{length} elements, speed against LLVM's own choice")
        for index, title in enumerate(("identical code", "the JIT", "the sweep's best"), 1):
            print(f"  {title:18}{summary(column(index, length))}")
    chosen, best = column(2), column(3)
    met = statistics.geometric_mean(chosen.values()) >= 1.12 and min(chosen.values()) >= 0.97
    verdict("the JIT", summary(chosen), "1.12x, worst 0.97x", met)
    share = {case: chosen[case] / best[case] for case in chosen}
    met = statistics.geometric_mean(share.values()) >= 0.97
    verdict("against the sweep's best", summary(share), "0.97x", met)
    times = [case.choosing_ms for case in cases]
    figure = f"median {statistics.median(times):.1f} ms, most {max(times):.1f} ms"
    verdict("choosing", figure, "10 ms", max(times) <= 10)


def run(clang: str) -> None:
    library = BUILD / "bench/libjit-bench.so"
    if not library.exists():
        raise SystemExit(f"{library} is not built: it needs LLVM's development files")
    jit = ctypes.CDLL(str(library))
    jit.jit_variant.restype = ctypes.c_void_p
    jit.jit_choose.restype = ctypes.c_bool
    flags = "-O3 -march=native -ffast-math -Xclang -disable-llvm-passes -S -emit-llvm -o -"
    ir = subprocess.check_output([clang, *flags.split(), LOOPS / "kernels.c"], text=True)
    subprocess.check_call([PROBECTL, "--settled", "instructions", "nop"], stdout=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as directory:
        timer = Timer(Path(directory))
        judge(timer, [case for name in NAMES for case in run_loop(jit, timer, ir, name)])


def main() -> None:
    clang = sys.argv[1] if sys.argv[1:] else "clang"
    with daemon_with_table():
        run(clang)


if __name__ == "__main__":
    main()
