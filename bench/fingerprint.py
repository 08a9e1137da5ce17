"""Whether cold starts share one fingerprint, and whether one holds over re-measurements.

usage: fingerprint.py [STARTS [RUNS [BUILD]]]. Another BUILD takes turns with this one, as its peer.
"""

import re
import statistics
import sys
import time
from collections import Counter, defaultdict

import common
from common import Daemon, Profile, busy_cores, fresh_daemon, verdict

STARTS, RUNS = 100, 20
SETTLE_MAX_S = 120
RATES = {
    "all-core or matrix peaks": r"\.peak_all$|_\w+\.peak$",
    "L1 and L2 bandwidths": r"\.(l1d|l2)\.read\.bandwidth$",
    "memory bandwidths": r"^mem.*\.bandwidth",
}


def stable_values(daemon: Daemon) -> dict[str, float]:
    records = daemon.call("profile")["values"]
    return {key: record["value"] for key, record in records.items() if record["stable"]}


def cold_start(program: str) -> tuple[Profile, float]:
    common.PROBED = program
    with fresh_daemon("--probes", "cpu,memory,matrix") as daemon:
        while not daemon.call("status")["settled"] and daemon.age() < SETTLE_MAX_S:
            time.sleep(0.05)
        seconds = daemon.age()
        daemon.wait()
        return daemon.call("profile"), seconds


def judge_fingerprints(profiles: list[Profile]) -> None:
    seen: dict[str, Counter[float]] = defaultdict(Counter)
    for profile in profiles:
        for key, record in profile["values"].items():
            if record["stable"] and record["origin"] == "measured":
                seen[key][record["value"]] += 1
    for key, counts in seen.items():
        if len(counts) > 1:
            print(key, dict(counts))
    fingerprints = Counter(each["fingerprint"] for each in profiles if each["settled"])
    most = max(fingerprints.values(), default=0)
    figure = f"{most} of {len(profiles)}"
    verdict("starts that share one fingerprint", figure, "98%", most >= 0.98 * len(profiles))


def judge_rates(profiles: list[Profile], what: str, pattern: str) -> None:
    """A rate's usual value is its upper quartile, which holds even if most starts are low."""
    clean = defaultdict(list)
    marked = 0
    for profile in profiles:
        for key, record in profile["values"].items():
            if re.search(pattern, key):
                marked += record["noisy"]
                if not record["noisy"]:
                    clean[key].append(record["value"])
    low = [v < 0.75 * sorted(vs)[3 * len(vs) // 4] for vs in clean.values() for v in vs]
    figure = f"{sum(low)} of {len(low)}, and {marked} more were marked"
    met = bool(low) and sum(low) <= len(low) / 100
    verdict(f"clean {what} over 25% low", figure, "1%", met)


def compare_starts(count: int, peers: list[str]) -> None:
    programs = [f"{build}/daemon/probed" for build in peers] + [common.PROBED]
    rounds = [[cold_start(program) for program in programs] for _ in range(count)]
    medians = []
    for program, starts in zip(programs, zip(*rounds)):
        medians.append(statistics.median(seconds for _, seconds in starts))
        print(f"{program} settles in a median of {medians[-1]:.1f} s")
        judge_fingerprints([profile for profile, _ in starts])
        for what, pattern in RATES.items():
            judge_rates([profile for profile, _ in starts], what, pattern)
    if peers:
        ratio = medians[-1] / medians[0]
        verdict("time to settle beside the peer", f"{ratio:.2f}x", "1.5x", ratio <= 1.5)


def measure_again(runs: int) -> None:
    """Every second run is under load."""
    with fresh_daemon("--probes", "cpu,memory") as daemon:
        while not daemon.call("status")["settled"]:
            time.sleep(0.2)
        print(f"settled after {daemon.age():.0f} s")
        fingerprints = {daemon.call("status")["fingerprint"]}
        before = stable_values(daemon)
        for run in range(runs):
            with busy_cores(run % 2 == 1):
                daemon.call("measure")
            fingerprints.add(daemon.call("status")["fingerprint"])
            after = stable_values(daemon)
            for key in after:
                if before.get(key) != after[key]:
                    print(f"run {run + 1}: {key} went from {before.get(key)} to {after[key]}")
            before = after
    verdict("distinct fingerprints", str(len(fingerprints)), "1", len(fingerprints) == 1)


def main() -> None:
    starts = int(sys.argv[1]) if len(sys.argv) > 1 else STARTS
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else RUNS
    if starts:
        compare_starts(starts, sys.argv[3:4])
    if runs:
        measure_again(runs)


if __name__ == "__main__":
    main()
