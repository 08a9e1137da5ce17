"""What settling and waiting cost, and how soon figures that a load spoiled are replaced."""

import os
import resource
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from common import Daemon, fresh_daemon, once, verdict

STARTS = 5
WAIT_S = 20
LOAD_S = 45
HEALING_MAX_S = 180

COPY_FOR_EVER = "source = bytearray(1 << 28)\nwhile True: bytes(source)"


def cpu_to_settle() -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    settled = once("cpu")["settled"]
    return used() - before if settled else float("inf")


def cpu_of_family(pid: int) -> float:
    """Of a daemon and the worker that it has now."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(time.clock_gettime((~each << 3) | 2) for each in (pid, *map(int, children)))


def share_while_waiting() -> float:
    """A stored issue width that no core reaches makes every moment look disturbed."""
    with fresh_daemon("--probes", "cpu") as first:
        first.wait()
        first.process.terminate()
        first.process.wait()
        with closing(sqlite3.connect(first.directory / "probed.db")) as db, db:
            db.execute("UPDATE figures SET noisy = key LIKE '%.rthroughput'")
            db.execute("UPDATE figures SET value = 60, error = 1 WHERE key = 'cpu.issue.width'")
        daemon = Daemon(str(first.directory), ("--probes", "cpu", "--min-interval", "0"))
        try:
            time.sleep(3)
            before = cpu_of_family(daemon.process.pid)
            time.sleep(WAIT_S)
            share = (cpu_of_family(daemon.process.pid) - before) / WAIT_S
            if not daemon.call("status")["activity"]:
                raise SystemExit("the daemon was not waiting")
            return share
        finally:
            daemon.process.terminate()
            daemon.process.wait()


@contextmanager
def copying_on_every_core() -> Iterator[None]:
    programs = [
        subprocess.Popen([sys.executable, "-c", COPY_FOR_EVER]) for _ in os.sched_getaffinity(0)
    ]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def heal() -> None:
    with ExitStack() as load, ExitStack() as running:
        load.enter_context(copying_on_every_core())
        daemon = running.enter_context(fresh_daemon("--probes", "cpu,memory"))
        time.sleep(LOAD_S)
        spoiled = daemon.call("profile")["values"]
        load.close()
        ended = time.monotonic()
        while daemon.call("status")["waiting"] and time.monotonic() - ended < HEALING_MAX_S:
            time.sleep(0.2)
        seconds = time.monotonic() - ended
        healed = daemon.call("profile")["values"]

    live = [
        key
        for key, record in spoiled.items()
        if not record["stable"] and record["origin"] == "measured" and "tick" not in key
    ]
    marked = sum(spoiled[key]["noisy"] for key in live)
    verdict("live figures marked under load", f"{marked}", f"all {len(live)}", marked == len(live))
    kept = [key for key in live if healed.get(key) == spoiled[key]]
    verdict("spoiled figures kept", f"{len(kept)}", "0", not kept)
    verdict("settled and replaced after", f"{seconds:.0f} s", "60 s", seconds <= 60)
    for key in "cpu.l3.latency", "mem.read.bandwidth_all", "cpu.simd.f32.peak_all":
        print(key, *(values.get(key, {}).get("value") for values in (spoiled, healed)))


def main() -> None:
    seconds = [cpu_to_settle() for _ in range(STARTS)]
    figure = f"{statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s"
    verdict("CPU until the cpu group is settled", figure, "2 s", max(seconds) <= 2)
    share = share_while_waiting()
    verdict("share of a core while waiting", f"{share:.2%}", "under 2%", share < 0.02)
    heal()


if __name__ == "__main__":
    main()
