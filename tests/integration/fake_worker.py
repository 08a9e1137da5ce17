"""Stands in for probed-worker, and does what $FAKE_DIR/scenario.json says for its group.

An entry such as `cpu_noisy` takes its place for that scope, and `cpu:1` for that kind of core's
table. `kinds` lists the design of each kind.
"""

import json
import os
import re
import signal
import socket
import subprocess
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


def add_forms(directory, forms):
    (directory / "forms.json").write_text(json.dumps(forms))
    paths = [directory / "table", directory / "forms.json"]
    subprocess.run([os.environ["FAKE_MAKE_TABLE"], *paths], check=True)
    return msgpack.packb(["forms", paths[0].read_bytes()])


def main():
    directory = Path(os.environ["FAKE_DIR"])
    group, scope = sys.argv[1:3]
    scenario = json.loads((directory / "scenario.json").read_text())
    steps = scenario.get(f"{group}_{scope}", scenario.get(group, {}))
    channel = socket.socket(fileno=3)
    messages = msgpack.Unpacker(channel.makefile("rb", buffering=0))
    _, resumed = next(messages), next(messages)
    (directory / f"resumed-{group}").write_text(resumed)
    if group == "instructions":
        (directory / "table").write_bytes(image := next(messages))
        kind = re.search(rb"cpu:\d", image)
        steps = scenario.get(kind[0].decode(), steps) if kind else steps
    if "kinds" in scenario:
        channel.sendall(msgpack.packb(["kinds", scenario["kinds"]]))
    with open(directory / "calls", "a") as calls:
        calls.write(f"{group} {scope} {os.getpid()}\n")

    if "progress" in steps:
        channel.sendall(msgpack.packb(["progress", steps["progress"]]))
    if "early" in steps:
        channel.sendall(msgpack.packb(["early", table(steps["early"])]))
    if "early_forms" in steps:
        channel.sendall(add_forms(directory, steps["early_forms"]))
    while steps.get("hold") and not (directory / "release").exists():
        if not directory.exists():
            return  # its daemon was killed, and the test is over
        time.sleep(0.005)
    if steps.get("wait"):
        channel.recv(1)
    if "forms" in steps:
        channel.sendall(add_forms(directory, steps["forms"]))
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
