#!/usr/bin/env python3
"""Picks the fastest of three Numba kernels for one length, and remembers it for this chip.

Usage: numba_variants.py CACHE-FILE [LENGTH]
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy

import probed


def in_order(x: Any) -> Any:
    total = numpy.float32(0)
    for i in range(len(x)):
        total += x[i] * x[i]
    return total


def two_halves(x: Any) -> Any:
    half = len(x) // 2
    first, second = x[:half], x[half:]
    low = high = numpy.float32(0)
    for i in range(half):
        low += first[i] * first[i]
        high += second[i] * second[i]
    return low + high + (x[-1] * x[-1] if len(x) % 2 else numpy.float32(0))


# Numba compiles each at its first use. With fastmath, it may reorder the sum into vectors.
VARIANTS: dict[str, Callable[[Any], Any]] = {
    "scalar": numba.njit(in_order),
    "vector": numba.njit(in_order, fastmath=True),
    "vector, two halves": numba.njit(two_halves, fastmath=True),
}


def as_c_function(kernel: Callable[[Any], Any], length: int) -> Any:
    """So that Python's overhead is not timed. The sum goes after the input, or it would be lost."""

    def call(pointer: Any) -> None:
        data = numba.carray(pointer, length + 1, numpy.float32)
        data[length] = kernel(data[:length])

    return numba.cfunc("void(voidptr)")(call)


def pick(length: int) -> str:
    data = numpy.ones(length + 1, numpy.float32)
    functions = [as_c_function(kernel, length) for kernel in VARIANTS.values()]
    calls = [probed.NativeCall(function.address, data.ctypes.data) for function in functions]
    choice = probed.Timer().pick_fastest(calls)
    print(f"timed: {choice.timing.cycles:.0f} cycles; the runner-up takes {choice.lead:.0%} longer")
    return list(VARIANTS)[choice.index]


def read_cache(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes() or "{}"))
    except FileNotFoundError:
        return {}
    except (OSError, TypeError, ValueError) as error:
        raise SystemExit(f"cannot use {path} as a cache: {error}")


def main() -> None:
    if len(sys.argv) not in (2, 3) or not all(map(str.isdecimal, sys.argv[2:])):
        raise SystemExit(__doc__)
    path = Path(sys.argv[1])
    length = int(sys.argv[2]) if sys.argv[2:] else 4096
    try:
        profile = probed.Profile.open_or_measure()
    except probed.Error as error:
        raise SystemExit(error)

    cache = read_cache(path)
    key = f"{profile.fingerprint()} numba {numba.__version__} length {length}"
    if key not in cache:
        cache[key] = pick(length)
        if profile.is_settled:  # or the fingerprint may still change
            path.write_text(json.dumps(cache))
    total = VARIANTS[cache[key]](numpy.full(length, 2, numpy.float32))
    print(f"{cache[key]}: the sum of squares is {total:g}")


if __name__ == "__main__":
    main()
