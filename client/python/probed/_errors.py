"""The exceptions."""

import enum


class ErrorCode(enum.IntEnum):
    """As in probed.h."""

    UNKNOWN_METHOD = 1
    BAD_PARAMS = 2
    UNKNOWN_KEY = 3
    UNAVAILABLE = 4
    NOT_READY = 5
    DENIED = 6
    LIMIT = 7
    INTERNAL = 8
    NO_DAEMON = 9
    TIMEOUT = 10
    DAMAGED = 11
    TOO_NEW = 12
    SYSTEM = 13
    NO_MEMORY = 14


class Error(Exception):
    """`code` compares equal to an ErrorCode, unless a later release has added it."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class AbsentError(Error, KeyError):
    """There is no such figure or cost. The message says why."""
