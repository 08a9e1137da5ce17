"""Ownership of what the libraries allocate."""

import weakref
from collections.abc import Callable
from typing import NoReturn


class Handle:
    """Frees its pointer when it is collected. With no close(), no thread can use a freed one."""

    def __init__(self, pointer: int = 0, close: Callable[[int], None] | None = None) -> None:
        if close is None:
            raise TypeError(f"use {type(self).__name__}.open()")
        self._pointer = pointer
        weakref.finalize(self, close, pointer).atexit = False

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; open another")
