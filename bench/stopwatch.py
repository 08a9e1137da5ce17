"""Finds and times the main loop of a native function, with calls/stopwatch.c.

A long call less a short one leaves only the loop's extra trips, in instructions and in time.

A core that limits its own power may slow dense code for most of the time, while the calibrations
run at full speed. So a call's cost is among its very fastest samples, out of many rounds.
"""

import ctypes
import mmap
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from common import HERE

STEPS_MAX = 1 << 18
# A round visits each loop briefly, so that one slow spell cannot spoil all the samples of any.
SAMPLES_IN_VISIT, SAMPLES_NEEDED = 4, 24
# All loops take part for this share of the time. The rest goes to those whose samples vary.
SURVEY_SHARE, STEADY_TOLERANCE = 0.2, 0.02
# How far a sample's clock rates may fall behind its visit's best, and its nops behind the usual.
CLOCK_TOLERANCE, NOP_TOLERANCE = 0.01, 0.03
# The sibling thread is taken to be idle in at least this share of the samples.
IDLE_SHARE = 0.02
# The very fastest samples may be errors of the clock rate.
FASTEST_SKIPPED = 2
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
        ("short_ticks", ctypes.c_double),
        ("long_ticks", ctypes.c_double),
    ]


class Sample(NamedTuple):
    nop_cycles: float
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


def in_cycles(visit: list[RawSample]) -> list[Sample]:
    cycle_ticks = min(min(raw.cycle_ticks) for raw in visit)
    return [
        Sample(*(t / cycle_ticks for t in (max(raw.nop_ticks), raw.short_ticks, raw.long_ticks)))
        for raw in visit
        if max(raw.cycle_ticks) <= cycle_ticks * (1 + CLOCK_TOLERANCE)
    ]


def with_idle_sibling(samples: list[list[Sample]]) -> list[list[Sample]]:
    """A busy sibling slows the nops. Nops that seem too fast mean that it slowed the adds."""
    usual = quantile([s.nop_cycles for each in samples for s in each] or [1], IDLE_SHARE)
    return [[s for s in each if abs(s.nop_cycles / usual - 1) <= NOP_TOLERANCE] for each in samples]


def fastest(cycles: Iterable[float]) -> float:
    return sorted(cycles)[FASTEST_SKIPPED]


def is_steady(samples: list[Sample]) -> bool:
    if len(samples) < SAMPLES_NEEDED:
        return False
    cycles = [sample.long_cycles for sample in samples]
    return quantile(cycles, 0.75) <= fastest(cycles) * (1 + STEADY_TOLERANCE)


def cycles_of(pair: Pair, samples: list[Sample]) -> float | None:
    if len(samples) < SAMPLES_NEEDED:
        return None
    short = fastest(sample.short_cycles for sample in samples)
    long = fastest(sample.long_cycles for sample in samples)
    return (long - short) / pair.extra_trips if long > short else None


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
        return in_cycles(list(raw))

    def sample_in_rounds(self, wanted: list[tuple[Pair, list[Sample]]], duration_s: float) -> None:
        deadline = time.monotonic() + duration_s
        while wanted and time.monotonic() < deadline:
            for pair, samples in wanted:
                samples += self.visit(pair)

    def measure(self, pairs: list[Pair], duration_s: float) -> list[float | None]:
        """The cycles of a trip, or None where the sibling thread was too seldom idle."""
        samples: list[list[Sample]] = [[] for _ in pairs]
        wanted = list(zip(pairs, samples))
        self.sample_in_rounds(wanted, duration_s * SURVEY_SHARE)
        steady = map(is_steady, with_idle_sibling(samples))
        wanted = [each for each, is_done in zip(wanted, steady) if not is_done]
        self.sample_in_rounds(wanted, duration_s * (1 - SURVEY_SHARE))
        return list(map(cycles_of, pairs, with_idle_sibling(samples)))

    def measure_each(
        self, loops: Mapping[Key, list[Pair]], duration_s: float
    ) -> dict[Key, list[float]]:
        """For each loop, the cycles of a trip from those of its pairs that could be measured."""
        results = iter(self.measure([pair for each in loops.values() for pair in each], duration_s))
        return {
            key: [cycles for _ in pairs if (cycles := next(results))]
            for key, pairs in loops.items()
        }
