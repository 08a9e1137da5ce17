"""kill -9 at seeded moments. PROBED_KILLS sets how many, and PROBED_SEED which."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing, suppress

import msgpack
import pytest
from harness import CLOCK, FIGURES, PATIENCE_S, PROBECTL, Client, need, output

KILLS = int(os.environ.get("PROBED_KILLS", 200))
SEED = int(os.environ.get("PROBED_SEED", 1))
LAST = "mem.latency_ns"  # The profile's other end from CLOCK. A run gives both the same number.
NO_LEAK_CHECK = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # It is a third of the time.

# A timer would seldom hit the instant between two writes. With this, the daemon kills itself just
# before its KILL_COUNT-th KILL_CALL. Syncs are skipped: they are slow, and matter only to a power
# cut. Arguments are passed on as the registers that they are in.
KILLER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int raise(int); /* its header would declare the calls below */

#define WRAP(call, name, result)                                                         \
    long call(long a, long b, long c, long d)                                            \
    {                                                                                    \
        static _Atomic int count;                                                        \
        if (!strcmp(getenv("KILL_CALL"), name) && ++count == atoi(getenv("KILL_COUNT"))) \
            raise(9);                                                                    \
        return result;                                                                   \
    }
#define PASS(call, name) \
    WRAP(call, name, ((long (*)(long, long, long, long))dlsym(RTLD_NEXT, #call))(a, b, c, d))

PASS(pwrite, "pwrite") PASS(pwrite64, "pwrite") PASS(rename, "rename") PASS(fchmod, "fchmod")
WRAP(fsync, "sync", 0) WRAP(fdatasync, "sync", 0)
"""

# Up to how many of each call, which is a start and a few runs; or seconds, for a timer.
MOMENTS = {"pwrite": 100, "sync": 12, "rename": 3, "fchmod": 3, "start": 0.02, "run": 0.01}
WEIGHTS = [8, 4, 1, 1, 2, 4]


