"""The example JIT's advised choices against the best of every choice that it could have made."""

import argparse
import os
import statistics
import subprocess
from collections import defaultdict

from common import BUILD, fresh_daemon, verdict

TARGET = 1.05
TITLES = {
    "sum": "sum of {} squares",
    "chain": "chain of polynomials, degree {}",
    "array": "array of polynomials, degree {}",
}

# Nanoseconds a call in each round, by variant: its index, 0 for the advised one, and its name.
Race = dict[tuple[int, str], list[float]]


def run_races(rounds: int, profile: str | None) -> dict[str, Race]:
    program = BUILD / "bench/jit"
    if not program.exists():
        raise SystemExit(f"{program} is not built: it needs LLVM's development files")
    if not profile:
        with fresh_daemon("--probes", "cpu") as daemon:
            daemon.wait()
            return run_races(rounds, str(daemon.directory / "profile"))
    env = {**os.environ, "PROBED_PROFILE": profile}
    races: dict[str, Race] = defaultdict(lambda: defaultdict(list))
    for line in subprocess.check_output([program, str(rounds)], env=env, text=True).splitlines():
        kernel, size, index, name, elapsed_ns = line.split()
        races[TITLES[kernel].format(size)][int(index), name].append(float(elapsed_ns))
    return races


def judge(title: str, race: Race) -> None:
    """Noise only adds time, so a variant's figure is its second percentile over the rounds."""
    times = {variant: statistics.quantiles(race[variant], n=50)[0] for variant in race}
    advised = min(times)
    rival = min((variant for variant in times if variant != advised), key=times.__getitem__)
    ratio = times[advised] / times[rival]
    figure = (
        f"advised {advised[1]} {times[advised]:.1f} ns, best other {rival[1]} "
        f"{times[rival]:.1f} ns: {ratio - 1:+.1%}"
    )
    verdict(title, figure, "within 5% of the best", ratio <= TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000, help="each runs every variant once")
    parser.add_argument("--profile", help="a saved profile of this machine; else it is measured")
    options = parser.parse_args()
    print("A sum's variants are accumulators x vector bits. Above zero, the advice is slower.")
    for title, race in run_races(max(50, options.rounds), options.profile).items():
        judge(title, race)


if __name__ == "__main__":
    main()
