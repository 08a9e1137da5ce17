"""Timing the caller's functions."""

import contextlib
import ctypes
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from . import _c
from ._handle import Handle

CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@dataclass(frozen=True)
class NativeCall:
    """Compiled code, `void function(void *context)`, which is timed without Python's overhead.

    Both are addresses, and the caller answers for them.
    """

    function: int
    context: int = 0


@dataclass(frozen=True)
class Timing:
    cycles: float  # of one call
    error: float  # the true cost is within this many cycles
    noisy: bool  # the core was not idle for long enough


@dataclass(frozen=True)
class Choice:
    index: int  # of the fastest
    decisive: bool  # its lead over every other is larger than their two errors
    lead: float  # how much longer the runner-up takes, as 0.25 for 25%
    timing: Timing  # the fastest's
    timings: tuple[Timing, ...] = ()  # every function's, in their order


Function = Callable[[], object] | NativeCall


def guarded(function: Callable[[], object], raised: list[BaseException]) -> Any:
    """An exception cannot pass through C, so it is kept, and later calls do nothing."""

    def call(_context: int | None) -> None:
        try:
            if not raised:
                function()
        except BaseException as exception:
            raised.append(exception)

    return CALLBACK(call)


@contextlib.contextmanager
def keeping_interrupts(raised: list[BaseException]) -> Iterator[None]:
    """Python would raise one as it enters a callback, where ctypes discards it."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: raised.append(KeyboardInterrupt()))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


class Timer(Handle):
    """Runs functions on the calling thread, at moments when no other program shares its core."""

    def __init__(self, *, run_dir: _c.StrPath | None = None) -> None:
        library = _c.libprobed_code()
        pointer = _c.call(library.probed_timer_open, _c.options(None, run_dir, 0))
        super().__init__(pointer, library.probed_timer_close)
        self._in_use = threading.Lock()

    def time(self, function: Function, deadline_ms: float = 500) -> Timing:
        """Returns when the cost is known, or else by the deadline."""
        return self.pick_fastest([function], deadline_ms).timing

    def pick_fastest(self, functions: Iterable[Function], deadline_ms: float = 500) -> Choice:
        """The same for several, which take turns. Each must do the same work in every call."""
        raised: list[BaseException] = []
        callbacks = []  # alive for as long as C has their addresses
        candidates = []
        for function in functions:
            if not isinstance(function, NativeCall):
                callbacks.append(guarded(function, raised))
                function = NativeCall(ctypes.cast(callbacks[-1], ctypes.c_void_p).value or 0)
            candidates.append(_c.Candidate(function.function, function.context))
        array, choice = (_c.Candidate * len(candidates))(*candidates), _c.Choice()
        timings = (_c.Timing * len(candidates))()
        results = (timings, ctypes.sizeof(_c.Timing), *_c.out(choice))

        if not self._in_use.acquire(blocking=False):
            raise RuntimeError("the timer is in use; give each thread its own")
        try:
            pick = _c.libprobed_code().probed_time_each
            with keeping_interrupts(raised):
                _c.call(pick, self._pointer, array, len(array), deadline_ms, *results)
        finally:
            self._in_use.release()
            if raised:
                raise raised[0]
        each = tuple(Timing(**_c.unpack(timing)) for timing in timings)
        return Choice(choice.index, choice.decisive, choice.lead, each[choice.index], each)
