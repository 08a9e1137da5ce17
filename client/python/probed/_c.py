"""probed.h and probed_code.h, for ctypes."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_bool, c_char, c_char_p, c_double, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from ._errors import AbsentError, Error, ErrorCode

StrPath = str | os.PathLike[str]

# A wheel brings its own libraries and programs.
BUNDLE = os.path.join(os.path.dirname(__file__), "_native")

# Recent versions of dyld search neither the usual prefix nor Homebrew's.
MACOS_LIBRARY_DIRS = ("/usr/local/lib", "/opt/homebrew/lib")


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Failure(ctypes.Structure):
    _fields_ = fields((ctypes.c_int32, "code"), (c_char * 252, "message"))

    def exception(self, kind: type[Error] = Error) -> Error:
        return kind(self.code, decode(self.message))


class Options(ctypes.Structure):
    _fields_ = fields((c_uint32, "size timeout_ms"), (c_char_p, "path run_dir program"))


class Record(ctypes.Structure):
    _fields_ = fields(
        (c_char_p, "key"),
        (c_double, "value error measured_at"),
        (c_char_p, "unit origin thermal_state"),
        (c_bool, "stable noisy"),
    )


class Work(ctypes.Structure):
    _fields_ = fields(
        (c_uint32, "size threads"),
        (c_double, "flops bytes working_set"),
        (c_char_p, "type device"),
        (c_double, "host_to_device device_to_host"),
    )


class Prediction(ctypes.Structure):
    _fields_ = fields(
        (c_double, "seconds gflops"),
        (c_char_p, "bound"),
        (c_double, "cpu_seconds break_even"),
        (c_bool, "offload_pays"),
    )


class Form(ctypes.Structure):
    _fields_ = fields(
        (c_char_p, "name extension unavailable"),
        (c_double, "latency latency_error rthroughput rthroughput_error measured_at"),
        (c_bool, "noisy eliminated breaks_dependency data_dependent"),
    )


class Path(ctypes.Structure):
    _fields_ = fields((c_char_p, "source target"), (c_double, "latency error"))


class BlockCost(ctypes.Structure):
    _fields_ = fields(
        (c_double, "cycles"),
        (c_char_p, "bound resource"),
        (c_size_t, "unknown_count"),
        (c_char * 256, "unknown"),
        (c_bool, "noisy"),
        (c_double, "error"),
        (c_char * 160, "limit"),
        (c_char_p * 24, "assumes"),
        (c_uint64, "bytes"),
    )


class Candidate(ctypes.Structure):
    _fields_ = fields((c_void_p, "function context"))


class Timing(ctypes.Structure):
    _fields_ = fields((c_double, "cycles error"), (c_bool, "noisy"))


class Choice(ctypes.Structure):
    _fields_ = fields(
        (c_size_t, "index"), (c_bool, "decisive"), (c_double, "lead"), (Timing, "timing")
    )


# The result's type, then those of the parameters. OUT is a struct to fill, and its size.
POINTER = c_void_p
OUT = POINTER, c_size_t
PROFILE_FUNCTIONS = {
    "version": (c_char_p,),
    "open": (POINTER, POINTER, POINTER),
    "open_or_measure": (POINTER, POINTER, POINTER),
    "close": (None, POINTER),
    "value": (c_double, POINTER, c_char_p, c_double),
    "get": (c_bool, POINTER, c_char_p, *OUT),
    "count": (c_size_t, POINTER),
    "at": (c_bool, POINTER, c_size_t, *OUT),
    "find": (c_size_t, POINTER, c_char_p, c_size_t),
    "is_absent": (c_bool, POINTER, c_char_p, POINTER),
    "describe": (c_char_p, POINTER, c_char_p),
    "description_key": (c_char_p, POINTER, c_size_t),
    "roofline": (c_bool, POINTER, POINTER, *OUT, POINTER),
    "fingerprint": (c_uint64, POINTER),
    "fingerprint_of": (c_uint64, POINTER, POINTER, c_size_t),
    "generation": (c_uint64, POINTER),
    "is_settled": (c_bool, POINTER),
    "is_current": (c_bool, POINTER),
}
CODE_FUNCTIONS = {
    "table_open_kind": (POINTER, POINTER, c_char_p, POINTER),
    "table_close": (None, POINTER),
    "table_find": (c_bool, POINTER, c_char_p, *OUT, POINTER),
    "table_path": (c_bool, POINTER, c_char_p, c_size_t, *OUT),
    "table_count": (c_size_t, POINTER),
    "table_at": (c_bool, POINTER, c_size_t, *OUT),
    "table_fingerprint": (c_uint64, POINTER),
    "table_is_settled": (c_bool, POINTER),
    "predict": (c_bool, POINTER, c_char_p, c_size_t, *OUT, POINTER),
    "timer_open": (POINTER, POINTER, POINTER),
    "timer_close": (None, POINTER),
    "time_each": (c_bool, POINTER, POINTER, c_size_t, c_double, *OUT, *OUT, POINTER),
}


def bundle() -> str | None:
    """Unless the user has chosen other libraries."""
    return BUNDLE if os.path.isdir(BUNDLE) and not os.environ.get("PROBED_LIBRARY_DIR") else None


def open_library(name: str) -> ctypes.CDLL:
    is_macos = sys.platform == "darwin"
    file = f"lib{name}.1.dylib" if is_macos else f"lib{name}.so.1"
    if directory := os.environ.get("PROBED_LIBRARY_DIR") or bundle():
        return ctypes.CDLL(os.path.join(directory, file))
    try:
        return ctypes.CDLL(file)
    except OSError:
        for directory in MACOS_LIBRARY_DIRS if is_macos else ():
            if os.path.exists(path := os.path.join(directory, file)):
                return ctypes.CDLL(path)
        raise


def load(name: str, functions: Mapping[str, Sequence[Any]]) -> ctypes.CDLL:
    try:
        library = open_library(name)
        for short_name, (result, *parameters) in functions.items():
            function = getattr(library, f"probed_{short_name}")
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as cause:
        advice = "install or upgrade probed, or set PROBED_LIBRARY_DIR"
        raise Error(ErrorCode.SYSTEM, f"{cause}; {advice}") from cause
    return library


@functools.cache
def libprobed() -> ctypes.CDLL:
    return load("probed", PROFILE_FUNCTIONS)


@functools.cache
def libprobed_code() -> ctypes.CDLL:
    return load("probed-code", CODE_FUNCTIONS)


def encode(text: StrPath) -> bytes:
    data = os.fsencode(text)
    if b"\0" in data:
        raise ValueError(f"{text!r} has a null character")
    return data


def check_key(key: object) -> None:
    """As for any mapping, what cannot be a key is merely absent."""
    if not isinstance(key, str) or "\0" in key:
        raise AbsentError(ErrorCode.UNKNOWN_KEY, f"no key {key!r}")


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


def unsigned(name: str, number: int) -> int:
    """ctypes would wrap it around."""
    if not 0 <= number < 1 << 32:
        raise ValueError(f"{name} is out of range: {number}")
    return number


def out(struct: ctypes.Structure) -> tuple[object, int]:
    return ctypes.byref(struct), ctypes.sizeof(struct)


def unpack(struct: ctypes.Structure) -> dict[str, Any]:
    """Copies the strings, so that the result may outlive their owner."""
    values = {field[0]: getattr(struct, field[0]) for field in struct._fields_}
    return {name: decode(it) if isinstance(it, bytes) else it for name, it in values.items()}


def call(function: Callable[..., Any], *arguments: object, raises: type[Error] = Error) -> Any:
    """For a function whose last parameter is the error."""
    failure = Failure()
    if result := function(*arguments, ctypes.byref(failure)):
        return result
    raise failure.exception(raises)


def options(path: StrPath | None, run_dir: StrPath | None, timeout_ms: int) -> object:
    program = os.path.join(BUNDLE, "probed") if bundle() else None
    places = [None if place is None else encode(place) for place in (path, run_dir, program)]
    return ctypes.byref(
        Options(ctypes.sizeof(Options), unsigned("timeout_ms", timeout_ms), *places)
    )