class Trial:
    """One daemon's directories, and what it has promised so far."""

    def __init__(self, daemon, killer):
        self.daemon, self.killer = daemon, killer
        self.generation = self.serial = 0
        self.stored = {}  # the number that each acknowledged run read
        self.floor = 0  # that of the latest of them
        self.published = None
        self.seen = Counter()
        daemon.worker.write_text('#!/bin/sh\nexec cat "$FAKE_DIR/report" >&3\n')
        self.prepare_report()

    def prepare_report(self):
        self.serial += 1
        figures = {**FIGURES, CLOCK: 1 + self.serial % 100 / 100, LAST: 100 + self.serial % 100}
        values = {
            key: {"value": value, "error": 0.01, "origin": "measured"}
            for key, value in figures.items()
        }
        (self.daemon.directory / "new").write_bytes(msgpack.packb(["done", {"values": values}]))
        (self.daemon.directory / "new").replace(self.daemon.directory / "report")

    def could_be_current(self, number):
        """Whether it is from the last acknowledged run, or one that was begun since."""
        return number in [100 + serial % 100 for serial in range(self.floor, self.serial + 1)]

    def connect(self, process):
        while process.poll() is None:
            with suppress(FileNotFoundError, ConnectionRefusedError):
                return Client(self.daemon.socket_path)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.001)
        raise ConnectionError

    def measure_until_killed(self, process, before_runs):
        def call(method):
            client.send(0, 1, method, [])
            if not (reply := client.receive()):
                raise ConnectionError
            return reply[2:]

        with suppress(ConnectionError), closing(self.connect(process)) as client:
            generation = call("status")[1]["generation"]
            assert generation > self.generation
            self.generation = generation
            before_runs()
            while True:
                self.prepare_report()
                error, run = call("measure")
                if error:  # out of runs before the timer fired
                    assert error[1].startswith("limit")
                    return process.kill()
                assert run["stored"] and run["outcome"] == "ok" and run["id"] not in self.stored
                self.stored[run["id"]] = 100 + self.serial % 100
                self.floor = self.serial
                self.generation = call("status")[1]["generation"]
                self.seen["acknowledged runs"] += 1

    def live_and_die(self, moment, fraction):
        env = {**self.daemon.env, "LD_PRELOAD": str(self.killer), "KILL_CALL": moment}
        env["KILL_COUNT"] = str(1 + int(fraction * MOMENTS[moment]))
        with open(self.daemon.directory / "log", "w") as log:
            process = subprocess.Popen(self.daemon.command(), env=env, stderr=log)
        timer = threading.Timer(fraction * MOMENTS[moment], process.kill)
        try:
            if moment == "start":
                timer.start()
            self.measure_until_killed(process, timer.start if moment == "run" else lambda: None)
            assert process.wait(PATIENCE_S) == -signal.SIGKILL, self.daemon.log()
        finally:
            process.kill()

    def check_published_file(self):
        path = self.daemon.run_dir / "profile"
        unfinished = list(self.daemon.run_dir.glob("profile.new-*"))
        assert len(unfinished) <= 1
        self.seen["while publishing"] += len(unfinished)
        if not path.exists():
            assert not self.stored
        elif path.read_bytes() != (self.published or [None])[0]:
            export = output(PROBECTL, "export", "json", "--profile", path, env=NO_LEAK_CHECK)
            profile = json.loads(export)
            values = {key: record["value"] for key, record in profile["values"].items()}
            assert round(values[CLOCK] * 100) == values[LAST] and values.keys() >= FIGURES.keys()
            assert not self.published or profile["generation"] > self.published[1]
            self.published = path.read_bytes(), profile["generation"], values[LAST]
            self.generation = max(self.generation, profile["generation"])
        assert not self.stored or self.could_be_current(self.published[2])

    def check_database(self):
        """A copy, since opening it would do the recovery that is the next daemon's to do."""
        copy = self.daemon.directory / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        if not self.daemon.database.exists():
            assert not self.stored
            return
        shutil.copytree(self.daemon.state_dir, copy)
        assert not list(copy.glob("*corrupt*"))
        with closing(sqlite3.connect(copy / "probed.db")) as db:
            db.execute("PRAGMA synchronous = OFF")
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            if not db.execute("SELECT * FROM sqlite_master").fetchall():
                self.seen["while creating"] += 1
                assert not self.stored
                return
            query = "SELECT run_id, value FROM cost_history JOIN run_history ON id = run_id"
            readings = db.execute(f"{query} WHERE key = '{LAST}' AND outcome = 'ok'").fetchall()
            assert self.stored.items() <= set(readings)
            assert len(readings) == db.execute("SELECT count(*) FROM run_history").fetchone()[0]
            current = db.execute("SELECT value FROM current_costs WHERE key = ?", [LAST]).fetchall()
            assert current == [(value,) for _, value in sorted(readings)[-1:]]
            self.seen["with a run stored but unacknowledged"] += bool(readings) and (
                max(readings)[0] not in self.stored
            )

    def lose_the_database(self):
        shutil.rmtree(self.daemon.state_dir, ignore_errors=True)
        self.stored = {}


@pytest.mark.skipif(sys.platform != "linux", reason="uses LD_PRELOAD")
def test_a_kill_leaves_a_whole_profile_and_every_stored_run(daemon):
    need("cc")
    killer = daemon.directory / "killer.so"
    output("cc", "-w", "-shared", "-fPIC", "-xc", "-", "-o", killer, "-ldl", input=KILLER)
    trial, dice = Trial(daemon, killer), random.Random(SEED)
    for number in range(KILLS):
        [moment], fraction = dice.choices(list(MOMENTS), WEIGHTS), dice.random()
        if number % 20 < 3:
            trial.lose_the_database()
        print(f"seed {SEED}, kill {number}: {moment} at {fraction:.3f} of its range")
        trial.live_and_die(moment, fraction)
        trial.check_published_file()
        trial.check_database()
    print(trial.seen)
    assert KILLS < 200 or (len(trial.seen) == 4 and min(trial.seen.values()) > 0)

    assert daemon.start().call("measure")["stored"]
    assert {run["id"] for run in daemon.call("history", {"limit": 1000})} >= trial.stored.keys()
    assert not list(daemon.run_dir.glob("profile.new-*"))
