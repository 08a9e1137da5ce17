"""What the benchmarks share. Run them with nothing else running."""

import csv
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgpack

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("PROBED_BUILD", HERE.parent / "build"))
PROBED = str(BUILD / "daemon/probed")
PROBECTL = str(BUILD / "client/probectl")

Profile = dict[str, Any]


class Daemon:
    def __init__(self, directory: str, options: tuple[str, ...]) -> None:
        self.directory = Path(directory)
        self.socket_path = f"{directory}/probed.sock"
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [PROBED, "--run-dir", directory, "--state-dir", directory, *options],
            stderr=subprocess.DEVNULL,
        )
        self.socket = socket.socket(socket.AF_UNIX)
        while self.socket.connect_ex(self.socket_path) != 0:
            if self.process.poll() is not None:
                raise SystemExit("probed did not start")
            time.sleep(0.002)
        self.replies = msgpack.Unpacker(self.socket.makefile("rb", buffering=0))

    def call(self, method: str, *params: object) -> Any:
        """The result, or None after an error."""
        self.socket.sendall(msgpack.packb([0, 1, method, params]))
        return next(self.replies)[3]

    def age(self) -> float:
        return time.monotonic() - self.started

    def wait(self) -> None:
        while self.call("status")["measuring"]:
            time.sleep(0.05)


@contextmanager
def fresh_daemon(*options: str) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        daemon = Daemon(directory, options)
        try:
            yield daemon
        finally:
            daemon.socket.close()
            daemon.process.terminate()
            daemon.process.wait()


@contextmanager
def daemon_with_table() -> Iterator[None]:
    """Points $PROBED_RUN_DIR at a new daemon, unless it names one or a profile is pinned."""
    if "PROBED_RUN_DIR" in os.environ or "PROBED_PROFILE" in os.environ:
        yield
        return
    with fresh_daemon("--probes", "cpu,instructions") as daemon:
        os.environ["PROBED_RUN_DIR"] = str(daemon.directory)
        try:
            yield
        finally:
            del os.environ["PROBED_RUN_DIR"]


def once(probes: str, **environment: str) -> Profile:
    output = subprocess.check_output(
        [PROBED, "--once", "--probes", probes], env={**os.environ, **environment}
    )
    profile: Profile = json.loads(output)
    return profile


@contextmanager
def busy_cores(enabled: bool = True) -> Iterator[None]:
    """A busy loop pinned to each core."""
    loops = [
        subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"])
        for cpu in (os.sched_getaffinity(0) if enabled else ())
    ]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def published_costs(profile: Profile) -> dict[str, str]:
    """This chip's published figures by key, as text, whose digits show their rounding."""
    parts = profile["machine"]["cpu_id"].split(":")
    model = f"{parts[1]}:{parts[2]}" if profile["machine"]["arch"] == "x86_64" else parts[2]
    costs = {}
    with open(HERE / "published_costs.csv", newline="") as table:
        for row in csv.DictReader(table):
            vendor, *models = row["cpu_id"].split()
            if vendor == parts[0] and model in models:
                for column in ("latency", "rthroughput"):
                    if row[column]:
                        costs[f"{row['key']}.{column}"] = row[column]
    if not costs:
        raise SystemExit(f"no published figures for {profile['machine']['cpu_id']}")
    return costs


def verdict(what: str, figure: str, target: str, met: bool) -> None:
    print(f"{'met ' if met else 'MISS'}  {what}: {figure} (target: {target})", flush=True)
