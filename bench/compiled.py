"""The main loops that GCC and clang build from calls/kernels.c, timed by real calls."""

import array
import mmap
import random
import re
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import corpus
from common import HERE
from stopwatch import Buffer, Call, Pair, Stopwatch, address_of, agreed, build_library, pairs_of

SOURCE = HERE / "calls/kernels.c"
BUILDS = {
    "gcc-O2": "gcc -O2",
    "gcc-O3": "gcc -O3 -march=native",
    "clang-O2": "clang-22 -O2",
    "clang-O3": "clang-22 -O3 -march=native",
    "clang-fast": "clang-22 -O3 -march=native -ffast-math",
}
SIGNATURE = re.compile(r"^\w+ (\w+)\(size_t n,([^)]*)\)", re.MULTILINE)
ARRAY = re.compile(r"(const )?(\w+) (\w+)\[restrict (?:(?:(\d+) \* )?(n))?(?: \+ )?(\d+)?\]")
TYPE_CODES = {
    **{"float": "f", "double": "d", "char": "b", "int8_t": "b", "uint8_t": "B", "int16_t": "h"},
    **{"uint16_t": "H", "int32_t": "i", "uint32_t": "I", "int64_t": "q", "uint64_t": "Q"},
}
TEXT = b"The quick brown fox, aged 12,\njumps over the lazy dog. "
SCALAR_ARGUMENT = 1021
# Three quarters of the smallest L1 data cache in use.
DATA_BYTES_MAX = 24 * 1024
# In its page, each array starts this far after the one before, and outputs come first. A load then
# shares its low 12 address bits only with stores that are long past.
STAGGER_BYTES = 5 * 64
# A multiple of the elements that any compiler handles in one trip.
TRACED_LENGTH = 256
# With fewer extra trips, the exit's misprediction spoils the figure.
EXTRA_TRIPS_MIN, TRIPS_MAX = 16, 4096
RUN_S = 22


class Loop(NamedTuple):
    name: str
    code: bytes
    address: int


Run = dict[Loop, list[float]]


class Array(NamedTuple):
    type: str
    name: str
    stride: int
    extra: int

    def size_bytes(self, length: int) -> int:
        return array.array(TYPE_CODES[self.type]).itemsize * (self.stride * length + self.extra)

    def content(self, length: int, generator: random.Random) -> bytes:
        elements = range(self.stride * length + self.extra)
        code = TYPE_CODES[self.type]
        if self.name == "index":
            return array.array(code, [generator.randrange(256) for _ in elements]).tobytes()
        if self.type == "char":
            return bytes(generator.choices(TEXT, k=len(elements)))
        if self.type in ("float", "double"):
            return array.array(code, [generator.uniform(-1, 1) for _ in elements]).tobytes()
        if self.type in ("int32_t", "int64_t"):  # Small, since a signed sum must not overflow.
            return array.array(code, [generator.randint(-30000, 30000) for _ in elements]).tobytes()
        return generator.randbytes(self.size_bytes(length))


class Kernel:
    """A function's name and arguments. Its arrays come before any scalars."""

    def __init__(self, name: str, parameters: str) -> None:
        arrays = [
            Array(type_name, array_name, int(stride or 1) if n else 0, int(extra or 0))
            for _, type_name, array_name, stride, n, extra in ARRAY.findall(parameters)
        ]
        self.name = name
        self.length_max = TRACED_LENGTH
        while sum(a.size_bytes(self.length_max + TRACED_LENGTH) for a in arrays) <= DATA_BYTES_MAX:
            self.length_max += TRACED_LENGTH
            if self.length_max >= DATA_BYTES_MAX:  # Its arrays do not grow with the length.
                break
        generator = random.Random(name)
        length = max(self.length_max, 2 * TRACED_LENGTH)
        self.buffers = [
            Buffer(each.content(length, generator), i * STAGGER_BYTES % mmap.PAGESIZE)
            for i, each in enumerate(arrays)
        ]

    def call(self, function: int, trip_length: int, trips: int) -> Call:
        arguments = [trips * trip_length, *(buffer.address for buffer in self.buffers)]
        return Call(function, (*arguments, *[SCALAR_ARGUMENT] * (6 - len(arguments))), trip_length)


def single_block(addresses: list[int], lines: dict[int, corpus.Line]) -> bytes | None:
    """Their code, if they are one straight run that ends with a branch to its start."""
    if not addresses or not all(address in lines for address in addresses):
        return None
    *body, branch = run = [lines[address] for address in addresses]
    code = b"".join(line.code for line in run)
    is_straight = not any(corpus.ENDS_BLOCK.match(line.text) for line in body)
    is_whole = addresses[0] + len(code) == addresses[-1] + len(branch.code)
    return code if is_straight and is_whole and corpus.target_of(branch) == run[0].address else None


def loops_of(
    build: str, kernels: list[Kernel], stopwatch: Stopwatch, directory: Path
) -> Iterator[tuple[Loop, list[Pair]]]:
    path = directory / f"{build}.so"
    library = build_library(path, *BUILDS[build].split(), SOURCE)
    base = address_of(library, kernels[0].name) - corpus.symbols_of(str(path))[kernels[0].name]
    lines = {base + line.address: line for line in corpus.disassemble(str(path))}
    for kernel in kernels:
        function = address_of(library, kernel.name)
        short, long = (stopwatch.trace(kernel.call(function, TRACED_LENGTH, n)) for n in (1, 2))
        extra = long - short
        code = single_block(sorted(extra), lines)
        if not code or len(set(extra.values())) != 1:
            continue
        elements, remainder = divmod(TRACED_LENGTH, extra[min(extra)])
        trips = 0 if remainder else min(kernel.length_max // elements, TRIPS_MAX)
        if trips // 2 < EXTRA_TRIPS_MIN:
            continue
        pairs = pairs_of(partial(kernel.call, function, elements), trips)
        yield Loop(f"{kernel.name}.{build}", code, min(extra)), pairs


def repeatable(first: Run, second: Run) -> dict[Loop, float]:
    """Keeps the loops on which two runs agree, and in each run both lengths of the short call."""
    runs = {loop: (first[loop], second[loop]) for loop in first if first[loop] and second[loop]}
    means = {loop: [statistics.fmean(each) for each in both] for loop, both in runs.items()}
    if not means:
        raise SystemExit("no compiled loop could be timed; run this on a quieter machine")
    gaps = [max(both) / min(both) - 1 for both in means.values()]
    shares = ", ".join(
        f"{sum(gap <= limit for gap in gaps) / len(first):.1%} within {limit:.0%}"
        for limit in (0.01, 0.03, 0.06)
    )
    kept = {
        loop: min(means[loop])
        for loop, both in runs.items()
        if agreed(means[loop]) and all(map(agreed, both))
    }
    print(f"two runs of real calls: {shares}; {len(kept)} loops kept", flush=True)
    return kept


def time_loops(stopwatch: Stopwatch, directory: Path) -> dict[Loop, float]:
    """The cycles of a trip, for each distinct loop whose measurements agree."""
    source = re.sub(r",\s+", ", ", SOURCE.read_text())
    kernels = [Kernel(*found) for found in SIGNATURE.findall(source)]
    distinct = {
        loop.code: (loop, pairs)
        for build in BUILDS
        for loop, pairs in loops_of(build, kernels, stopwatch, directory)
    }
    print(f"{len(kernels)} C functions give {len(distinct)} single-block loops", flush=True)
    return repeatable(*(stopwatch.measure_each(dict(distinct.values()), RUN_S) for _ in range(2)))
