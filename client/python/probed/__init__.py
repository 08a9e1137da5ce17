"""The measured costs of this machine, through libprobed and libprobed-code."""

from ._errors import AbsentError, Error, ErrorCode
from ._profile import Figure, Profile, Roofline, library_version
from ._table import BlockCost, Form, Path, Table
from ._timer import Choice, NativeCall, Timer, Timing

__all__ = [
    "AbsentError",
    "BlockCost",
    "Choice",
    "Error",
    "ErrorCode",
    "Figure",
    "Form",
    "NativeCall",
    "Path",
    "Profile",
    "Roofline",
    "Table",
    "Timer",
    "Timing",
    "library_version",
]
