"""The figures of one machine."""

import ctypes
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from . import _c
from ._errors import AbsentError, ErrorCode
from ._handle import Handle


@dataclass(frozen=True)
class Figure:
    key: str
    value: float
    error: float  # the true value is within this much
    measured_at: float  # Unix time
    unit: str
    origin: str  # "measured", "reported" or "derived"
    thermal_state: str
    stable: bool  # it is covered by the fingerprint
    noisy: bool  # the machine was too busy for a clean sample


@dataclass(frozen=True)
class Roofline:
    seconds: float
    gflops: float
    bound: str  # "compute", "l1d", "l2", "l3", "mem", "transfer" or "launch"
    cpu_seconds: float  # for a GPU: the same work on all the CPU's cores; 0 if unknown
    break_even: float  # offloading pays from so many times this work; 0 if it never does
    offload_pays: bool


def library_version() -> str:
    """The release of the libprobed that is loaded."""
    return _c.decode(_c.libprobed().probed_version())


class Profile(Handle, Mapping[str, Figure]):
    """An immutable snapshot, which maps keys to figures. Any thread may read it."""

    @classmethod
    def open(
        cls,
        path: _c.StrPath | None = None,
        *,
        run_dir: _c.StrPath | None = None,
        timeout_ms: int = 0,
    ) -> "Profile":
        """The daemon's profile, or the saved one at `path`."""
        library = _c.libprobed()
        pointer = _c.call(library.probed_open, _c.options(path, run_dir, timeout_ms))
        return cls(pointer, library.probed_close)

    @classmethod
    def open_or_measure(cls, *, run_dir: _c.StrPath | None = None) -> "Profile":
        """With no daemon, measures for 10 to 20 s, and keeps the result for up to 30 days.

        From then on, Profile.open() and Table.open() find the result too.
        """
        library = _c.libprobed()
        pointer = _c.call(library.probed_open_or_measure, _c.options(None, run_dir, 0))
        return cls(pointer, library.probed_close)

    def __getitem__(self, key: str) -> Figure:
        _c.check_key(key)
        record = _c.Record()
        if _c.libprobed().probed_get(self._pointer, _c.encode(key), *_c.out(record)):
            return Figure(**_c.unpack(record))
        raise self.why_absent(key) or AbsentError(
            ErrorCode.UNKNOWN_KEY, f"{key} is a glob; pass it to find()"
        )

    def __iter__(self) -> Iterator[str]:
        return (figure.key for figure in self.find("*"))

    def __len__(self) -> int:
        return int(_c.libprobed().probed_count(self._pointer))

    def value(self, key: str, fallback: float) -> float:
        return float(_c.libprobed().probed_value(self._pointer, _c.encode(key), fallback))

    def find(self, glob: str) -> list[Figure]:
        """In key order. `*` matches any run of characters, and `?` any one."""
        library, pattern, record = _c.libprobed(), _c.encode(glob), _c.Record()
        figures = []
        index = library.probed_find(self._pointer, pattern, 0)
        while library.probed_at(self._pointer, index, *_c.out(record)):
            figures.append(Figure(**_c.unpack(record)))
            index = library.probed_find(self._pointer, pattern, index + 1)
        return figures

    def why_absent(self, key: str) -> AbsentError | None:
        """None if a figure matches the key or glob."""
        reason = _c.Failure()
        if _c.libprobed().probed_is_absent(self._pointer, _c.encode(key), ctypes.byref(reason)):
            return AbsentError(reason.code, _c.decode(reason.message))
        return None

    @property
    def description(self) -> dict[str, str]:
        """Texts about the machine and its devices, such as "machine.cpu_name"."""
        library = _c.libprobed()
        keys = (library.probed_description_key(self._pointer, i) for i in itertools.count())
        return {
            _c.decode(key): _c.decode(library.probed_describe(self._pointer, key))
            for key in itertools.takewhile(bool, keys)
        }

    def fingerprint(self, *keys: str) -> str:
        """A cache key, as probectl prints it: over all stable figures, or those that match."""
        library = _c.libprobed()
        if not keys:
            return f"{library.probed_fingerprint(self._pointer):016x}"
        array = (ctypes.c_char_p * len(keys))(*map(_c.encode, keys))
        if number := library.probed_fingerprint_of(self._pointer, array, len(keys)):
            return f"{number:016x}"
        raise AbsentError(ErrorCode.UNKNOWN_KEY, f"no stable figure matches {', '.join(keys)}")

    @property
    def generation(self) -> int:
        return int(_c.libprobed().probed_generation(self._pointer))

    @property
    def is_settled(self) -> bool:
        """False while the fingerprint may still change."""
        return bool(_c.libprobed().probed_is_settled(self._pointer))

    @property
    def is_current(self) -> bool:
        """False once a newer profile is published."""
        return bool(_c.libprobed().probed_is_current(self._pointer))

    def roofline(
        self,
        *,
        flops: float = 0,
        bytes: float = 0,
        working_set: float = 0,
        threads: int = 1,
        type: str = "f32",
        device: str = "cpu",
        host_to_device: float = 0,
        device_to_host: float = 0,
    ) -> Roofline:
        """The least time that some work takes. The working set defaults to `bytes`."""
        work = _c.Work(
            ctypes.sizeof(_c.Work),
            _c.unsigned("threads", threads),
            *(flops, bytes, working_set),
            *(_c.encode(type), _c.encode(device)),
            *(host_to_device, device_to_host),
        )
        result = _c.Prediction()
        _c.call(_c.libprobed().probed_roofline, self._pointer, ctypes.byref(work), *_c.out(result))
        return Roofline(**_c.unpack(result))
