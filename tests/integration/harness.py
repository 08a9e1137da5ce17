"""Drives the real programs, each in a directory of its own."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import msgpack
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROBED_BUILD", ROOT / "build")).resolve()
PROBED = BUILD / "daemon/probed"
PROBECTL = BUILD / "client/probectl"

# Only keeps a broken build from hanging the suite; no test asserts on time.
PATIENCE_S = 120

MUL = "cpu.mul.i64.latency"
CLOCK = "cpu.clock.current"
FIGURES = {"cpu.add.i64.latency": 1, MUL: 3, "cpu.shl.i64.latency": 1, CLOCK: 2.5}


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def linux_only(because):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only for Linux: it {because}")


def run(*command, **options):
    command = [str(word) for word in command]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)


def output(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def real_profile(text):
    """Other tests' load can spoil a live figure so that it is rejected. It was still measured."""
    spoiled = r"(?:an error larger than the figure|all cores slower than one): (\S+) "
    profile = json.loads(text)
    for key, gap in list(profile["unavailable"].items()):
        if found := re.match(spoiled, gap["message"]):
            value = float(found[1])
            profile["values"][key] = {"value": value, "error": value, "noisy": True}
            profile["values"][key].update(stable=False, origin="measured")
            del profile["unavailable"][key]
    return profile


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return result


def is_running(pid):
    state = run("ps", "-o", "stat=", "-p", pid).stdout.strip()
    return bool(state) and not state.startswith("Z")


class RpcError(Exception):
    def __init__(self, kind, text):
        super().__init__(text)
        self.kind = kind


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE_S)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self.unpacker = msgpack.Unpacker()

    def send(self, *message):
        self.socket.sendall(msgpack.packb(message))

    def receive(self):
        """The next message, or None once the daemon has hung up."""
        while True:
            for message in self.unpacker:
                return message
            try:
                data = self.socket.recv(1 << 16)
            except ConnectionResetError:
                data = b""
            if not data:
                return None
            self.unpacker.feed(data)

    def call(self, method, *params):
        self.send(0, 1, method, params)
        _, _, error, result = self.receive()
        if error:
            raise RpcError(*error)
        return result

    def close(self):
        self.socket.close()


class Daemon:
    """A daemon that can be stopped and started again on the same directories."""

    def __init__(self, directory):
        self.directory = directory
        self.run_dir = directory / "run"
        self.state_dir = directory / "state"
        self.sysfs = directory / "sys"
        self.procfs = directory / "proc"  # with no file in it, the machine seems idle
        self.socket_path = self.run_dir / "probed.sock"
        self.database = self.state_dir / "probed.db"
        self.process = None
        self.clients = []
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("PROBED_")}
        self.env.update(PROBED_RUN_DIR=str(self.run_dir), PROBED_STATE_DIR=str(self.state_dir))
        self.env.update(XDG_CACHE_HOME=str(directory / "cache"))
        self.env.update(FAKE_DIR=str(directory), FAKE_MAKE_TABLE=str(BUILD / "tests/make-table"))
        self.worker = directory / "worker"
        script = Path(__file__).with_name("fake_worker.py")
        self.worker.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n')
        self.worker.chmod(0o755)
        self.sysfs.mkdir()
        self.script(cpu={"done": FIGURES})

    def env_for_traps(self):
        """For programs that run generated code; see tools/unconfined.c."""
        library = BUILD / "tests/libunconfined.so"
        return {**self.env, "LD_PRELOAD": str(library)} if library.exists() else self.env

    def script(self, **groups):
        """Says what the fake worker does from now on."""
        (self.directory / "release").unlink(missing_ok=True)
        self.put("scenario.json", json.dumps(groups))

    def release(self):
        (self.directory / "release").touch()

    def put(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.directory / "new").write_text(str(text))
        (self.directory / "new").replace(path)

    @contextmanager
    def load(self):
        """Meanwhile the made-up /proc says that other programs use every CPU."""
        done = threading.Event()

        def count():
            self.procfs.mkdir(exist_ok=True)
            while not done.wait(0.005):
                ticks = int(time.monotonic() * 10000)
                lines = (f"cpu{cpu} {ticks} 0 0 0 0 0 0 0\n" for cpu in range(os.cpu_count()))
                (self.procfs / "next").write_text("".join(lines))
                (self.procfs / "next").replace(self.procfs / "stat")

        thread = threading.Thread(target=count)
        thread.start()
        try:
            eventually((self.procfs / "stat").exists)
            yield
        finally:
            done.set()
            thread.join()

    def worker_calls(self):
        calls = self.directory / "calls"
        return [line.split() for line in calls.read_text().splitlines()] if calls.exists() else []

    def command(self, *options, probes="cpu", fake=True):
        worker = ["--worker", self.worker] if fake else []
        words = [PROBED, "--sysfs", self.sysfs, "--procfs", self.procfs, "--probes", probes]
        words += [*worker, *options]
        return [str(word) for word in words]

    def start(self, *options, wait=True, wrapper=(), **choices):
        with open(self.directory / "log", "a") as log:
            command = [*map(str, wrapper), *self.command(*options, **choices)]
            self.process = subprocess.Popen(command, env=self.env, stderr=log)
        eventually(self.try_connect).call("status")
        if wait:
            self.wait()
        return self

    def try_connect(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.connect()
        except (FileNotFoundError, ConnectionRefusedError):
            return None

    def wait(self):
        eventually(lambda: not self.call("status")["measuring"])

    def stop(self):
        """Every test ends here: a clean exit, with nothing leaked or left open."""
        if self.process:
            process, self.process = self.process, None
            process.terminate()
            assert process.wait(PATIENCE_S) == 0, self.log()
            assert "left open" not in self.log()
        while self.clients:
            self.clients.pop().close()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def log(self):
        return (self.directory / "log").read_text()

    def connect(self):
        self.clients.append(Client(self.socket_path))
        return self.clients[-1]

    def call(self, method, *params):
        with closing(Client(self.socket_path)) as client:
            return client.call(method, *params)

    def value(self, key):
        return self.call("get", key)[key]["value"]

    def keys(self):
        return self.call("profile")["values"].keys()

    def triggers(self):
        """Oldest first."""
        return [run["trigger"] for run in reversed(self.call("history"))]

    def ctl(self, *words):
        return run(PROBECTL, *words, env=self.env)

    def sql(self, query):
        with closing(sqlite3.connect(self.database)) as db, db:
            return db.execute(query).fetchall()
