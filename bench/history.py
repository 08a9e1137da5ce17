"""Start-up, queries and commits with ten years' history, against a database with next to none."""

import json
import os
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgpack
from common import Daemon, verdict

ROUNDS = int(os.environ.get("ROUNDS", 30))
DAYS = int(os.environ.get("DAYS", 3650))

# A laptop's day: one full run, and a short one for each change of heat or power, or waking.
FULL_KEYS, SHORT_KEYS, RUNS_A_DAY = 800, 30, 20
ANSWER_RUNS = 20  # `history` gives so many, so the small database has just that many days
TOLERANCE = 1.25

CLOCK = "cpu.clock.current"
RETIRED = "cpu.clock.max"  # only the oldest runs have it
KEYS = [CLOCK, *(f"cpu.op{i}.f32x8.rthroughput" for i in range(FULL_KEYS - 1))]

Samples = dict[str, list[float]]


def start(directory: Path) -> Daemon:
    options = ("--probes", "cpu", "--worker", f"{directory}/worker", "--sysfs", str(directory))
    return Daemon(str(directory), (*options, "--keep-days", "0", "--keep-mib", "0"))


def stop(daemon: Daemon) -> None:
    daemon.socket.close()
    daemon.process.terminate()
    daemon.process.wait()


def prepare_report(directory: Path, keys: list[str]) -> None:
    values = {key: {"value": 2.5, "error": 0.01, "origin": "measured"} for key in keys}
    (directory / "report").write_bytes(msgpack.packb(["done", {"values": values}]))


def fill(directory: Path, days: int, runs_a_day: int) -> str:
    """The daemon makes the first run, and SQL the rest after its pattern. Describes the result."""
    directory.mkdir()
    (directory / "worker").write_text('#!/bin/sh\nexec cat "${0%/*}/report" >&3\n')
    (directory / "worker").chmod(0o755)
    prepare_report(directory, [*KEYS, RETIRED])
    daemon = start(directory)
    daemon.wait()
    stop(daemon)
    prepare_report(directory, KEYS)

    with closing(sqlite3.connect(directory / "probed.db")) as db:
        short = "key IN (SELECT value FROM json_each('%s'))" % json.dumps(KEYS[:SHORT_KEYS])
        db.executescript(f"""
            PRAGMA journal_mode = OFF;
            CREATE TEMP TABLE plan AS SELECT id AS key_id,
                iif({short}, 1, {runs_a_day}) AS step, key = '{RETIRED}' AS retired FROM keys;
            WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
                                     LIMIT {days * runs_a_day})
            INSERT INTO runs SELECT 1 + i, machine_id, '', started_at, seconds, 'thermal',
                probe_groups, thermal_state, celsius, outcome, message, 0 FROM n, runs;
            UPDATE runs SET timeline_s = id * 86400.0 / {runs_a_day},
                started_at = started_at - ({days} - id / {runs_a_day}.0) * 86400;
            CREATE INDEX temp.by_step ON plan (step);
            INSERT INTO run_values SELECT id, key_id, id - step, 2.5, 0.01, 'measured', 0, NULL
                FROM runs CROSS JOIN plan INDEXED BY by_step
                WHERE id > 1 AND step <= iif(id % {runs_a_day} = 1 % {runs_a_day}, {runs_a_day}, 1)
                AND (NOT retired OR id <= {ANSWER_RUNS * runs_a_day + 1});
            UPDATE keys SET (last_run_id, accepted_run_id) = (SELECT last, last FROM (SELECT
                1 + {runs_a_day} * iif(key = '{RETIRED}', {ANSWER_RUNS}, {days}) AS last));
        """)
        runs, readings = db.execute(
            "SELECT (SELECT count(*) FROM runs), count(*) FROM run_values"
        ).fetchone()
    size_mib = (directory / "probed.db").stat().st_size / 2**20
    return f"{runs:,} runs, {readings:,} readings, {size_mib:.1f} MiB"


def one_round(directory: Path, samples: Samples) -> None:
    def sample(what: str, times: int, is_right: Callable[[], bool]) -> None:
        for _ in range(times):
            began = time.perf_counter()
            if not is_right():
                raise SystemExit(f"{what}: a wrong answer")
            samples[what].append(time.perf_counter() - began)

    def history(**options: str) -> Callable[[], bool]:
        return lambda: len(daemon.call("history", options)) == ANSWER_RUNS

    daemon = start(directory)
    try:
        if not daemon.call("get", CLOCK):
            raise SystemExit("the stored profile is not served")
        samples["start-up to the first answer"].append(daemon.age())
        sample("measure, to stored", 3, lambda: bool(daemon.call("measure")["stored"]))
        sample("get", 100, lambda: bool(daemon.call("get", CLOCK)))
        sample("history", 20, history())
        sample("history of a key", 20, history(key=CLOCK))
        sample("history of a key that no recent run has", 20, history(key=RETIRED))
    finally:
        stop(daemon)


def main() -> None:
    root = Path(tempfile.mkdtemp(dir="/tmp"))
    samples: dict[str, Samples] = {"small": defaultdict(list), "large": defaultdict(list)}
    try:
        print("small:", fill(root / "small", ANSWER_RUNS, 1))
        print("large:", fill(root / "large", DAYS, RUNS_A_DAY))
        os.sync()
        for number in range(ROUNDS):
            for name in sorted(samples, reverse=number % 2 == 1):
                one_round(root / name, samples[name])
    finally:
        shutil.rmtree(root)
    for what in samples["small"]:
        large, small = (statistics.median(samples[name][what]) for name in ("large", "small"))
        figure = f"{large * 1e3:.3f} ms against {small * 1e3:.3f} ms, {large / small:.2f}x"
        verdict(what, figure, f"{TOLERANCE}x", large <= TOLERANCE * small)


if __name__ == "__main__":
    main()
