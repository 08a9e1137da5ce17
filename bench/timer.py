"""Judges probed_time by its own errors, and probed_pick_fastest beside a plain minimum of N."""

import argparse
import os
import statistics
import subprocess

from common import BUILD, busy_cores, verdict

SET_SIZE = 8
DEADLINES_MS = (5, 50)
# Mean losses this close are a tie, since the steady costs are known no better.
TIE = 0.005


def run(*words: object, **environment: str) -> list[list[float]]:
    command = [str(BUILD / "bench/timer"), *map(str, words)]
    output = subprocess.check_output(command, text=True, env={**os.environ, **environment})
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def steady_costs(name: str, processes: int) -> list[float]:
    """Each function runs alone, bound at start. Noise only slows it, so a low rank counts."""
    passes = [
        [run("steady", name, index, LD_BIND_NOW="1")[0][0] for index in range(SET_SIZE)]
        for _ in range(processes)
    ]
    return [sorted(costs)[processes // 5] for costs in zip(*passes)]


def judge_timings(name: str, steady: list[float], processes: int) -> None:
    rows = [row for seed in range(processes) for row in run("time", name, seed + 1)]
    clean = [(int(index), cycles, error) for index, cycles, error, noisy, _ in rows if not noisy]
    if not clean:
        verdict(f"{name}: clean timings", "none", "some", False)
        return
    usual = {i: statistics.median(c for j, c, _ in clean if j == i) for i, _, _ in clean}
    for i in sorted(usual):
        own = [f"{c:.5g}±{e / c:.1%}" for j, c, e in clean if j == i and abs(c - steady[i]) > e]
        print(f"      {i}: steady {steady[i]:.5g}, timed {usual[i]:.5g}, outside:", *own[:6])
    for what, truth in ("steady cost", dict(enumerate(steady))), ("median of all", usual):
        inside = sum(abs(cycles - truth[i]) <= error for i, cycles, error in clean)
        figure = f"{inside} of {len(clean)}, and {len(rows) - len(clean)} noisy"
        verdict(f"{name}: errors that reach the {what}", figure, "96%", inside >= 0.96 * len(clean))
    median = statistics.median(error / cycles for _, cycles, error in clean)
    figure = f"{median:.1%}, in {statistics.median(row[4] for row in rows):.0f} ms"
    verdict(f"{name}: median error", figure, "under 4%", median < 0.04)


def judge_picks(name: str, steady: list[float], processes: int, busy: bool) -> None:
    """A pick's loss is how much longer its function takes than the fastest."""
    for deadline_ms in DEADLINES_MS:
        with busy_cores(busy):
            rows = [row for i in range(processes) for row in run("pick", name, i + 1, deadline_ms)]
        ours, peer = (
            statistics.mean(steady[int(index)] / min(steady) - 1 for index in picks)
            for picks in zip(*rows)
        )
        verdict(
            f"{name}, {'busy' if busy else 'idle'}, {deadline_ms} ms: mean loss of {len(rows)}",
            f"{ours:.2%} against {peer:.2%} for a plain minimum",
            "better" if busy else "as good",
            ours < peer - TIE if busy else ours <= peer + TIE,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=20)
    parser.add_argument("--only", choices=("time", "pick"))
    options = parser.parse_args()
    for name in "mixed", "small", "large":
        times = options.only != "pick" and name != "large"
        picks = options.only != "time" and name != "mixed"
        steady = steady_costs(name, max(10, options.processes)) if times or picks else []
        if times:
            judge_timings(name, steady, options.processes)
        for busy in (False, True) if picks else ():
            judge_picks(name, steady, max(1, options.processes // 4), busy)


if __name__ == "__main__":
    main()
