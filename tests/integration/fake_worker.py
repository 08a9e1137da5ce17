"""Stands in for probed-worker, and does what $FAKE_DIR/scenario.json says for its group.

An entry such as `cpu_noisy` takes its place for that scope.
"""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

import msgpack


def table(figures):
    values = {}
    for key, figure in figures.items():
        fields = figure if isinstance(figure, dict) else {"value": figure}
        values[key] = {"error": 0.01, "origin": "measured", **fields}
    return {"values": values}


def main():
    directory = Path(os.environ["FAKE_DIR"])
    group, scope = sys.argv[1:3]
    scenario = json.loads((directory / "scenario.json").read_text())
    steps = scenario.get(f"{group}_{scope}", scenario.get(group, {}))
    channel = socket.socket(fileno=3)
    messages = msgpack.Unpacker(channel.makefile("rb", buffering=0))
    _, resumed = next(messages), next(messages)
    (directory / f"resumed-{group}").write_text(resumed)
    with open(directory / "calls", "a") as calls:
        calls.write(f"{group} {scope} {os.getpid()}\n")

    if "progress" in steps:
        channel.sendall(msgpack.packb(["progress", steps["progress"]]))
    if "early" in steps:
        channel.sendall(msgpack.packb(["early", table(steps["early"])]))
    while steps.get("hold") and not (directory / "release").exists():
        time.sleep(0.005)
    if steps.get("wait"):
        channel.recv(1)
    if "save" in steps:
        channel.sendall(msgpack.packb(["saved", resumed + steps["save"]]))
    if "signal" in steps:
        os.kill(os.getpid(), signal.Signals[steps["signal"]])
    if "exit" in steps:
        sys.exit(steps["exit"])
    if "garbage" in steps:
        channel.sendall(b"\xc1")
    channel.sendall(msgpack.packb(["done", table(steps.get("done", {}))]))


main()
