#!/usr/bin/env python3
"""Prints figures from probed, with only the msgpack package. Usage: ask.py [KEY-OR-GLOB...]"""

import os
import socket
import sys
from typing import Any

import msgpack

REQUEST = 0


def run_dirs() -> list[str]:
    """$PROBED_RUN_DIR alone if it is set, or else the system's directory and then the user's."""
    if chosen := os.environ.get("PROBED_RUN_DIR"):
        return [chosen]
    system = "/var/db/probed/run" if sys.platform == "darwin" else "/run/probed"
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    user = runtime if os.path.isabs(runtime) else os.path.expanduser("~/.cache")
    return [system, f"{user}/probed"]


def connect() -> socket.socket:
    failures = []
    for directory in run_dirs():
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(5)
        try:
            connection.connect(f"{directory}/probed.sock")
            return connection
        except OSError as error:
            connection.close()
            failures.append(f"{directory}/probed.sock ({error.strerror or error})")
    sys.exit(f"no daemon at {' or '.join(failures)}; start probed, or set PROBED_RUN_DIR")


def call(connection: socket.socket, method: str, *params: object) -> Any:
    try:
        connection.sendall(msgpack.packb([REQUEST, 1, method, params]))
        _, _, error, result = next(msgpack.Unpacker(connection.makefile("rb", buffering=0)))
    except (OSError, StopIteration):
        sys.exit("probed did not answer")
    if error:
        sys.exit(error[1])
    return result


if __name__ == "__main__":
    with connect() as daemon:
        for key, record in call(daemon, "get", *sys.argv[1:] or ["advice.*"]).items():
            print(f"{key} = {record['value']:.10g} {record['unit']}")
