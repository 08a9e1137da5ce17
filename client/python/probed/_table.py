"""The costs of instructions, and of blocks of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

from . import _c
from ._errors import AbsentError
from ._handle import Handle


@dataclass(frozen=True)
class Form:
    """An instruction with kinds of operand, such as "imul r64, r64". Costs are in cycles."""

    name: str
    extension: str
    latency: float | None  # of the slowest path from a register to the result, if there is one
    latency_error: float
    rthroughput: float  # for each of many independent ones
    rthroughput_error: float
    measured_at: float
    noisy: bool
    eliminated: bool  # the core does it while renaming
    breaks_dependency: bool  # if its two sources are the same register
    data_dependent: bool  # simple values are quicker than these costs say


@dataclass(frozen=True)
class Path:
    """The latency from one input to one output, such as "op2" to "flags"."""

    source: str
    target: str
    latency: float
    error: float


@dataclass(frozen=True)
class BlockCost:
    cycles: float  # for one repetition, back to back and with all memory in L1
    bound: str  # "dependency", "resource", "issue" or "frontend"
    resource: str  # the busiest one; "" if it uses none
    unknown_count: int  # of forms without a cost
    unknown: tuple[str, ...]  # the first of their names
    noisy: bool
    error: float  # in cycles. The true cost is within it for four loops in five.
    limit: str  # what bounds it, in a programmer's words
    assumes: tuple[str, ...]  # sentences on what the code does not show
    bytes: int  # by which a loop advances in an iteration; 0 if that is not known


class Table(Handle, Mapping[str, Form]):
    """An immutable snapshot, which maps the forms that have costs. Case and spaces are ignored."""

    @classmethod
    def open(
        cls,
        path: _c.StrPath | None = None,
        *,
        run_dir: _c.StrPath | None = None,
        timeout_ms: int = 0,
        kind: str = "",
    ) -> "Table":
        """The daemon's table, or the one saved with the profile at `path`.

        `kind` names a kind of core, as "cpu:1". The default is the first.
        """
        library = _c.libprobed_code()
        options = _c.options(path, run_dir, timeout_ms)
        pointer = _c.call(library.probed_table_open_kind, options, _c.encode(kind))
        return cls(pointer, library.probed_table_close)

    def __getitem__(self, name: str) -> Form:
        _c.check_key(name)
        form = _c.Form()
        find = _c.libprobed_code().probed_table_find
        _c.call(find, self._pointer, _c.encode(name), *_c.out(form), raises=AbsentError)
        values = _c.unpack(form) | {"latency": form.latency if form.latency >= 0 else None}
        del values["unavailable"]
        return Form(**values)

    def __iter__(self) -> Iterator[str]:
        library, form = _c.libprobed_code(), _c.Form()
        for index in range(library.probed_table_count(self._pointer)):
            library.probed_table_at(self._pointer, index, *_c.out(form))
            if form.unavailable is None:
                yield _c.decode(form.name)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        """Without counting."""
        return any(True for _ in self)

    def paths(self, name: str) -> list[Path]:
        form, path = _c.encode(self[name].name), _c.Path()
        paths: list[Path] = []
        while _c.libprobed_code().probed_table_path(self._pointer, form, len(paths), *_c.out(path)):
            paths.append(Path(**_c.unpack(path)))
        return paths

    def fingerprint(self) -> str:
        """A cache key: equal fingerprints mean identical costs."""
        return f"{_c.libprobed_code().probed_table_fingerprint(self._pointer):016x}"

    @property
    def is_settled(self) -> bool:
        """False while the fingerprint may still change."""
        return bool(_c.libprobed_code().probed_table_is_settled(self._pointer))

    def predict(self, code: bytes | bytearray | memoryview) -> BlockCost:
        """The cost of machine code, without running it."""
        data, cost = memoryview(code).tobytes(), _c.BlockCost()
        _c.call(_c.libprobed_code().probed_predict, self._pointer, data, len(data), *_c.out(cost))
        values = _c.unpack(cost)
        values["unknown"] = tuple(values["unknown"].splitlines())
        values["assumes"] = tuple(map(_c.decode, takewhile(bool, cost.assumes)))
        return BlockCost(**values)
