#!/usr/bin/env python3
"""clang with the plugin, beside clang alone and the best of a full sweep of forced variants.

Usage: plugin.py [CLANG [DIRECTORY]]. The directory keeps the sweep's builds for the next run. With
$PROBED_RUN_DIR or $PROBED_PROFILE set, it uses that table.
"""

import ctypes
import json
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import PROBECTL, daemon_with_table, verdict
from turns import LOOPS, Timer, summary

SOURCES = [LOOPS / "kernels.c", LOOPS / "arrays.c"]
NAMES = [
    name
    for source in SOURCES
    for name in re.findall(r"^(?:void |KERNEL\()(\w+)", source.read_text(), re.MULTILINE)
]
LENGTHS = (7, 16, 45, 100, 301, 1000, 4096)
SWEEP = [
    f"-mprefer-vector-width=512 -mllvm -hints-allow-reordering=false -mllvm -force-vector-width={w}"
    f" -mllvm -force-vector-interleave={count} -mllvm -prefer-predicate-over-epilogue={tail}"
    for w in (1, 2, 4, 8, 16, 32, 64)
    for count in (1, 2, 4, 8)
    for tail in ("scalar-epilogue", "predicate-else-scalar-epilogue")
    if w * count <= 128 and (tail == "scalar-epilogue" or (w > 2 and count <= 2))
]
ROUNDS = 7


def build(command: str, path: Path) -> ctypes.CDLL:
    if not path.exists():
        subprocess.check_call([*command.split(), "-shared", "-fPIC", "-w", *SOURCES, "-o", path])
    return ctypes.CDLL(str(path))


def medians(rounds: list[list[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*rounds)]


def run_cases(timer: Timer, builds: list[ctypes.CDLL]) -> list[dict[str, float]]:
    """Two controls', the plugin's and the sweep's speeds. Its best is chosen in an earlier run."""
    cases = {}
    for name in NAMES:
        own, control, moved, tuned, *sweep = (
            ctypes.cast(getattr(each, name), ctypes.c_void_p).value or 0 for each in builds
        )
        for n in LENGTHS:
            timer.check(name, [own, tuned], n)
            speeds = timer.speeds([own, *sweep], n)
            cases[name, n] = [own, control, moved, tuned, [own, *sweep][speeds.index(max(speeds))]]
    rounds = [[timer.speeds(each, n) for (_, n), each in cases.items()] for _ in range(ROUNDS)]
    columns = zip(*(medians(list(each)) for each in zip(*rounds)))
    return [dict(zip((f"{name} at {n}" for name, n in cases), column)) for column in columns][1:]


def check_speed(clang: str, flags: str, kept: Path, scratch: Path) -> None:
    tag = re.sub(r"\W", "", clang)
    firsts = ["", "", "-falign-functions=64", flags]
    jobs = [(f"{clang} {each}", scratch / f"{tag}{i}.so") for i, each in enumerate(firsts)]
    jobs += [(f"{clang} {each}", kept / f"{tag}-sweep{i}.so") for i, each in enumerate(SWEEP)]
    with ThreadPoolExecutor(2) as pool:
        builds = list(pool.map(build, *zip(*jobs)))
    control, moved, tuned, best = run_cases(Timer(scratch), builds)
    (kept / f"{tag}.json").write_text(json.dumps({"plugin": tuned, "sweep": best}))
    print(f"\n{clang}: {len(NAMES)} loops")
    for n in LENGTHS:
        ours, most = ({k: v for k, v in s.items() if k.endswith(f" {n}")} for s in (tuned, best))
        swept = statistics.geometric_mean(most.values())
        print(f"      at {n}: {summary(ours)}; sweep {swept:.3f}x")
    gain, full = (statistics.geometric_mean(each.values()) - 1 for each in (tuned, best))
    figure = f"{1 + gain:.3f}x, {gain / full:.0%} of the sweep's {1 + full:.3f}x"
    verdict("speed", figure, "two thirds", gain >= 2 / 3 * full)
    lost, chance, by_place = (
        statistics.mean(speed < 0.9 for speed in each.values()) for each in (tuned, control, moved)
    )
    figure = f"{lost:.1%}; the control has {chance:.1%}, or {by_place:.1%} at other addresses"
    verdict("cases under 0.9x", figure, "2% more than the control", lost - chance <= 0.02)


def check_compile_time(clang: str, flags: str, scratch: Path) -> None:
    """Of each function that was changed, from clang's trace of its passes and code generation."""
    added = []
    for source in SOURCES:
        totals = []
        for extra in "", f"{flags} -Rpass=probed":
            command = f"{clang} {extra} -g1 -c -ftime-trace -ftime-trace-granularity=0".split()
            said = subprocess.run([*command, source], cwd=scratch, text=True, capture_output=True)
            events = json.loads((scratch / f"{source.stem}.json").read_text())["traceEvents"]
            totals.append(time_by_function(events))
        changed = said.stderr.count("[-Rpass=probed]")
        added += sorted(totals[1][name] - totals[0].get(name, 0) for name in totals[1])[-changed:]
    median, most = statistics.median(added), max(added)
    figure = f"{median:.0f} ms at the median of {len(added)}, and {most:.0f} ms at most"
    verdict("compile time for a loop", figure, "100 ms, 1 s", median <= 100 and most <= 1000)


def time_by_function(events: list[dict[str, object]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for event in events:
        name = json.dumps(event.get("args")).removeprefix('{"detail": "').removesuffix('"}')
        if name in NAMES and event["name"] in ("PassManager<Function>", "OptFunction"):
            totals[name] = totals.get(name, 0) + float(str(event["dur"])) / 1000
    return totals


def main(clang: str = "clang-22", kept: str | None = None) -> None:
    with daemon_with_table(), tempfile.TemporaryDirectory() as scratch:
        export = [PROBECTL, "export", "clang", "--plugin", "--settled", "--compiler", clang]
        flags = subprocess.check_output(export, text=True).strip()
        for options in "-O3 -march=native", "-O3 -march=native -ffast-math":
            check_speed(f"{clang} {options}", flags, Path(kept or scratch), Path(scratch))
            check_compile_time(f"{clang} {options}", flags, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
