"""Compares compiled versions of the loops in loops/, by running them in short turns."""

import ctypes
import math
import re
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from common import HERE

LOOPS = HERE / "loops"
NAMES: list[str] = re.findall(r"^void (\w+)", (LOOPS / "kernels.c").read_text(), re.MULTILINE)
LENGTHS = (16, 100, 4096)

# Turns are far shorter than a time slice, so that the best of them was not disturbed.
TURN_S = 30e-6
TURNS = 8


class Timer:
    def __init__(self, directory: Path) -> None:
        path = directory / "turn.so"
        words = ["cc", "-O2", "-shared", "-fPIC", f"-I{HERE.parent}", str(LOOPS / "turn.c")]
        subprocess.check_call([*words, "-o", str(path)])
        self.library = ctypes.CDLL(str(path))
        self.library.turn_s.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
        self.library.checksum.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
        self.library.turn_s.restype = self.library.checksum.restype = ctypes.c_double
        self.library.prepare.restype = ctypes.c_void_p
        self.operands: int = self.library.prepare()

    def check(self, name: str, kernels: Sequence[int], n: int) -> None:
        sums = [self.library.checksum(kernel, n) for kernel in kernels]
        if not all(math.isclose(each, sums[0], rel_tol=1e-4) for each in sums):
            raise SystemExit(f"the versions of {name} give different results for {n} elements")

    def speeds(self, kernels: Sequence[int], n: int) -> list[float]:
        """Against the first, from the best of each one's turns."""
        turn_s = self.library.turn_s
        calls = [math.ceil(TURN_S / min(turn_s(each, n, 4) for _ in range(2))) for each in kernels]
        best = [math.inf] * len(kernels)
        order = list(range(len(kernels)))
        for i in (order + order[::-1]) * (TURNS // 2):
            best[i] = min(best[i], turn_s(kernels[i], n, calls[i]))
        return [best[0] / each for each in best]


def summary(speeds: dict[str, float]) -> str:
    worst = min(speeds, key=speeds.__getitem__)
    mean = statistics.geometric_mean(speeds.values())
    return f"{mean:.3f}x, worst {speeds[worst]:.2f}x ({worst})"
