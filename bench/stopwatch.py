"""Finds and times the main loop of a native function, with calls/stopwatch.c.

A long call less a short one leaves only the loop's extra trips, in instructions and in time.
"""

import ctypes
import mmap
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from common import HERE

STEPS_MAX = 1 << 18
# Many short visits, so that one busy spell cannot spoil all the samples of a loop.
SAMPLES_IN_VISIT, SAMPLES_NEEDED, VISITS_MIN = 4, 12, 6
PATIENCE_S = 120
# How far a sample's two clock rates may differ, and its calibrations fall behind the best.
CLOCK_TOLERANCE, CALIBRATION_TOLERANCE = 0.01, 0.03
# The best is this quantile, since the very lowest values are errors of the clock rate.
BEST_SHARE = 0.002
# Half of the tightest limit that is judged by these figures.
REPEAT_TOLERANCE = 0.03

Key = TypeVar("Key")


class Call(ctypes.Structure):
    _fields_ = [
        ("function", ctypes.c_void_p),
        ("arguments", ctypes.c_uint64 * 6),
        ("trip_length", ctypes.c_uint64),
    ]


class RawSample(ctypes.Structure):
    _fields_ = [
        ("cycle_ticks", ctypes.c_double * 2),
        ("nop_ticks", ctypes.c_double * 2),
        ("memory_ticks", ctypes.c_double * 2),
        ("short_ticks", ctypes.c_double),
        ("long_ticks", ctypes.c_double),
    ]


class Sample(NamedTuple):
    nop_cycles: float
    memory_cycles: float
    short_cycles: float
    long_cycles: float


class Pair(NamedTuple):
    short: Call
    long: Call
    extra_trips: int


class Buffer:
    """Memory that starts `offset` bytes into a page."""

    def __init__(self, content: bytes, offset: int = 0) -> None:
        self.memory = mmap.mmap(-1, offset + len(content), flags=mmap.MAP_PRIVATE)
        self.memory[offset:] = content
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory, offset))


def build_library(library: Path, *command: str | Path) -> ctypes.CDLL:
    subprocess.check_call([*command, "-shared", "-fPIC", "-o", library, "-lm"])
    return ctypes.CDLL(str(library))


def address_of(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def pairs_of(call_of: Callable[[int], Call], trips: int) -> list[Pair]:
    """Two measurements, whose short calls differ."""
    return [Pair(call_of(few), call_of(trips), trips - few) for few in (trips // 4, trips // 2)]


def quantile(values: list[float], share: float) -> float:
    return sorted(values)[int(share * len(values))]


def in_cycles(raw: RawSample) -> Sample | None:
    cycle_ticks = min(raw.cycle_ticks)
    if max(raw.cycle_ticks) > cycle_ticks * (1 + CLOCK_TOLERANCE):
        return None
    ticks = max(raw.nop_ticks), max(raw.memory_ticks), raw.short_ticks, raw.long_ticks
    return Sample(*(each / cycle_ticks for each in ticks))


def cycles_of(pair: Pair, samples: list[Sample]) -> float:
    """Noise only adds time, hence the low quantile."""
    short = quantile([sample.short_cycles for sample in samples], 0.25)
    long = quantile([sample.long_cycles for sample in samples], 0.25)
    return (long - short) / pair.extra_trips


def agreed(measurements: list[float]) -> float | None:
    if len(measurements) < 2 or max(measurements) > min(measurements) * (1 + REPEAT_TOLERANCE):
        return None
    return statistics.mean(measurements)


class Stopwatch:
    def __init__(self, directory: Path) -> None:
        command = ["gcc", "-O2", "-D_GNU_SOURCE", "-mno-red-zone", str(HERE / "calls/stopwatch.c")]
        self.library = build_library(directory / "stopwatch.so", *command)
        self.library.stopwatch_trace.restype = ctypes.c_size_t
        self.steps = (ctypes.c_uint64 * STEPS_MAX)()
        self.nop_cycles: list[float] = []
        self.memory_cycles: list[float] = []

    def trace(self, call: Call) -> Counter[int]:
        """How often the instruction at each address ran."""
        capacity = ctypes.c_size_t(STEPS_MAX)
        count = self.library.stopwatch_trace(ctypes.byref(call), self.steps, capacity)
        if count > STEPS_MAX:
            raise SystemExit(f"a call ran {count} instructions; raise STEPS_MAX to trace it")
        return Counter(self.steps[:count])

    def visit(self, pair: Pair) -> list[Sample]:
        raw = (RawSample * SAMPLES_IN_VISIT)()
        calls = ctypes.byref(pair.short), ctypes.byref(pair.long)
        self.library.stopwatch_sample(*calls, raw, ctypes.c_size_t(len(raw)))
        samples = [sample for each in raw if (sample := in_cycles(each))]
        self.nop_cycles += [sample.nop_cycles for sample in samples]
        self.memory_cycles += [sample.memory_cycles for sample in samples]
        return samples

    def undisturbed(self, samples: list[list[Sample]]) -> list[list[Sample]]:
        """Those whose calibrations were close to the best yet."""
        nop_max, memory_max = (
            quantile(seen or [0], BEST_SHARE) * (1 + CALIBRATION_TOLERANCE)
            for seen in (self.nop_cycles, self.memory_cycles)
        )
        return [
            [s for s in each if s.nop_cycles <= nop_max and s.memory_cycles <= memory_max]
            for each in samples
        ]

    def measure(self, pairs: list[Pair]) -> list[float | None]:
        """The cycles of a trip, or None where the core was never undisturbed for long enough."""
        samples: list[list[Sample]] = [[] for _ in pairs]
        deadline, visits = time.monotonic() + PATIENCE_S, 0
        while time.monotonic() < deadline:
            visits += 1
            wanted = [
                (pair, kept)
                for pair, kept in zip(pairs, samples)
                if visits <= VISITS_MIN or len(kept) < SAMPLES_NEEDED
            ]
            if not wanted:
                break
            for pair, kept in wanted:
                kept += self.visit(pair)
            samples = self.undisturbed(samples)
            time.sleep(0.005)
        return [
            cycles_of(pair, kept) if len(kept) >= SAMPLES_NEEDED else None
            for pair, kept in zip(pairs, samples)
        ]

    def measure_each(self, loops: Mapping[Key, list[Pair]]) -> dict[Key, list[float]]:
        """For each loop, the cycles of a trip from those of its pairs that could be measured."""
        results = iter(self.measure([pair for pairs in loops.values() for pair in pairs]))
        return {
            key: [cycles for _ in pairs if (cycles := next(results))]
            for key, pairs in loops.items()
        }
